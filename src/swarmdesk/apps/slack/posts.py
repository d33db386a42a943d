"""Posting to Slack."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from swarmdesk.apps import times
from swarmdesk.apps.composio.client import App, Json, open_app, records, unwrapped
from swarmdesk.apps.outcomes import CLOCK_SKEW, approved_plan, bare_letters, checked_if_unknown
from swarmdesk.apps.slack.content import whole_text
from swarmdesk.apps.slack.directory import CHANNEL_ID, Directory, Place, mentioned_in
from swarmdesk.apps.slack.history import HISTORY, THREAD
from swarmdesk.call import Call, current_call
from swarmdesk.core.effects import Intent, Preview
from swarmdesk.core.errors import ToolError
from swarmdesk.core.results import ToolResult
from swarmdesk.core.text import one_line, squeezed

LONGEST = 12_000
CALLS_EVERYONE = re.compile(r"<!(channel|here|everyone|group|subteam)\b", re.IGNORECASE)
_COMMAND = re.compile(r"<(![^<>]*)(>?)")
_BARE_CALL = re.compile(r"(?<![\w/])@(?=(channel|here|everyone)\b)", re.IGNORECASE)


@dataclass(frozen=True)
class _Plan:
    """The account that an approval showed, and the place that the name was found to mean."""

    app: App
    place: Place


def posting(
    channel: str, text: str, *, thread_ts: str | None = None, account: str | None = None
) -> Intent:
    """Describes `post`, and pins the channel that the name was found to mean."""
    call = current_call()
    if not text.strip():
        raise ToolError("The message is empty.")
    if len(as_plain_text(text)) > LONGEST:
        raise ToolError(f"Slack takes {LONGEST:,} characters at most. Shorten it, or split it.")
    if thread_ts and not re.fullmatch(r"\d+\.\d+", thread_ts):
        raise ToolError(
            '`thread_ts` is the parent\'s ts exactly as read, such as "1800000000.000100".'
        )
    app = open_app(call, "slack", account)
    directory = Directory(app, call.notes)
    place, doubt = for_rules(call, directory, directory.resolve(channel))
    fields = {"To": str(place)}
    if mentioned := mentioned_in(text):
        fields["Mentions"] = ", ".join(sorted(map(str, directory.people(mentioned).values())))
    warnings = times.date_warnings(text, call.settings.timezone)
    if not place.has_id:
        warnings.append(
            f"Slack's channels could not be searched. It goes to {place}, if that exists."
        )
    if as_plain_text(text) != text:
        warnings.append("A mention of everyone in it goes as plain text, and alerts nobody.")
    return app.intent(
        call,
        Preview("message", "Post to Slack", fields, text, warnings),
        {"channel": place.id},
        recipients={"channel": [place.spellings]},
        content=content(text, thread_ts),
        insist=doubt,
        plan=_Plan(app, place),
        more_fields=lambda: (
            {"In reply to": _parent(directory, place, thread_ts)} if thread_ts else {}
        ),
    )


def post(text: str, *, thread_ts: str | None = None) -> ToolResult:
    """Post once, to the place that `posting` found."""
    call = current_call()
    plan = approved_plan(call, _Plan)
    app, place = plan.app, plan.place
    arguments = {
        "channel": Directory(app, call.notes).conversation(place),
        "markdown_text": as_plain_text(text),
        "thread_ts": thread_ts,
    }
    reply = post_once(call, app, lambda: app.write("SLACK_SEND_MESSAGE", **arguments), arguments)
    ts = reply.get("ts")
    return ToolResult(f"Posted to {place}.{f' ts: {ts}' if ts else ''}", metadata={"ts": ts})


def _parent(directory: Directory, place: Place, thread_ts: str) -> str:
    """Who wrote the message that is answered, and how it begins. Its time, if it cannot be read."""
    reply = None
    if place.has_id and not place.is_person:
        reply = directory.app.glance(THREAD, channel=place.id, ts=thread_ts, limit=1)
    for message in records(reply, "messages") if reply else ():
        if message.get("ts") == thread_ts:
            user = message.get("user") or ""
            person = directory.people([user])[user] if user else Place("")
            author = person.about or person.name or message.get("username") or user or "an app"
            return one_line(f"{author}: {directory.readable(whole_text(message))}", 300)
    return f"a message that could not be read (ts {thread_ts})"


def as_plain_text(text: str) -> str:
    """Only `<!...>` calls on a crowd. A bare @here gets a word joiner, in case Slack links it."""
    escaped = _COMMAND.sub(lambda found: f"&lt;{found[1]}{'&gt;' if found[2] else ''}", text)
    return _BARE_CALL.sub("@\u2060", escaped)


def content(text: str, thread_ts: str | None) -> str:
    """What makes two posts the same, for the check on repeats."""
    return f"{thread_ts or ''}\n{squeezed(text)}"


def for_rules(call: Call, directory: Directory, place: Place) -> tuple[Place, str | None]:
    """An id needs no look-up, unless a deny rule could be naming its channel.

    Also gives a reason to ask, if the name or the id was needed and could not be had.
    """
    rules = call.deny_rules
    patterns = " ".join(rule.partition("(")[2] for rule in rules if "channel" in rule)
    if not patterns:
        return place, None
    place = directory.named(place)
    judged = place.name and (place.has_id or not CHANNEL_ID.search(patterns))
    return place, None if judged else "A rule denies some channels, and this may be one of them."


def post_once[T](call: Call, app: App, action: Callable[[], T], arguments: Json) -> T:
    """Post, and keep what undo needs."""
    channel, parent = arguments["channel"], arguments.get("thread_ts")
    text = arguments.get("markdown_text") or ""
    since = f"{time.time() - CLOCK_SKEW:.6f}"
    directory = Directory(app, call.notes)

    def look() -> str | None:
        # Slack posts to a name, but reads only from an id.
        channel_id = directory.channel(channel.lstrip("#")).id
        for message in messages_in(app, channel_id, parent, oldest=since):
            is_same = text and bare_letters(message.get("text") or "") == bare_letters(text)
            if is_same and message["ts"] >= since:
                return f"ts {message['ts']}"
        return None

    reply = checked_if_unknown(call, action, "the channel", look)
    posted = unwrapped(reply)
    if ts := posted.get("ts"):
        stored = (posted.get("message") or {}).get("text")
        place = directory.recall(
            posted["channel"] if isinstance(posted.get("channel"), str) else channel
        )
        # A later post to this id is then seen to go to the same place.
        if not Place(channel).has_id:
            place = directory.remember(Place(place.id, f"#{channel.lstrip('#').lower()}"))
        app.record(
            call, "post", id=ts, channel=place.id, thread=parent, where=str(place), text=stored
        )
    return reply


def messages_in(app: App, channel: str, thread_ts: str | None, **bounds: object) -> list[Json]:
    """One page of a channel or a thread. It raises if that cannot be read."""
    slug = THREAD if thread_ts else HISTORY
    page = app.glance(slug, channel=channel, ts=thread_ts, limit=100, **bounds)
    if page is None:
        raise ToolError("The channel could not be read.")
    return records(page, "messages")
