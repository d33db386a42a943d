"""What the agency's routine tools call."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.settings import Settings

if TYPE_CHECKING:
    from swarmdesk.routines.registry import Routine, Routines
    from swarmdesk.store.store import Store


Action = Literal["pause", "resume", "remove", "edit"]
_MAY = {
    "plan": "Only read. It changes nothing.",
    "ask": "Read, and make changes that can be undone. Sending and running code wait for you.",
    "auto": "Read, make changes that can be undone, and run sandboxed code. Sending waits for you.",
    "full": "Anything, without asking: send, delete and run code.",
}
_TIMES = "routine-times"
_OFTEN_SECONDS = 600


def adding(name: str, text: str, **options: Any) -> Intent:
    """What the user is shown before `add`. Nothing lifts the question."""
    call = current_call()
    return _proposal(
        call,
        f"Add the routine {name}",
        _service(call).draft(name, text, **_inherited(call, options)),
    )


def _proposal(call: Call, title: str, routine: "Routine") -> Intent:
    from swarmdesk.routines.options import MAX_COST
    from swarmdesk.routines.triggers import spelt

    # The times are those of the first asking: were they to move on, each approval would be stale.
    asked = call.notes.get(_TIMES, call.id)
    if asked is None:
        asked = time.time()
        call.notes.set(_TIMES, call.id, asked)
    times, chosen = routine.trigger.times_after(asked, 3), routine.options
    cost = call.settings.with_overrides(chosen["overrides"]).number(MAX_COST)
    fields = {
        "When": routine.trigger.in_words(),
        "Next": "; ".join(map(spelt, times)),
        "It may": f"{_MAY[chosen['mode']]} ({chosen['mode']} mode)",
        "Also without asking": "; ".join([*chosen["allow"], *call.settings.strings("allow")]),
        "Never": "; ".join([*chosen["deny"], *call.settings.strings("deny")]),
        "Budget": f"${cost:.2f} a run, within the daily cap",
    }
    warnings = []
    if chosen["mode"] == "full" or chosen["allow"]:
        warnings.append("It can act in your name while you are away.")
    if len(times) > 1 and times[1].timestamp() - times[0].timestamp() < _OFTEN_SECONDS:
        warnings.append("It runs very often, and each run calls the model.")
    shown = {label: value for label, value in fields.items() if value}
    return Intent(
        recipients={},
        urls=(),
        insist="A routine runs again and again while you are away, with a mode and rules of its own.",
        preview=Preview("routine", title, shown, routine.text, warnings),
    )


def add(name: str, text: str, **options: Any) -> str:
    """Store the routine that was approved."""
    from swarmdesk.routines.registry import NO_WORKER
    from swarmdesk.routines.triggers import spelt

    call = current_call()
    service = _service(call)
    routine = service.add(name, text, **_inherited(call, options))
    lines = [f"Added {name}: {routine.trigger.in_words()}."]
    if routine.next_run:
        lines.append(f"Its first run is on {spelt(routine.next_run)}.")
    if not service.workers():
        lines.append(f"Tell the user: {NO_WORKER}")
    return " ".join(lines)


def listing() -> list[dict[str, Any]] | str:
    """The routines, without their runs' answers, which may quote outside content."""
    call = current_call()
    names = ("name", "text", "status", "schedule", "next_run", "mode", "allow", "max_cost")
    found = []
    for routine in _service(call).all():
        whole = routine.to_dict()
        last = {"last_run": routine.last.status} if routine.last else {}
        found.append({name: whole[name] for name in names if whole[name]} | last)
    return found or "There are no routines."


def changing(name: str, action: Action, **changes: Any) -> Intent:
    """Describes `change`."""
    call = current_call()
    if action == "edit":
        revised = _service(call).revision(name, **_edits(call, name, changes))
        renamed = f", and call it {revised.name}" if revised.name != name else ""
        return _proposal(call, f"Change the routine {name}{renamed}", revised)
    routine = _service(call).get(name)
    fields = {"When": routine.trigger.in_words(), "It may": _MAY[routine.options["mode"]]}
    return Intent(
        insist="The routine would run again while you are away." if action == "resume" else None,
        preview=Preview("routine", f"{action.title()} the routine {name}", fields, routine.text),
    )


def change(name: str, action: Action, **changes: Any) -> str:
    """Edit, pause, resume or remove a routine."""
    call = current_call()
    service = _service(call)
    if action == "edit":
        routine = service.edit(name, **_edits(call, name, changes))
        return f"Changed {routine.name}: {routine.trigger.in_words()}."
    {"pause": service.pause, "resume": service.resume, "remove": service.remove}[action](name)
    return f"{action.title()}d {name}."


@dataclass(frozen=True)
class _Home:
    """A call's store and settings, in the form that the registry takes."""

    store: "Store"
    settings: Settings


def _service(call: Call) -> "Routines":
    from swarmdesk.routines.registry import Routines

    return Routines(_Home(call.journal.store, call.settings))


def _edits(call: Call, name: str, changes: dict[str, Any]) -> dict[str, Any]:
    """The routine keeps its deny rules, and gains those of the run that changes it."""
    given = {key: value for key, value in changes.items() if value not in (None, "")}
    if not given:
        raise ToolError("Give what is to change, such as `text` or `cron`.")
    if "new_name" in given:
        given["name"] = given.pop("new_name")
    deny = [*_service(call).get(name).options["deny"], *call.run_deny_rules]
    return given | {"deny": list(dict.fromkeys(deny))}


def _inherited(call: Call, options: dict[str, Any]) -> dict[str, Any]:
    """What the proposing run may not do, its routine may not either. Empty texts count as unset."""
    given = {name: value for name, value in options.items() if value not in (None, "")}
    return {
        "mode": "ask",
        **given,
        "deny": [*given.get("deny", ()), *call.run_deny_rules],
    }
