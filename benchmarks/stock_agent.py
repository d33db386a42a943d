"""One turn on unmodified agency-swarm: the smallest agency that can do the benchmark's work."""

import asyncio
import os
from datetime import UTC, datetime

from agency_swarm import Agency, Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel
from agency_swarm.tools import BaseTool
from openai import AsyncOpenAI


class GetCurrentTime(BaseTool):
    """The date and time now."""

    def run(self):
        return f"{datetime.now(UTC):%A %Y-%m-%dT%H:%M:%S%z} UTC"


async def main():
    chat = os.environ["SWARMDESK_API"] == "chat"
    model = (OpenAIChatCompletionsModel if chat else OpenAIResponsesModel)("gpt-5.5", AsyncOpenAI())
    agent = Agent(name="assistant", instructions="Help.", model=model, tools=[GetCurrentTime])
    async for _ in Agency(agent).get_response_stream("Go"):
        pass


if __name__ == "__main__":
    asyncio.run(main())
