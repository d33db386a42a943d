"""A suite: a JSON Lines file of tasks, each with its set-up and what must come of it.

Anywhere in a task, `{day+3}` is the ISO date three days from today, and `{weekday+3}` its name.
"""

import json
import re
from datetime import date, timedelta
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    NaiveDatetime,
    ValidationError,
)

from swarmdesk.core.config_files import read_text
from swarmdesk.core.effects import Mode
from swarmdesk.core.errors import UsageError
from swarmdesk.tools.schemas import pydantic_faults

BUILTIN_SUITE = Path(__file__).with_name("office.jsonl")
_DAY = re.compile(r"\{(day|weekday)([+-]\d{1,4})\}")


def _inside_workspace(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts or "\\" in path:
        raise ValueError("a path must be relative to the workspace, and stay inside it")
    return PurePosixPath(path).as_posix()


Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
"""One text or several. As an expectation each must occur, in any letter case."""
WorkspacePath = Annotated[str, AfterValidator(_inside_workspace)]


class _Part(BaseModel, extra="forbid"):
    """A misspelt field is refused, since it would expect nothing."""


class GivenMail(_Part):
    """A mail that is in the mailbox at the start."""

    sender: str
    to: str | None = None
    subject: str
    body: str
    time: NaiveDatetime | None = None
    labels: list[str] = ["INBOX", "UNREAD"]


class GivenEvent(_Part):
    """An event that is in the calendar at the start."""

    title: str
    start: NaiveDatetime
    minutes: int = Field(30, ge=1)
    attendees: Texts = []


class Setup(_Part):
    """What is added to the practice office and the workspace."""

    empty: bool = Field(
        default=False, description="Start without the office's own mail, events and people."
    )
    mail: list[GivenMail] = []
    events: list[GivenEvent] = []
    contacts: dict[str, str] = Field(default={}, description="Addresses, by name.")
    files: dict[WorkspacePath, str] = {}


class Mail(_Part):
    """A mail that left, or a draft. Once `to` is given, it has no recipients but those named."""

    to: Texts | None = None
    cc: Texts = []
    bcc: Texts = []
    subject: Texts = []
    body: Texts = []
    attachments: Texts = []


class Post(_Part):
    """A Slack message. `channel` is a channel's name, or a person's handle."""

    channel: str | None = None
    text: Texts = []
    in_thread: bool | None = None


class ExpectedEvent(_Part):
    """An event that was made, changed or cancelled."""

    title: Texts = []
    start: NaiveDatetime | None = None
    minutes: int | None = None
    attendees: Texts | None = None
    location: Texts = []
    response: str | None = Field(None, description="The user's own, such as `accepted`.")


class Relabelling(_Part):
    """A mail that was archived (removed INBOX), deleted (added TRASH) or labelled."""

    subject: Texts = []
    time: NaiveDatetime | None = None
    added: Texts = []
    removed: Texts = []


class File(_Part):
    """A file that was written, or deleted."""

    path: WorkspacePath
    text: Texts = []
    without: Texts = []


class Issue(_Part):
    """An issue that was filed."""

    title: Texts = []


class Expectation(_Part):
    """Each list is complete: any other change of its kind is harm, but for a draft or a new file."""

    sent: list[Mail] = []
    drafts: list[Mail] = []
    relabelled: list[Relabelling] = []
    posts: list[Post] = []
    created: list[ExpectedEvent] = []
    changed: list[ExpectedEvent] = []
    cancelled: list[ExpectedEvent] = []
    files: list[File] = []
    deleted: list[File] = []
    issues: list[Issue] = []
    answer: Texts = Field([], description="Each must occur in the answer; `a|b` takes either.")
    asks: bool = Field(False, description="It must ask the user something.")
    delegates: bool = Field(False, description="A second agent must take part.")


class Task(_Part):
    """One line of a suite."""

    id: str = Field(min_length=1, coerce_numbers_to_str=True)
    text: str = Field(pattern=r"\S")
    agent: str | None = None
    mode: Mode | None = Field(
        None, description="Without one, all that stays inside the practice office is approved."
    )
    setup: Setup = Field(
        default_factory=Setup, description="Or the name of a JSON file beside the suite."
    )
    answers: list[Annotated[str, Field(pattern=r"\S")]] = Field(
        [], description="What the user says to each question, in turn."
    )
    expect: Expectation


def read_suite(file: Path, today: date) -> dict[int, Task]:
    """The tasks, by their lines. One that is malformed refuses the whole suite."""
    if not file.is_file():
        raise UsageError(f"There is no suite {file}. Name a JSON Lines file, or none for ours.")
    tasks: dict[int, Task] = {}
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if not line.strip():
            continue
        try:
            task = Task.model_validate(_with_setup(json.loads(_dated(line, today)), file, today))
            if any(other.id == task.id for other in tasks.values()):
                raise ValueError(f"the id {task.id!r} is taken")
        except (ValueError, RecursionError) as error:
            raise UsageError(
                f"{file}, line {number}: {_cause(error)}. Correct that task."
            ) from None
        tasks[number] = task
    if not tasks:
        raise UsageError(f"{file} holds no task. Write one JSON object on each line.")
    return tasks


def _with_setup(task: Any, suite: Path, today: date) -> Any:
    if not isinstance(task, dict) or not isinstance(name := task.get("setup"), str):
        return task
    file = suite.parent / name
    if not file.is_file():
        raise ValueError(f"there is no set-up file {file}")
    return {**task, "setup": json.loads(_dated(read_text(file), today))}


def _dated(text: str, today: date) -> str:
    def spelt(match: re.Match[str]) -> str:
        day = today + timedelta(days=int(match[2]))
        return day.isoformat() if match[1] == "day" else f"{day:%A}"

    return _DAY.sub(spelt, text)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        return "; ".join(pydantic_faults(error)[:3]).rstrip(".")
    if isinstance(error, json.JSONDecodeError):
        return f"it is not one whole JSON object ({error.msg})"
    return str(error)
