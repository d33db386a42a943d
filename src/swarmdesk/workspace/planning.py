"""What the agency's planning tools call."""

from collections.abc import Mapping, Sequence

from swarmdesk.call import MARKS, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult

__all__ = ["plan_mode", "proposing", "write_todos"]

TODOS = ("planning", "todos")
"""The kind and key of the thread's note that holds the task list."""
_BOXES = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


def write_todos(todos: Sequence[Mapping[str, str]]) -> ToolResult:
    """Replace the thread's task list."""
    call = current_call()
    tasks = [{"content": task["content"], "status": task["status"]} for task in todos]
    call.notes.set(*TODOS, tasks)
    listed = todo_lines(tasks) or ["The task list is empty."]
    return ToolResult("\n".join(listed), metadata={"type": "text", "todos": tasks})


def todo_lines(tasks: Sequence[Mapping[str, str]]) -> list[str]:
    """Each task on a line, after the box that shows its status."""
    return [f"{_BOXES[task['status']]} {' '.join(task['content'].split())}" for task in tasks]


def proposing(plan: str | None) -> Intent:
    """Describes a call of PlanMode. One with a plan always asks."""
    call = current_call()
    if not plan or not plan.strip():
        return Intent(urls=())
    if call.mode == "plan":
        raise ToolError(
            "The user started this run in plan mode, which only they can leave. "
            "Give the plan as your answer."
        )
    # A plan that is put without planning first must bind all the same, if the user says no.
    call.notes.set(MARKS, "planning", True)
    return Intent(
        urls=(),
        insist="The agent asks you to accept its plan before it changes anything.",
        preview=Preview("plan", "Plan", body=plan),
    )


def plan_mode(plan: str | None) -> ToolResult:
    """Without a plan, begin planning. With one, which the user has accepted by now, end it."""
    call = current_call()
    planning = not plan or not plan.strip()
    call.notes.set(MARKS, "planning", planning)
    text = (
        "Planning: only reading is allowed. When ready, call PlanMode with your plan."
        if planning
        else "The user accepted the plan. Carry it out."
    )
    return ToolResult(text, metadata={"type": "text", "planning": planning})
