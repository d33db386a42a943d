"""Changing a call's arguments before it is approved."""

import json
from typing import Any

from rich.text import Text

from swarmdesk.core.addresses import is_recipient_field
from swarmdesk.core.errors import UsageError
from swarmdesk.core.text import one_line
from swarmdesk.interfaces.cli.options import json_object
from swarmdesk.interfaces.terminal.cards import card
from swarmdesk.interfaces.terminal.prompt import ask_text
from swarmdesk.interfaces.terminal.questions import ESCAPE, choose, pick
from swarmdesk.interfaces.terminal.screen import Screen
from swarmdesk.store.records import Approval

_BODIES = ("body", "text", "content", "command", "code")
_HOW = "Enter keeps · Alt-Enter new line · Ctrl-X Ctrl-E editor"


def edit(
    screen: Screen, approval: Approval, begun: dict[str, Any] | None = None
) -> dict[str, Any] | None:
    """The values as the user changed them, saw them and allowed them. None if they gave up.

    `begun` is an edit that was refused, to go on from.
    """
    arguments = dict(begun or approval.values)
    while True:
        arguments = _change_one(screen, arguments)
        if arguments == approval.values:
            return None
        about = [Text(), *card(screen, approval, preview=_preview(approval, arguments)), Text()]
        options = {"y": "allow as edited", "e": "edit more", ESCAPE: "discard the edit"}
        answer = choose(screen, "Allow?", options, about=about)
        if answer != "e":
            return arguments if answer == "y" else None


def to_text(value: object) -> str:
    """A value as the user edits it: a plain list with commas, anything but text as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list) and _is_simple_list(value):
        return ", ".join(value)
    return json.dumps(value, ensure_ascii=False)


def from_text(text: str, name: str, before: object) -> Any:
    """Read an edit as the kind of value that it replaces."""
    if text == to_text(before):
        return before
    if isinstance(before, str):
        return text
    if _is_simple_list(before) or (before is None and is_recipient_field(name)):
        return [part.strip() for part in text.replace("\n", ",").split(",") if part.strip()]
    try:
        return json.loads(text) if text.strip() else None
    except ValueError as error:
        if before is None:
            return text
        raise UsageError(
            f"{name} must be JSON, such as {to_text(before)[:40]} ({error})."
        ) from None


def _change_one(screen: Screen, arguments: dict[str, Any]) -> dict[str, Any]:
    names = sorted(arguments, key=lambda name: (name not in _BODIES, not arguments[name]))
    rows = [(name, to_text(arguments[name])) for name in names]
    index = pick(screen, "Change what?", [*rows, ("All, as JSON", "")])
    if index is None:
        return arguments
    name = names[index] if index < len(names) else None
    text = rows[index][1] if name else json.dumps(arguments, indent=2, ensure_ascii=False)
    while True:
        label = one_line(name or "JSON", 30) + (":\n" if "\n" in text else ":")
        if (typed := ask_text(screen.keyboard, label, default=text, above=_HOW)) is None:
            return arguments
        try:
            if name is None:
                return json_object(typed, "That")
            return arguments | {name: from_text(typed, name, arguments[name])}
        except UsageError as error:
            screen.complain(str(error))
            text = typed


def _preview(approval: Approval, arguments: dict[str, Any]) -> dict[str, Any]:
    """The tool's own preview is of the old arguments, and holds only if just the body changed."""
    changed = [n for n in arguments | approval.values if arguments.get(n) != approval.values.get(n)]
    if len(changed) == 1 and changed[0] in ("body", "text"):
        if approval.preview["body"] == approval.values.get(changed[0]):
            title = f"{approval.preview['title']}, as you edited it"
            return approval.preview | {"title": title, "body": to_text(arguments.get(changed[0]))}
    fields = {}
    for name, value in arguments.items():
        if value is not False and (text := to_text(value)):
            fields[name] = text
    body = next((fields.pop(name) for name in _BODIES if name in fields), "")
    title = f"{approval.name}, as you edited it"
    return {"kind": "call", "title": title, "fields": fields, "body": body, "warnings": []}


def _is_simple_list(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(each, str) and each == each.strip() != "" and not {",", "\n"} & set(each)
        for each in value
    )
