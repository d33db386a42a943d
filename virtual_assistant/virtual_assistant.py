from pathlib import Path

from swarmdesk import Agent


def create_virtual_assistant() -> Agent:
    return Agent(
        name="virtual_assistant",
        description="Works in the user's mail, calendar, Slack, files and other apps.",
        folder=Path(__file__).parent,
    )
