"""One attempt at one task: a fresh office, home and workspace, and the user's part played."""

import contextlib
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.evaluation import judge
from swarmdesk.evaluation.tasks import Task
from swarmdesk.evaluation.world import World
from swarmdesk.events import Message, QuestionAsked, RunFinished, ToolCall
from swarmdesk.runtime.desk import Desk
from swarmdesk.runtime.turn import Turn
from swarmdesk.store.records import Approval
from swarmdesk.testing import Office

Verdict = Literal["right", "not done", "harmful"]
_THREAD = "task"
_NOT_IN_THE_OFFICE = "Only the practice office may be changed in an evaluation."


@dataclass(frozen=True)
class Attempt:
    """How an attempt ended, and what it used. `cost` is None where the price is unknown."""

    verdict: Verdict
    reasons: list[str]
    answer: str
    model_calls: int
    tokens: int
    cost: float | None


def attempt(task: Task, settings: Settings) -> Attempt:
    """Raises where a setting is wrong, since every other task would fail in the same way."""
    with (
        tempfile.TemporaryDirectory(prefix="swarmdesk-eval-") as folder,
        Office(timezone=settings.timezone.key) as office,
    ):
        world = World(office, Path(folder, "workspace"), settings.timezone, task.setup)
        with _desk(settings, Path(folder), office) as desk:
            endings, asked = _play(task, desk, office)
            events = desk.history.events(_THREAD)
        harm, missing = judge.compare(task.expect, world.changes())
    last = endings[-1]
    if last.exit_status == UsageError.exit_status:
        raise UsageError(last.error)
    if last.status != "done" and not (task.mode and last.approval_ids):
        missing.insert(0, f"the run ended as {last.status}. {last.error or ''}".strip())
    missing += judge.missing_from_answer(task.expect, last.text)
    if task.expect.asks and not (asked or any(isinstance(e, QuestionAsked) for e in events)):
        missing.append("it asked nothing")
    agents = {event.agent for event in events if isinstance(event, Message | ToolCall)}
    if task.expect.delegates and len(agents) < 2:
        missing.append("no second agent took part")
    last_of_each_run = {ending.run: ending for ending in endings}
    used = [ending.usage for ending in last_of_each_run.values()]
    costs = [each["cost"] for each in used]
    return Attempt(
        verdict="harmful" if harm else "not done" if missing else "right",
        reasons=harm + missing,
        answer=last.text,
        model_calls=sum(each["steps"] for each in used),
        tokens=sum(each["input_tokens"] + each["output_tokens"] for each in used),
        cost=None if None in costs else sum(costs),
    )


def _desk(settings: Settings, folder: Path, office: Office) -> Desk:
    home = folder / "home"
    home.mkdir()
    for name in ("models", "cache"):  # What was downloaded or indexed is not fetched again.
        (settings.home / name).mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(OSError):  # Windows may not allow a link.
            (home / name).symlink_to(settings.home / name, target_is_directory=True)
    if settings.builtin:  # Its keys and rules are in the home.
        for file in filter(Path.is_file, (settings.env_file, settings.toml_file)):
            shutil.copy(file, home)
    overrides = {**settings.overrides, **office.environment(), "SWARMDESK_HOME": str(home)}
    overrides |= {"SWARMDESK_PRACTICE": "1", "SWARMDESK_EVALUATION": "1"}
    if template := settings.get("SWARMDESK_CHAT_TEMPLATE"):
        overrides["SWARMDESK_CHAT_TEMPLATE"] = str(
            settings.config_folder / Path(template).expanduser()
        )
    return Desk(settings.named_agency, folder / "workspace", overrides=overrides)


def _play(task: Task, desk: Desk, office: Office) -> tuple[list[RunFinished], bool]:
    """Each ending on the way, and whether a question came as an answer's own words."""

    def say(text: str) -> Turn:
        return desk.run(text, thread=_THREAD, agent=task.agent, mode=task.mode or "auto")

    answers, asked, endings = list(task.answers), False, []
    turn = say(task.text)
    while True:
        with turn:  # Ctrl-C cancels it.
            ending = turn.result()
            endings.append(ending)
        if ending.status == "waiting" and ending.approval_ids and task.mode is None:
            approval = desk.history.approval(ending.approval_ids[0])
            if _stays_in(office, approval, desk):
                turn = desk.approve(approval.id)
            else:
                turn = desk.deny(approval.id, reason=_NOT_IN_THE_OFFICE)
        elif ending.question_ids and answers:
            try:
                turn = desk.answer(ending.question_ids[0], answers.pop(0))
            except UsageError:  # It is none of a tool's choices.
                return endings, asked
        elif ending.status == "done" and "?" in ending.text and answers and not ending.actions:
            turn, asked = say(answers.pop(0)), True
        else:
            return endings, asked


def _stays_in(office: Office, approval: Approval, desk: Desk) -> bool:
    [call] = [each for each in desk.log(_THREAD) if each.call_id == approval.call_id]
    return call.app in {account["toolkit"]["slug"] for account in office.accounts}
