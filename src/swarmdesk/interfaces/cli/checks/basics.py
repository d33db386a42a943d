"""The settings, the store, the agency and the model."""

import argparse
import contextlib
import functools
import shutil
from collections.abc import Iterator
from datetime import datetime

from swarmdesk.agency.loader import load_agency
from swarmdesk.apps.composio.gateway import Gateway
from swarmdesk.core.errors import SwarmdeskError
from swarmdesk.interfaces.cli.checks import Finding
from swarmdesk.models.description import described
from swarmdesk.models.probe import probe
from swarmdesk.models.spec import assumptions, fallback_names, fallback_spec, model_spec
from swarmdesk.pipeline.misspelt_rules import Slip, judged
from swarmdesk.policy.policy import Policy
from swarmdesk.runtime.desk import Desk
from swarmdesk.workspace.results import size_in_words


def settings(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """Whether the values and rules can be read, and which names look misspelt."""
    current = desk.settings
    current.check()
    Policy(current, current.mode)
    yield Finding(
        "settings",
        "ok",
        f"{current.mode} mode, {current.timezone.key}, workspace {current.workspace}",
    )
    for _, problem in current.misspellings():
        yield Finding("settings", "note", problem)


def store(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """Whether the database opens, is sound and has room."""
    database = desk.history.database
    if damage := database.damage():
        problem = f"{database.name} is damaged ({damage}). Restore it from a backup."
        yield Finding("store", "problem", problem)
        return
    database.check_room()
    yield Finding("store", "ok", database.name)


def upkeep(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """What the home takes, and when it was last backed up."""
    current = desk.settings
    parts = [f"{name} {size_in_words(size)}" for name, size in desk.upkeep.sizes().items()]
    free = size_in_words(shutil.disk_usage(current.state_folder).free)
    yield Finding("sizes", "ok", f"{', '.join(parts)}; {free} free")
    if last := desk.upkeep.last_backup():
        when = datetime.fromtimestamp(last["time"], current.timezone)
        yield Finding("backup", "ok", f"last made {when:%Y-%m-%d %H:%M}, to {last['file']}")
    else:
        yield Finding("backup", "note", "None has been made. Run `swarmdesk backup FILE`.")


def agency(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """Whether the agents and each of their tools load."""
    blueprint = load_agency(desk.settings)
    counts = (
        f"{name} ({len(member.catalogue.tools)} tools)"
        for name, member in blueprint.members.items()
    )
    place = "the built-in one" if desk.settings.builtin else desk.settings.agency
    yield Finding("agency", "ok", f"{place}, with {', '.join(counts)}")
    for error in blueprint.errors:
        yield Finding("tool", "problem", str(error))
    blueprint.check_rules(desk.settings, (), ())  # After those, since it raises.
    for text in blueprint.idle_settings(desk.settings):
        yield Finding("rules", "problem", text)


def rules(desk: Desk, _arguments: argparse.Namespace) -> Iterator[Finding]:
    """The deny rules that name no action of their app or MCP server."""
    current, slips = desk.settings, dict[str, Slip | None]()
    if not (texts := current.strings("deny")):
        return
    with contextlib.ExitStack() as stack:
        gateway = functools.cache(lambda: stack.enter_context(Gateway(current)))
        has_apps = current.get("COMPOSIO_API_KEY")
        for member in load_agency(current).members.values():
            for text, slip in judged(texts, member.catalogue, gateway if has_apps else None):
                slips[text] = slip or slips.get(text)
    yield from (Finding("rules", "problem", str(slip)) for slip in slips.values() if slip)


def model(desk: Desk, arguments: argparse.Namespace) -> Iterator[Finding]:
    """How the model and its fallbacks are reached and, with `--model`, whether they call tools."""
    current = desk.settings
    for fallback in (None, *fallback_names(current)):
        check = "fallback" if fallback else "model"
        try:
            spec = fallback_spec(current, fallback) if fallback else model_spec(current)
            if arguments.model:
                from swarmdesk.runtime.model_trial import try_model

                trial = try_model(current, fallback)
                found, notes = Finding(check, "ok", trial.summary), trial.notes
            else:
                text = f"{spec.name}, through {spec.provider}"
                found = Finding(check, "note", f"{text} (not tried: add --model)")
                if probe(spec):
                    found = Finding(check, "ok", text)
                notes = assumptions(described(spec, current), current)
        except SwarmdeskError as error:
            found, notes = Finding(check, "problem", str(error)), []
        yield found
        yield from (Finding(check, "note", note) for note in notes)
