"""Composio's own actions, called by their slugs."""

from collections.abc import Mapping
from typing import Any

from swarmdesk.apps import accounts
from swarmdesk.apps.aliases import is_message
from swarmdesk.apps.composio.client import App, open_app
from swarmdesk.apps.composio.gateway import gateway_of
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Effect, Intent, Origin

# These run other tools or code on Composio's side, where our policy cannot see them.
META_TOOLS = frozenset(
    {
        "COMPOSIO_MULTI_EXECUTE_TOOL",
        "COMPOSIO_EXECUTE_TOOL",
        "COMPOSIO_REMOTE_WORKBENCH",
        "COMPOSIO_REMOTE_BASH_TOOL",
        "COMPOSIO_MANAGE_CONNECTIONS",
        "COMPOSIO_WAIT_FOR_CONNECTIONS",
        "COMPOSIO_GET_TOOL_SCHEMAS",
        "COMPOSIO_SEARCH_TOOLS",
    }
)
ACCOUNT = "_account"
"""Chooses among the user's accounts. Every action takes it here, and Composio never sees it."""
_IDS = ("message_id", "message_ids", "messageIds", "draft_id", "event_id")
_CHANGING_TAGS = {"createHint", "updateHint", "destructiveHint"}


def toolkit_of(action: Mapping[str, Any]) -> str:
    """The app that an action belongs to, in lower case."""
    toolkit = action.get("toolkit") or {}
    return str(toolkit.get("slug") or action["slug"].partition("_")[0]).lower()


def effect_of(action: Mapping[str, Any]) -> Effect:
    """A read only where Composio's tags say so and none says otherwise."""
    tags = set(action.get("tags") or ())
    return "read" if "readOnlyHint" in tags and not tags & _CHANGING_TAGS else "send"


def origin_of(action: Mapping[str, Any]) -> Origin | None:
    """How an action's result is marked. One that only creates something brings nothing in."""
    if toolkit_of(action) == "composio_search":
        return "web"
    # The reply to a send or a creation describes only what we have just made.
    only_creates = set(action.get("tags") or ()) & _CHANGING_TAGS == {"createHint"}
    return None if only_creates or is_message(action["slug"]) else "app"


def describe(action: Mapping[str, Any], arguments: Mapping[str, Any]) -> Intent:
    """The intent of a call, with its account and recipients if it changes anything."""
    from swarmdesk.apps.composio import raw  # It brings mail and calendars with it.

    call = current_call()
    if effect_of(action) == "read":
        return Intent(app=toolkit_of(action))
    app = _app(call, action, arguments)
    return raw.describe(call, app, action["slug"], _own(call, app, arguments))


def execute(action: Mapping[str, Any], arguments: Mapping[str, Any]) -> Any:
    """Run an action as the chosen account. A change is recorded where it can be undone."""
    from swarmdesk.apps.composio import raw

    call = current_call()
    app = _app(call, action, arguments)
    if effect_of(action) == "read":
        return app.execute(action["slug"], _own(call, app, arguments), read=True)
    return raw.run(call, app, action["slug"], _own(call, app, arguments))


def _app(call: Call, action: Mapping[str, Any], arguments: Mapping[str, Any]) -> App:
    toolkit = toolkit_of(action)
    if action.get("no_auth") or toolkit == "composio_search":
        return App(gateway_of(call), toolkit, None)
    account = str(arguments[ACCOUNT]) if arguments.get(ACCOUNT) else None
    for kind, apps in accounts.PROVIDERS.items():
        tagged = [each for each in _ids_in(arguments) if accounts.split_id(each)[1]]
        if toolkit in apps and tagged:
            account = accounts.choose(call, kind, account, tagged).id
    return open_app(call, toolkit, account, argument=ACCOUNT)


def _ids_in(arguments: Mapping[str, Any]) -> list[str]:
    ids: list[str] = []
    for name in _IDS:
        value = arguments.get(name, [])
        ids += map(str, value if isinstance(value, list) else [value])
    return ids


def _own(call: Call, app: App, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for Composio, with the ids that our tools gave as the app knows them."""
    own = {name: value for name, value in arguments.items() if name != ACCOUNT}
    if not any(app.app in apps for apps in accounts.PROVIDERS.values()):
        return own
    from swarmdesk.apps.mail.mailbox import mailbox_of

    def translated(value: object) -> object:
        if isinstance(value, list):
            return list(map(translated, value))
        if not isinstance(value, str):
            return value
        plain = accounts.own_id(value)
        is_mail = app.app in accounts.PROVIDERS["mail"]
        return mailbox_of(call, app).raw_id(plain) if is_mail else plain

    return own | {name: translated(own[name]) for name in _IDS if name in own}
