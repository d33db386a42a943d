"""The first start: choosing a model and apps, checking each key, and saying who sees the data."""

import contextlib
from collections.abc import Callable
from functools import partial

from rich.text import Text

from swarmdesk.apps.direct import logins
from swarmdesk.core.errors import SwarmdeskError, UsageError
from swarmdesk.core.settings import DEFAULT_MODEL, Settings
from swarmdesk.interfaces import setup
from swarmdesk.interfaces.setup import Values
from swarmdesk.interfaces.terminal import direct_accounts
from swarmdesk.interfaces.terminal.keyboard import Keyboard
from swarmdesk.interfaces.terminal.prompt import ask_text
from swarmdesk.interfaces.terminal.questions import confirm, pick
from swarmdesk.interfaces.terminal.screen import Screen, plain
from swarmdesk.interfaces.terminal.state import short_path
from swarmdesk.models import embedded
from swarmdesk.models.local_servers import running_models
from swarmdesk.models.spec import model_spec


def welcome(keyboard: Keyboard, settings: Settings) -> bool | None:
    """Ask for what is missing. Gives whether to open the practice office, or None to leave."""
    screen = Screen(keyboard)
    try:
        if choose_model(screen, settings):
            return not _has_accounts(settings) and _choose_apps(screen, settings)
    except EOFError:
        pass
    screen.say("Run swarmdesk again when you are ready.", "quiet")
    return None


def introduce(screen: Screen, settings: Settings) -> None:
    """Said until the first message is sent, however the keys were set."""
    spec = model_spec(settings)
    model = f"Your messages, and all that the agents read, go to {spec.provider}."
    rows = {
        "Model": "It runs on this machine." if spec.api == "local" else model,
        "Apps": "Composio sees the data of apps connected through it. IMAP and CalDAV are direct.",
        "Web": "Search engines and sites see what the agents look up.",
    }
    table = screen.columns((Text(name, "quiet"), plain(text)) for name, text in rows.items())
    screen.print([Text("  Who sees your data", "bold"), *table, Text()])
    if settings.practice:
        screen.say("All here is made up, and nothing is really sent. Try “Go through my inbox”.")
    elif not _has_accounts(settings):
        screen.say("/connect adds your mail, calendar and Slack.")
        screen.say("To try a made-up office first, start with --practice.")
    screen.gap()


def choose_model(screen: Screen, settings: Settings) -> bool:
    """Whether a model was chosen, checked and saved."""
    running = screen.wait("Looking for model servers", lambda: running_models(settings))
    choices: list[tuple[str, str, Callable[[], Values | None]]] = [
        (
            "OpenAI",
            f"{setup.openai_model(settings)}, with your key",
            partial(_openai, screen, settings),
        ),
    ]
    for name, url, model in running:
        prove = partial(_proved, screen, settings, setup.server_values(url, model))
        choices.append((model, f"running in {name}", prove))
    choices += [
        (
            "Another provider",
            "Anthropic, Google, OpenRouter…",
            partial(_provider, screen, settings),
        ),
        (
            "On this machine",
            f"no key; downloads {embedded.DEFAULT_SIZE}",
            partial(_embedded, screen, settings),
        ),
        ("Another server", "any that speaks OpenAI's API", partial(_server, screen, settings)),
    ]
    rows = [(label, remark) for label, remark, _ in choices]
    while (index := pick(screen, "Which model should the agents use?", rows)) is not None:
        values = choices[index][2]()
        if values is not None and _may_replace_key(screen, settings, values):
            _save(screen, settings, values)
            return True
    return False


def ask_for_composio_key(screen: Screen, settings: Settings) -> bool:
    """Whether a key was given, passed its check and was saved."""

    def check(candidate: Settings) -> None:
        screen.wait("Checking", partial(setup.check_composio, candidate))

    screen.say("Apps connect through Composio, which holds their sign-ins and sees their data.")
    screen.say("Get a key at https://platform.composio.dev", "quiet")
    if values := _checked_key(screen, settings, "COMPOSIO_API_KEY", {}, check):
        _save(screen, settings, values)
    return bool(values)


def start_embedded_model(keyboard: Keyboard, settings: Settings) -> None:
    """With the terminal as it was, since installing and downloading draw their own progress."""
    out = keyboard.stdout
    print("  Loading the model…", file=out, flush=True)
    with keyboard.input.cooked_mode(), contextlib.redirect_stderr(out):
        embedded.serve(settings, model_spec(settings))
    print(file=out, flush=True)


def _has_accounts(settings: Settings) -> bool:
    return bool(settings.get("COMPOSIO_API_KEY") or logins.stored(settings))


def _choose_apps(screen: Screen, settings: Settings) -> bool:
    rows = [
        ("Try the practice office", "made up; no account needed"),
        ("Connect by password", "iCloud, Fastmail, Yahoo, your firm's server"),
        ("Connect through Composio", "Google, Outlook, Slack; needs its key"),
        ("Not now", "files and the web still work"),
    ]
    while (index := pick(screen, "And your mail, calendar and Slack?", rows)) in (1, 2):
        if index == 1 and (address := direct_accounts.connect(screen, settings, "imap")):
            if confirm(screen, "Connect its calendar too?"):
                direct_accounts.connect(screen, settings, "caldav", address)
            screen.gap()
            break
        if index == 2 and ask_for_composio_key(screen, settings):
            screen.say("Next, sign in with /connect gmail, googlecalendar, outlook or slack.")
            screen.gap()
            break
    return index == 0


def _openai(screen: Screen, settings: Settings) -> Values | None:
    values = dict(setup.NO_SERVER)
    if setup.openai_model(settings) != settings.model:
        values["DEFAULT_MODEL"] = DEFAULT_MODEL
    if settings.get("OPENAI_API_KEY") and not settings.get("OPENAI_BASE_URL"):
        if (proved := _proved(screen, settings, values)) is not None:
            return proved
    screen.say("Get a key at https://platform.openai.com/api-keys", "quiet")
    return _checked_key(screen, settings, "OPENAI_API_KEY", values, partial(_try_model, screen))


def _provider(screen: Screen, settings: Settings) -> Values | None:
    rows = [*setup.PROVIDERS.items(), ("Another", "any that LiteLLM knows")]
    if (index := pick(screen, "Which provider?", rows)) is None:
        return None
    model = setup.PROVIDERS.get(rows[index][0], "")
    while model := (
        ask_text(screen.keyboard, "Model:", default=model, hint="provider/model") or ""
    ):
        try:
            model = model.strip()
            variable = setup.key_variable(model)
        except UsageError as error:
            screen.complain(str(error))
            continue
        values = {**setup.NO_SERVER, "DEFAULT_MODEL": model}
        return _checked_key(screen, settings, variable, values, partial(_try_model, screen))
    return None


def _embedded(screen: Screen, settings: Settings) -> Values | None:
    values: Values = {"DEFAULT_MODEL": "local"}
    try:
        start_embedded_model(screen.keyboard, setup.with_values(settings, values))
    except SwarmdeskError as error:
        screen.complain(str(error))
        return None
    return _proved(screen, settings, values)


def _server(screen: Screen, settings: Settings) -> Values | None:
    url = ask_text(screen.keyboard, "Address:", hint="such as http://localhost:8000/v1")
    while url and not url.strip().startswith(("http://", "https://")):
        screen.complain("Write it in full, with http:// or https://.")
        url = ask_text(screen.keyboard, "Address:", default=f"http://{url.strip()}")
    model = url and ask_text(screen.keyboard, "Model:", hint="as the server names it")
    if not url or not model:
        return None
    values = setup.server_values(url.strip(), model.strip())
    return _checked_key(
        screen, settings, "OPENAI_API_KEY", values, partial(_try_model, screen), optional=True
    )


def _checked_key(
    screen: Screen,
    settings: Settings,
    variable: str,
    values: Values,
    check: Callable[[Settings], None],
    *,
    optional: bool = False,
) -> Values | None:
    """Ask until a key passes its check, or the user backs out. Nothing is saved here."""
    hint = "Enter if it needs none" if optional else "paste it here"
    while (
        key := ask_text(screen.keyboard, f"{variable}:", hint=f"{hint}; Esc goes back", secret=True)
    ) is not None:
        candidate = settings
        try:
            if not (key := setup.pasted_key(variable, key)) and not optional:
                break
            chosen = {**values, variable: key or None}
            candidate = setup.with_values(settings, chosen)
            check(candidate)
        except SwarmdeskError as error:
            screen.complain(candidate.masker.text(str(error)))
        else:
            return chosen
    return None


def _proved(screen: Screen, settings: Settings, values: Values) -> Values | None:
    """The values, if the model that they name passes its trial."""
    try:
        candidate = setup.with_values(settings, values)
        _try_model(screen, candidate)
    except SwarmdeskError as error:
        screen.complain(candidate.masker.text(str(error)))
        return None
    return values


def _try_model(screen: Screen, settings: Settings) -> None:
    from swarmdesk.runtime.model_trial import NoToolCallError, try_model

    try:
        trial = screen.wait("Trying a tool call", partial(try_model, settings))
    except NoToolCallError as error:
        screen.complain(str(error))
        if not confirm(screen, "Use it anyway?"):
            raise UsageError("Nothing was saved.") from error
    else:
        for note in trial.notes:
            screen.say(note, "quiet")


def _may_replace_key(screen: Screen, settings: Settings, values: Values) -> bool:
    saved = settings.env_values.get("OPENAI_API_KEY")
    if saved is None or values.get("OPENAI_API_KEY", saved) == saved:
        return True
    return confirm(screen, "This replaces the saved OPENAI_API_KEY. Go on?")


def _save(screen: Screen, settings: Settings, values: Values) -> None:
    setup.save(settings, values)
    screen.praise(f"Saved in {short_path(settings.env_file)}, which only you can read.")
    for name, value in values.items():
        if settings.environment.get(name, "").strip() not in ("", value):
            screen.say(f"{name} is also set in your shell, and that wins. Unset it.", "warning")
    screen.gap()
