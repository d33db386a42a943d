"""Reading Slack: what is unread, a channel, a thread, a search, a person."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from swarmdesk.apps import times
from swarmdesk.apps.accounts import each_at_once
from swarmdesk.apps.composio.client import App, Json, all_records, next_token, open_app, records
from swarmdesk.apps.slack.content import whole_text
from swarmdesk.apps.slack.directory import Directory, mentioned_in, person_in
from swarmdesk.call import Call, current_call
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import one_line

HISTORY = "SLACK_FETCH_CONVERSATION_HISTORY"
THREAD = "SLACK_FETCH_MESSAGE_THREAD_FROM_A_CONVERSATION"
_PAGE = 100
_THREAD_DAYS = 7
_MOST_CONVERSATIONS = 40  # Slack answers about fifty questions of one kind a minute.
_CATCH_UP_WAIT = 5  # Slack gives some apps one history a minute, which no catch-up can wait for.
_NEVER_READ = "0000000000.000000"


def read(
    channel: str,
    *,
    thread_ts: str | None = None,
    limit: int = 20,
    before: str | None = None,
    account: str | None = None,
) -> str:
    """The latest messages of a channel or a thread, oldest first."""
    call = current_call()
    app = open_app(call, "slack", account)
    directory = Directory(app, call.notes)
    place = directory.named(directory.resolve(channel))
    where = {"channel": directory.conversation(place), "latest": before}
    if thread_ts:
        # A thread comes oldest first, and its end is what matters.
        pages = app.pages(THREAD, "cursor", **where, ts=thread_ts, limit=_PAGE)
        whole = {each["ts"]: each for each in all_records(pages, "messages")}
        found, more = list(whole.values())[-limit:], len(whole) > limit
    else:
        found, more = _latest(app, limit, **where)
    lines = [f"{place}, oldest first:", *_entries(call, directory, found)]
    if more and found:
        lines.append(f'Earlier messages remain: call again with before "{found[0]["ts"]}".')
    return "\n".join(lines) if found else f"{place} has no messages there."


def unread(*, limit: int = 20, account: str | None = None) -> str:
    """What is unread in the most recent conversations, then unanswered replies in threads."""
    call = current_call()
    app = open_app(call, "slack", account)
    hurried = replace(app, longest_wait=_CATCH_UP_WAIT)
    directory = Directory(hurried, call.notes)
    kinds = "im,mpim,private_channel,public_channel"
    pages = app.pages(
        "SLACK_LIST_CONVERSATIONS", "cursor", types=kinds, exclude_archived=True, limit=200
    )
    listed = list(all_records(pages, "channels", "conversations"))
    listed.sort(key=lambda each: (-(each.get("updated") or 0), not each.get("is_im")))
    checked = listed[:_MOST_CONVERSATIONS]
    lines = []
    unchecked: dict[str, list[str]] = {}
    results = each_at_once(lambda each: _unread_in(hurried, each["id"], limit), checked)
    for conversation, result in zip(checked, results, strict=True):
        if isinstance(result, ToolError):
            unchecked.setdefault(str(result), []).append(str(directory.channel_in(conversation)))
        elif result[0]:
            count = f"{len(result[0])}{' shown, and more' if result[1] else ''} unread"
            lines += [
                f"{directory.channel_in(conversation)}, {count}:",
                *_entries(call, directory, result[0]),
            ]
    gaps = [f"Not checked: {', '.join(names)}: {cause}" for cause, names in unchecked.items()]
    if gaps and not lines:
        raise ToolError("\n".join(["Slack could not be checked whole.", *gaps]))
    lines = lines or [f"Nothing is unread in {len(checked)} conversation(s)."]
    lines += gaps
    if rest := len(listed) - len(checked):
        lines.append(f"{rest} less recent conversation(s) were not checked. Read one by its name.")
    return "\n".join([*lines, *_in_threads(call, directory, limit)])


def search(query: str, *, limit: int = 20, account: str | None = None) -> str:
    """Messages that match Slack's own query language, newest first."""
    call = current_call()
    app = open_app(call, "slack", account)
    directory = Directory(app, call.notes)
    found: list[Json] = []
    number = 0
    while True:
        number += 1
        reply = app.read(
            "SLACK_SEARCH_MESSAGES",
            query=query,
            count=min(limit, _PAGE),
            page=number,
            sort="timestamp",
        )
        matches, results = _matches(reply)
        found += matches
        last_page = number >= (results.get("paging") or {}).get("pages", 1)
        if not matches or last_page or len(found) >= limit:
            break
    lines = _entries(call, directory, found[:limit]) or ["No message matches."]
    if len(found) > limit or (matches and not last_page):
        lines.append(f"More remain, of {results.get('total', 'many')}: raise limit, or narrow it.")
    return "\n".join(lines)


def find_user(name: str, *, account: str | None = None) -> str:
    """The people that fit a name or an address."""
    call = current_call()
    directory = Directory(open_app(call, "slack", account), call.notes)
    lines = []
    for user in directory.find_users(name.strip().lstrip("@")):
        profile = user.get("profile") or {}
        about = (profile.get(key) for key in ("title", "email", "status_text"))
        facts = (str(directory.remember(person_in(user))), *about, user.get("tz"))
        lines.append(f"- {one_line(' | '.join(filter(None, facts)), 400)}")
    return "\n".join(lines) or f"Nobody in Slack matches {name!r}."


def _latest(app: App, limit: int, **where: str | None) -> tuple[list[Json], bool]:
    """A channel's last messages, oldest first, and whether there are earlier ones."""
    found, more = list[Json](), False
    for page in app.pages(HISTORY, "cursor", limit=min(limit, _PAGE), **where):
        found += records(page, "messages")
        more = len(found) > limit or bool(next_token(page) or page.get("has_more"))
        if len(found) >= limit:
            break
    return sorted(found, key=lambda each: each["ts"])[-limit:], more


def _unread_in(app: App, channel: str, limit: int) -> tuple[list[Json], bool] | ToolError:
    try:
        about = (
            app.read("SLACK_RETRIEVE_CONVERSATION_INFORMATION", channel=channel).get("channel")
            or {}
        )
        if about.get("unread_count") == 0:
            return [], False
        if not (mark := about.get("last_read")):
            return ToolError("Slack does not say what was read there.")
        return _latest(app, limit, channel=channel, oldest=None if mark == _NEVER_READ else mark)
    except ToolError as error:
        return error


def _in_threads(call: Call, directory: Directory, limit: int) -> list[str]:
    """Slack does not say what was read in a thread, so these are the recent unanswered replies."""
    since = call.settings.today() - timedelta(days=_THREAD_DAYS + 1)
    replies: dict[str, Json] = {}
    try:
        if not (me := directory.app.read("SLACK_TEST_AUTH").get("user_id")):
            raise ToolError("Slack did not say who the user is.")
        for query in (f"<@{me}>", f"is:thread with:<@{me}>"):
            reply = directory.app.read(
                "SLACK_SEARCH_MESSAGES",
                query=f"{query} after:{since}",
                count=_PAGE,
                sort="timestamp",
            )
            replies |= {each["ts"]: each for each in _matches(reply)[0]}
    except ToolError as error:
        return [f"Not checked: replies inside threads. {error}"]
    waiting: list[Json] = []
    for ts, message in sorted(replies.items()):
        parent = _parent_of(message)
        if message.get("user") == me:
            waiting = [each for each in waiting if _parent_of(each) != parent]
        elif parent not in (None, ts):
            waiting.append(message)
    if not waiting:
        return [f"No reply in a thread waits for you from the last {_THREAD_DAYS} days."]
    count = f"{limit} of {len(waiting)}" if len(waiting) > limit else len(waiting)
    heading = f"In threads, {count} unanswered from the last {_THREAD_DAYS} days (read or not):"
    return [heading, *_entries(call, directory, waiting[-limit:])]


def _matches(reply: Json) -> tuple[list[Json], Json]:
    """A search's messages, and the part of its reply that counts them."""
    results = reply["messages"] if isinstance(reply.get("messages"), dict) else reply
    return records(results, "matches", "messages"), results


def _parent_of(message: Json) -> str | None:
    """A search names a reply's thread only in its link."""
    in_link = re.search(r"[?&]thread_ts=([\d.]+)", message.get("permalink") or "")
    return message.get("thread_ts") or (in_link[1] if in_link else None)


def _entries(call: Call, directory: Directory, messages: Sequence[Json]) -> list[str]:
    zone = call.settings.timezone
    users = [message["user"] for message in messages if message.get("user")]
    for message in messages:
        users += mentioned_in(whole_text(message))
    people = directory.people(users)
    lines = []
    for message in messages:
        person = people.get(message.get("user", ""))
        author = person and (person.about or person.name)
        channel, parent = message.get("channel"), _parent_of(message)
        facts = (
            times.spell(datetime.fromtimestamp(float(message["ts"]), UTC), zone),
            str(directory.channel_in(channel)) if isinstance(channel, dict) else "",
            author or message.get("username") or message.get("user") or "an app",
            f"ts {message['ts']}",
            f"in thread {parent}" if parent and parent != message["ts"] else "",
            f"{message['reply_count']} replies" if message.get("reply_count") else "",
            ", ".join(f"file {each.get('name')}" for each in message.get("files") or ()),
        )
        text = directory.readable(whole_text(message))
        lines.append(
            f"- {one_line(' | '.join(filter(None, facts)))}\n  " + text.replace("\n", "\n  ")
        )
    return lines
