"""The chat's /commands. Their names and summaries are in `completion`."""

from collections.abc import Callable, Sequence

from rich.text import Text

from swarmdesk.core.effects import MODES
from swarmdesk.core.errors import UsageError
from swarmdesk.core.settings import one_of
from swarmdesk.core.text import counted
from swarmdesk.interfaces.terminal import attachments, connections, first_start, memories
from swarmdesk.interfaces.terminal.completion import COMMANDS, MODE_MEANINGS, check_command
from swarmdesk.interfaces.terminal.costs import costs
from swarmdesk.interfaces.terminal.questions import confirm, pick
from swarmdesk.interfaces.terminal.screen import age, brief, plain
from swarmdesk.interfaces.terminal.session import Session
from swarmdesk.models.spec import model_spec
from swarmdesk.store.records import ThreadRecord

KEYS = {
    "@agent": "Send one message to that agent; alone, all that follow",
    "@file": "Attach a file of the workspace",
    "Alt-Enter": "New line (or end a line with \\)",
    "↑ ↓ Ctrl-R": "History, and a search of it",
    "Tab": "Complete",
    "Shift-Tab": "Next mode: ask, auto, plan",
    "Ctrl-X Ctrl-E": "Write in your editor",
    "Esc, Ctrl-C": "Stop the turn",
    "Ctrl-D": "Leave",
}
_MOST_THREADS = 200
_UNDO_MARKS = {"planned": "↶", "undone": "✓", "left": "–", "failed": "✗"}


def run(session: Session, name: str, argument: str) -> None:
    """Carry out a /command, or raise with the one that was probably meant."""
    check_command(name, argument)
    _HANDLERS[name](session, argument)


def _help(session: Session, _argument: str) -> None:
    commands = {f"/{name} {takes}".strip(): does for name, (takes, does) in COMMANDS.items()}
    rows = [*commands.items(), ("", ""), *KEYS.items()]
    session.screen.print(session.screen.columns((Text(a, "accent"), Text(b)) for a, b in rows))


def _new(session: Session, _argument: str) -> None:
    session.state.thread, session.state.started = None, False
    session.screen.say("New thread.", "quiet")


def _threads(session: Session, words: str) -> None:
    found = session.desk.threads(_MOST_THREADS, words or None)
    if any(words == each.id for each in session.desk.threads(None) if words):
        session.open(words)
    elif found:
        _pick_thread(session, "Open which thread?", found)
    else:
        session.screen.say(f"No thread holds “{words}”." if words else "No threads yet.")


def _approvals(session: Session, _argument: str) -> None:
    waiting = dict.fromkeys(each.thread for each in session.desk.history.pending_requests())
    if len(waiting) == 1:
        session.open(*waiting)
    elif waiting:
        _pick_thread(session, "These wait for you", [*map(session.desk.history.thread, waiting)])
    else:
        session.screen.say("Nothing waits for approval.")


def _pick_thread(session: Session, title: str, threads: Sequence[ThreadRecord]) -> None:
    rows = [
        (each.title, age(each.updated) + ("" if each.status == "done" else f" · {each.status}"))
        for each in threads
    ]
    if (index := pick(session.screen, title, rows)) is not None:
        session.open(threads[index].id)


def _attach(session: Session, typed: str) -> None:
    files = session.state.attachments
    if typed:
        path = attachments.checked(session.settings, typed)
        files.append(path)
        session.screen.say(f"{path.name} goes with your next message.", "quiet")
    elif files:
        session.screen.say(f"Removed {counted(len(files), 'attachment')}.", "quiet")
        files.clear()
    else:
        raise UsageError("Name a file, as in /attach report.pdf, or drag one onto this window.")


def _undo(session: Session, _argument: str) -> None:
    screen, desk = session.screen, session.desk
    thread = session.state.thread if session.state.started else None
    session.agency()
    plan = screen.wait("Looking", lambda: desk.undo(thread, lambda _: False)) if thread else []
    for item in plan:
        style = "" if item.state == "planned" else "quiet"
        screen.print(screen.wrap(plain(item.description, style), f"  {_UNDO_MARKS[item.state]} "))
    screen.gap()
    if thread is None or not any(item.state == "planned" for item in plan):
        screen.say("Nothing here can be undone.")
    elif confirm(screen, "Undo this?"):
        # Planned anew, so that a change made while the user was reading is not overwritten.
        items = screen.wait("Undoing", lambda: desk.undo(thread, lambda now: now == plan))
        if any(item.state == "planned" for item in items):
            raise UsageError("Something changed meanwhile, so nothing was undone. Try /undo again.")
        for item in items:
            if item.state == "failed":
                screen.complain(item.description)
        screen.say(f"Undid {sum(item.state == 'undone' for item in items)} of {len(items)}.")
    else:
        screen.say("Left as it is.", "quiet")


def _mode(session: Session, name: str) -> None:
    state = session.state
    if not name:
        rows, now = list(MODE_MEANINGS.items()), list(MODE_MEANINGS).index(state.mode)
        index = pick(session.screen, "How much should run unasked?", rows, start=now)
        name = state.mode if index is None else rows[index][0]
    state.choose_mode(one_of(MODES, name.lower(), "The mode"))
    style = "warning" if state.mode == "full" else ""
    session.screen.say(f"{state.mode.capitalize()} mode. {MODE_MEANINGS[state.mode]}.", style)


def _model(session: Session, name: str) -> None:
    screen, state = session.screen, session.state
    if name:
        settings = session.settings.with_overrides({"DEFAULT_MODEL": name})
    elif first_start.choose_model(screen, session.desk.settings):
        settings = session.desk.settings
    else:
        screen.say(f"The model is still {state.model}. /model NAME tries another in this chat.")
        return
    spec = model_spec(settings)
    if spec.api == "local":
        first_start.start_embedded_model(screen.keyboard, settings)
    state.model, state.chosen_model = settings.model, name or None
    screen.say(f"The model is now {spec.name}. This thread goes to {spec.provider}.")


def _tools(session: Session, word: str) -> None:
    screen, blueprint, settings = session.screen, session.agency(), session.settings
    found = False
    for member in blueprint.members.values():
        categories: dict[str, list[Text]] = {}
        rows = []
        for tool in member.catalogue.tools.values():
            categories.setdefault(tool.category, []).append(brief(tool.name))
            if word and word.lower() in f"{tool.name} {tool.category} {tool.description}".lower():
                effect = (f"{tool.effect_under(settings):<6}", "quiet")
                rows.append((brief(tool.name), Text.assemble(effect, brief(tool.description))))
        if not word:
            rows = [
                (brief(name, "quiet"), Text(", ").join(all)) for name, all in categories.items()
            ]
        if rows:
            found = True
            screen.print([Text.assemble("  ", brief(member.id, "agent")), *screen.columns(rows)])
            screen.gap()
    for error in blueprint.errors:
        screen.complain(settings.masker.text(f"Did not load: {error}"))
    if not word:
        screen.say("/tools WORD describes those that match.", "quiet")
    elif not found:
        screen.say(f"No tool here matches “{word}”. The agents can also search connected apps.")


def _cost(session: Session, _argument: str) -> None:
    rows = costs(session.desk, session.state.thread).items()
    session.screen.print(session.screen.columns((Text(a, "quiet"), Text(b)) for a, b in rows))


def _exit(_session: Session, _argument: str) -> None:
    raise EOFError


_HANDLERS: dict[str, Callable[[Session, str], None]] = {
    "help": _help,
    "new": _new,
    "threads": _threads,
    "resume": lambda session, _: session.resume(),
    "approvals": _approvals,
    "attach": _attach,
    "undo": _undo,
    "mode": _mode,
    "model": _model,
    "connect": lambda session, app: connections.connect(session.screen, session.desk, app),
    "tools": _tools,
    "memory": lambda session, _: memories.review(session.screen, session.desk),
    "cost": _cost,
    "exit": _exit,
}
