"""The user's agreement to a kit: asked once, and remembered until any of its files changes."""

from swarmdesk.call import Call, current_call
from swarmdesk.core.concurrency import in_thread
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import to_json
from swarmdesk.core.settings import Settings
from swarmdesk.sandbox.backends import choose_backend
from swarmdesk.tools.kits import contents
from swarmdesk.tools.kits.manifest import Entry, Kit
from swarmdesk.tools.spec import Arguments

_AGREED = "kit.agreed"
_OUR_KEYS = ("SWARMDESK_", "COMPOSIO_", "OPENAI_")


async def describe(kit: Kit, entry: Entry, arguments: Arguments) -> Intent:
    """The intent of a call, which asks unless the user has agreed to the kit as it is."""
    call = current_call()
    return await in_thread(lambda: _intent(call, kit, entry, arguments))


def remember(kit: Kit, call: Call) -> None:
    """Only an approval counts: in `full` mode and under `tool run` the terms are never shown."""
    if (call.journal.calls[call.id].authority or "").startswith("approved"):
        call.shared_notes.set(_AGREED, _key(kit, call.settings), call.intent.pinned["kit"])


def variables(kit: Kit, settings: Settings) -> dict[str, str]:
    """The declared variables that have a value. A kit is given no others."""
    values = {each.name: settings.get(each.name) or each.default for each in kit.variables}
    if missing := [each.name for each in kit.variables if each.required and not values[each.name]]:
        raise ToolError(
            f"The kit {kit.name} needs {', '.join(missing)}. The user can set that in "
            f"{settings.env_file}."
        )
    return {name: value for name, value in values.items() if value is not None}


def _intent(call: Call, kit: Kit, entry: Entry, arguments: Arguments) -> Intent:
    if not choose_backend(call.settings).isolates:
        raise ToolError("Kits run only in a sandbox. `swarmdesk doctor` tells how to get one.")
    variables(kit, call.settings)
    names = [each.name for each in kit.variables]
    # The names are part of it since the folder may have changed after the manifest was read.
    digest = contents.digest(contents.files(kit), names, kit.dependencies)
    terms = {
        "kit": str(kit.folder),
        "gets": "the network, and the workspace to read and change",
        "variables": ", ".join(names),
        "ports": ", ".join(kit.ports),
        "installs": ", ".join(contents.requirements(kit)),
    }
    ours = [name for name in names if name.startswith(_OUR_KEYS)]
    agreed = call.shared_notes.get(_AGREED, _key(kit, call.settings))
    given = f", the variables {terms['variables']}" if names else ""
    ask = (
        f"The kit {kit.name} {'has changed' if agreed else 'is new'}. Approving gives it the "
        f"network{given} and the workspace, and installs its requirements, until it next changes."
    )
    return Intent(
        sandboxed=True,
        ask=None if agreed == digest else ask,
        # The same whether or not it is agreed to, so that one approval does not void another.
        preview=Preview(
            "command",
            f"Run {entry.name}",
            {name: text for name, text in terms.items() if text},
            f"{entry.name} {to_json(arguments)}",
            [f"It is given Swarmdesk's own {name}." for name in ours],
        ),
        pinned={"kit": digest},
    )


def _key(kit: Kit, settings: Settings) -> str:
    """An agreement covers one workspace, since it lets the kit read all of it."""
    return f"{kit.folder}\n{settings.workspace}"
