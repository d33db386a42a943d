"""Which settings there are, so that a misspelt one is not ignored."""

import difflib
from collections.abc import Iterable, Iterator

_PREFIX = "SWARMDESK_"
# As swarmdesk.toml spells them. Without one of these a run may do more than the user meant.
GUARDS = (
    *("mode", "deny", "effects", "sandbox", "max_steps", "max_run_tokens", "max_run_cost"),
    *("max_day_steps", "max_day_tokens", "max_day_cost"),
)
KNOWN = (
    *GUARDS,
    *("model", "api", "context_tokens", "vision", "chat_template", "model_servers", "prices"),
    *("allow", "folders", "home", "workspace", "database_url", "timezone", "undo_days", "undo_mb"),
    *("tool_timeout", "model_timeout", "app_timeout", "fetch_timeout", "search_timeout"),
    *("user_name", "signature", "working_hours", "calendars", "contact_email", "allow_hosts"),
    *("prompt_bytes", "search_model", "search_providers", "mcp_wait", "sandbox_image"),
    *("token", "serve_hosts", "worker_runs", "mail_poll_seconds", "lease_seconds"),
    *("notify_desktop", "notify_webhook", "launcher", "practice"),
)
_SPELT_OTHERWISE = {
    f"{_PREFIX}MODEL": "DEFAULT_MODEL",
    **{_PREFIX + key.upper(): f"{key} in swarmdesk.toml" for key in ("allow", "deny", "folders")},
}


def misspelt(keys: Iterable[str], variables: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each TOML key or variable that is nearly a setting, and that setting as it would be written.

    A name that is like none may be for a user's own tool.
    """
    for key in keys:
        if meant := _nearest(key):
            yield key, meant
    for name in variables:
        if name in _SPELT_OTHERWISE:
            yield name, _SPELT_OTHERWISE[name]
        elif name.startswith(_PREFIX) and (meant := _nearest(name.removeprefix(_PREFIX).lower())):
            yield name, _PREFIX + meant.upper()


def is_guard(name: str) -> bool:
    return name.split()[0].removeprefix(_PREFIX).lower() in GUARDS


def _nearest(key: str) -> str | None:
    if key in KNOWN or key.removeprefix(_PREFIX).removeprefix(_PREFIX.lower()).lower() in KNOWN:
        return None
    return next(iter(difflib.get_close_matches(key, KNOWN, 1, 0.8)), None)
