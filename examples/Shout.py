from agency_swarm.tools import BaseTool
from pydantic import Field


class Shout(BaseTool):
    """Repeat a text in capitals."""

    text: str = Field(description="What to repeat.")

    class ToolConfig:
        effect = "read"

    def run(self) -> str:
        return self.text.upper()


if __name__ == "__main__":
    print(Shout(text="hello").run())
