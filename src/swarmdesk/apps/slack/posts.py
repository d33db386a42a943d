"""Posting to Slack."""

import re
import time
from collections.abc import Callable

from swarmdesk.apps import times
from swarmdesk.apps.client import (
    App,
    Json,
    checked_if_unknown,
    open_app,
    records,
    squeezed,
    unwrapped,
)
from swarmdesk.apps.slack.directory import Directory, Place, mentioned_in
from swarmdesk.apps.slack.reading import HISTORY, THREAD
from swarmdesk.call import current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult

LONGEST = 12_000
CALLS_EVERYONE = re.compile(r"<!(channel|here|everyone|group|subteam)\b", re.IGNORECASE)
_COMMAND = re.compile(r"<(![^<>]*)(>?)")
_BARE_CALL = re.compile(r"(?<![\w/])@(?=(channel|here|everyone)\b)", re.IGNORECASE)
_CLOCK_SKEW = 120


def posting(channel: str, text: str, thread_ts: str | None, account: str | None) -> Intent:
    if not text.strip():
        raise ToolError("The message is empty.")
    if len(as_plain_text(text)) > LONGEST:
        raise ToolError(f"Slack takes {LONGEST:,} characters at most. Shorten it, or split it.")
    if thread_ts and not re.fullmatch(r"\d+\.\d+", thread_ts):
        raise ToolError(
            '`thread_ts` is the parent\'s ts exactly as read, such as "1800000000.000100".'
        )
    directory = Directory(app := open_app("slack", account))
    place, doubt = for_rules(directory, directory.resolve(channel))
    fields = {"To": str(place)} | ({"In thread": thread_ts} if thread_ts else {})
    if mentioned := mentioned_in(text):
        fields["Mentions"] = ", ".join(sorted(map(str, directory.people(mentioned).values())))
    warnings = times.date_warnings(text, current_call().settings.timezone)
    if as_plain_text(text) != text:
        warnings.append("A mention of everyone in it goes as plain text, and alerts nobody.")
    return app.intent(
        Preview("message", "Post to Slack", fields, text, warnings),
        {"channel": place.id},
        recipients={"channel": [place.spellings]},
        content=content(text, thread_ts),
        insist=doubt,
    )


def post(text: str, thread_ts: str | None) -> ToolResult:
    directory = Directory(app := open_app("slack"))
    place = directory.recall(current_call().intent.pinned["channel"])
    arguments = {
        "channel": directory.conversation(place),
        "markdown_text": as_plain_text(text),
        "thread_ts": thread_ts,
    }
    reply = post_once(app, lambda: app.write("SLACK_SEND_MESSAGE", **arguments), arguments)
    return ToolResult(f"Posted to {place}. ts: {reply.get('ts')}", metadata={"ts": reply.get("ts")})


def as_plain_text(text: str) -> str:
    """Only `<!...>` calls on a crowd. A bare @here gets a word joiner, in case Slack links it."""
    escaped = _COMMAND.sub(lambda found: f"&lt;{found[1]}{'&gt;' if found[2] else ''}", text)
    return _BARE_CALL.sub("@\u2060", escaped)


def content(text: str, thread_ts: str | None) -> str:
    return f"{thread_ts or ''}\n{squeezed(text)}"


def for_rules(directory: Directory, place: Place) -> tuple[Place, str | None]:
    """An id needs no look-up, unless a deny rule could be naming its channel.

    Also gives a reason to ask, if the name was needed and could not be had.
    """
    call = current_call()
    run = call.journal.store.run(call.journal.run)
    rules = [*call.settings.strings("deny"), *(run.options.get("deny", ()) if run else ())]
    if not any("channel" in rule for rule in rules):
        return place, None
    place = directory.named(place)
    return (
        place,
        None if place.name else "A rule denies some channels, and this one has no known name.",
    )


def post_once[T](app: App, action: Callable[[], T], arguments: Json) -> T:
    """Post, and keep what undo needs."""
    channel, parent = arguments["channel"], arguments.get("thread_ts")
    text, since = arguments.get("markdown_text") or "", f"{time.time() - _CLOCK_SKEW:.6f}"

    def look() -> str | None:
        found = messages_in(app, channel, parent, oldest=since)
        same = (
            each for each in found if text and _letters(each.get("text") or "") == _letters(text)
        )
        return next((f"ts {each['ts']}" for each in same if each["ts"] >= since), None)

    reply = checked_if_unknown(action, "the channel", look)
    posted = unwrapped(reply)
    if ts := posted.get("ts"):
        where = str(Directory(app).recall(channel))
        stored = (posted.get("message") or {}).get("text")
        channel = posted["channel"] if isinstance(posted.get("channel"), str) else channel
        app.record("post", id=ts, channel=channel, thread=parent, where=where, text=stored)
    return reply


def messages_in(app: App, channel: str, thread_ts: str | None, **bounds: object) -> list[Json]:
    slug = THREAD if thread_ts else HISTORY
    page = app.glance(slug, channel=channel, ts=thread_ts, limit=100, **bounds)
    if page is None:
        raise ToolError("The channel could not be read.")
    return records(page, "messages")


def _letters(text: str) -> str:
    # Slack rewrites Markdown into its own markup.
    return re.sub(r"&\w+;|[\W_]", "", text)
