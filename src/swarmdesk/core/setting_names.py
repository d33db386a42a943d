"""The one list of settings, so that each has one default and a misspelt one is not ignored."""

import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_PREFIX = "SWARMDESK_"


@dataclass(frozen=True)
class Setting:
    """What is known of a setting besides its name."""

    meaning: str = ""
    """For the manual. Empty for what Swarmdesk sets itself."""
    default: float | None = None
    """Given for a number, and only for one."""
    guard: bool = False
    """Without it a run may do more than the user meant, so a near miss of its name is refused."""
    toml_only: bool = False


# By the name that swarmdesk.toml uses. The variable is SWARMDESK_ and that name in capitals.
SETTINGS = {
    # Consent
    "mode": Setting(
        "How much runs unasked: `plan`, `ask` (the default), `auto` or `full`", guard=True
    ),
    "allow": Setting("Rules for calls that run unasked", toml_only=True),
    "deny": Setting("Rules for calls that are refused", guard=True, toml_only=True),
    "effects": Setting("A table that reclassifies tools, by name", guard=True, toml_only=True),
    "agents": Setting(
        "A table for each agent, with its `apps`, `allow` and `deny`", guard=True, toml_only=True
    ),
    # Limits
    "max_steps": Setting("Model calls in a run, across all agents", 100, guard=True),
    "max_run_tokens": Setting("Tokens in a run", 3_000_000, guard=True),
    "max_run_cost": Setting("Dollars in a run", 5, guard=True),
    "max_day_steps": Setting("Model calls in a day, across all processes", 5_000, guard=True),
    "max_day_tokens": Setting("Tokens in a day", 30_000_000, guard=True),
    "max_day_cost": Setting("Dollars in a day", 20, guard=True),
    "tool_timeout": Setting(
        "Seconds for a tool that sets none. Waiting for you does not count", 120
    ),
    # Models
    "model": Setting("The model of each agent that names none"),
    "fallback_models": Setting("Models to try in order while that one fails, with commas between"),
    "api": Setting("`responses` or `chat`. Unset: the first for OpenAI itself, else the second"),
    "context_tokens": Setting(
        "The model's window. Unset: its own, up to 200,000, past which providers charge more", 0
    ),
    "vision": Setting("`1` or `0`: whether the model sees images, where that is not known"),
    "chat_template": Setting("A Jinja file in place of the embedded model's own template"),
    "model_servers": Setting(
        "Where to look for running models: `Name=URL,...` or `none`. Unset: ports 11434, 1234 "
        "and 8080 of this machine"
    ),
    "model_timeout": Setting(
        "Seconds of silence from a model; ten times that for the embedded one", 120
    ),
    "prices": Setting(
        'Dollars for a million tokens: `"MODEL" = { input = 1, output = 4 }`', toml_only=True
    ),
    # Places and stored data
    "home": Setting(
        "The database, undo copies, models and logs. Unset: `~/.local/share/swarmdesk`, or on "
        "macOS `~/Library/Application Support/swarmdesk`"
    ),
    "workspace": Setting(
        "The folder that agents work in. One that holds your home folder is refused"
    ),
    "folders": Setting("Further folders that are used as freely as the workspace", toml_only=True),
    "database_url": Setting("PostgreSQL, in place of SQLite"),
    "lease_seconds": Setting("How long a silent worker keeps its runs", 30),
    "keep_days": Setting("Threads idle for longer are deleted. Unset: never", 0),
    "undo_days": Setting("Older undo copies are dropped", 30),
    "undo_mb": Setting("Past this total the oldest are dropped. A larger change is refused", 1024),
    # Running code
    "sandbox": Setting(
        "`bubblewrap`, `podman`, `docker` or `none`. Unset: the first that works", guard=True
    ),
    "sandbox_image": Setting("A container's image. Unset: `astral/uv:python3.13-bookworm`"),
    "sandbox_memory_mb": Setting("Memory for one call", 4096),
    "sandbox_processes": Setting("Processes in one call", 512),
    "sandbox_file_mb": Setting("The largest file that code may write", 4096),
    # The user and their apps
    "timezone": Setting("An IANA name, such as `Europe/Lisbon`. Unset: the machine's zone"),
    "user_name": Setting("Your name. It signs your mail if there is no signature"),
    "signature": Setting("Added to mail that does not end with it. `\\n` is a new line"),
    "working_hours": Setting("They bound the search for free time. Unset: `Mon-Fri 09:00-17:00`"),
    "calendars": Setting("Ids of the calendars to list and check for clashes. Unset: `primary`"),
    "video_link": Setting("Your own meeting room, for video calls on a CalDAV calendar"),
    "app_timeout": Setting("Seconds to wait for a mail or calendar server, or for Composio", 60),
    # Research
    "allow_hosts": Setting("Private hosts that may be fetched, such as `wiki.lan,127.0.0.1:8080`"),
    "contact_email": Setting("Sent to Crossref, which then uses its polite pool"),
    "fetch_timeout": Setting("Seconds for one download, with its redirects", 30),
    "search_providers": Setting("In order. Unset: `searxng,brave,searchapi,ddgs`"),
    "search_timeout": Setting("Seconds to wait for a search service. `ddgs` keeps its own", 20),
    # Tools
    "prompt_bytes": Setting(
        "The most that instructions and offered tools take in a request", 18_000
    ),
    "search_model": Setting(
        "For search by meaning: a hub repository, a folder with `tokenizer.json` and "
        "`onnx/model.onnx`, or `off`. Unset: `Xenova/all-MiniLM-L6-v2`"
    ),
    "mcp_wait": Setting("Seconds that a search or a listing waits for MCP servers to start", 15),
    # Serving and routines
    "token": Setting("The server's bearer token. Unset: each start makes a new one"),
    "serve_hosts": Setting("Names that the server answers to besides loopback"),
    "worker_runs": Setting(
        "Runs at once on each worker. The last worker to start sets it for all", 4
    ),
    "mail_poll_seconds": Setting("Between checks for new mail, where the server has no IDLE", 60),
    "notify_desktop": Setting(
        "`1` shows notifications through `notify-send`, or `osascript` on macOS"
    ),
    "notify_webhook": Setting("An address that each notification is posted to"),
    # Channels
    "telegram_token": Setting("The bot's token"),
    "telegram_users": Setting("Ids of your accounts, besides those paired"),
    "telegram_url": Setting("Another Bot API server"),
    "slack_token": Setting("The bot's token"),
    "slack_app_token": Setting("The app's token, for Socket Mode"),
    "slack_users": Setting("Ids of your accounts, besides those paired"),
    "slack_url": Setting("Another API server"),
    "quiet_hours": Setting("Such as `22:00-07:00`, when only answers to you reach the phone"),
    "voice_model": Setting("A faster-whisper model or folder. Unset: `small`"),
    # Set by Swarmdesk itself
    "evaluation": Setting(),
    "launcher": Setting(),
    "practice": Setting(),
}

# Variables that keep the names which their services gave them. They have no key in swarmdesk.toml.
OTHER_VARIABLES = {
    "OPENAI_API_KEY": "The key for OpenAI, or for the server at `OPENAI_BASE_URL`",
    "OPENAI_BASE_URL": "Any server that speaks OpenAI's API",
    "LLAMA_ARG_THREADS": "The embedded model's threads. Fewer are quicker on a busy machine",
    "COMPOSIO_API_KEY": "For Google, Outlook, Slack and other apps",
    "COMPOSIO_USER_ID": "Whose accounts to use. Unset: `default`",
    "COMPOSIO_INSTANT": "`true` allows Composio's tools that are charged by the call",
    "SWARMDESK_GMAIL_ACCOUNT": "The default account, by name, address or id. Likewise for any app",
    "SEARXNG_URL": "Your SearXNG, with `json` among its `search.formats`",
    "BRAVE_API_KEY": "For Brave Search",
    "SEARCH_API_KEY": "For SearchAPI, which also gives the researcher `ProductSearch`",
    "OPENALEX_API_KEY": "For OpenAlex",
    "OTEL_EXPORTER_OTLP_ENDPOINT": "Where traces go, over HTTP",
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "`true` puts content in traces",
    **{
        f"{service}_BASE_URL": "Another address for that service"
        for service in ("COMPOSIO", "BRAVE", "SEARCH_API", "CROSSREF", "ARXIV", "OPENALEX")
    },
}


def key_of(variable: str) -> str:
    """A variable's name in swarmdesk.toml."""
    return "model" if variable == "DEFAULT_MODEL" else variable.removeprefix(_PREFIX).lower()


def variable_of(key: str) -> str:
    """The variable that stands for a key of `SETTINGS`."""
    return "DEFAULT_MODEL" if key == "model" else _PREFIX + key.upper()


LIMITS = [name for name, each in SETTINGS.items() if name.startswith("max_") and each.guard]
NUMBERS = {
    variable_of(key): each.default for key, each in SETTINGS.items() if each.default is not None
}


def misspelt(keys: Iterable[str], variables: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each TOML key or variable that is nearly a setting, and that setting as it would be written.

    A name that is like none may be for a user's own tool.
    """
    for key in keys:
        meant = _nearest(key_of(key.upper()))
        if meant is None and key.isupper():  # A variable, such as a provider's key.
            meant = key.lower()
        if meant not in (None, key):
            yield key, str(meant)
    for name in variables:
        if name.upper().startswith(_PREFIX) and (meant := _nearest(key_of(name.upper()))):
            if SETTINGS[meant].toml_only:
                yield name, f"{meant} in swarmdesk.toml"
            elif name != variable_of(meant):
                yield name, variable_of(meant)


def is_guard(name: str) -> bool:
    """Whether a name that `misspelt` proposes is that of a guard."""
    return SETTINGS.get(key_of(name.split()[0]), Setting()).guard


def _nearest(key: str) -> str | None:
    if key in SETTINGS:
        return key
    # The word is too short for likeness to tell `denied` from `entry`.
    if "deny" in key or key.startswith(("deni", "disallow")) or sorted(key) == sorted("deny"):
        return "deny"
    return next(iter(difflib.get_close_matches(key, SETTINGS, 1, 0.8)), None)
