import math
from typing import Annotated

from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, web


class ResearchInParallel(BaseTool):
    """Have copies of you research independent sub-questions at once. Gives their cited findings."""

    questions: list[Annotated[str, Field(min_length=1)]] = Field(
        min_length=1, max_length=8, description="Each complete in itself."
    )
    background: str = Field("", description="What all of them must know: they see nothing else.")

    class ToolConfig:
        effect = "read"
        offered = True
        timeout = math.inf  # Each copy's own calls are timed, and its steps are counted.

    def describe_call(self) -> Intent:
        return Intent(urls=())

    async def run(self) -> ToolResult:
        return await web.research(self.questions, self.background)
