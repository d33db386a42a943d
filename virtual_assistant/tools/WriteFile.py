from agency_swarm.tools import BaseTool

from swarmdesk import Intent, files


class WriteFile(BaseTool):
    """Create or replace a text file."""

    file_path: str
    content: str

    class ToolConfig:
        effect = "edit"
        offered = True

    def describe_call(self) -> Intent:
        return files.writing(self.file_path, self.content)

    def run(self) -> str:
        return files.write(self.file_path, self.content)
