from agency_swarm.tools import BaseTool
from pydantic import Field

from swarmdesk import Intent, ToolResult, files


class WriteExcel(BaseTool):
    """Write an Excel spreadsheet (.xlsx) with several sheets, typed cells or formulas."""

    file_path: str
    sheets: dict[str, list[list[str | bool | int | float | None]]] = Field(
        description="Each sheet's name and its rows, header first. YYYY-MM-DD becomes a date."
    )
    formulas: bool = Field(
        False,
        description="Treat cells that begin with = as formulas. Only if the user wants formulas.",
    )

    class ToolConfig:
        effect = "edit"
        offered = False

    def describe_call(self) -> Intent:
        return files.writing_workbook(self.file_path, self.sheets, self.formulas)

    def run(self) -> ToolResult:
        return files.write_workbook(self.file_path, self.sheets, self.formulas)
