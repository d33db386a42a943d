"""Between Slack's ids and the names that people use."""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from swarmdesk.apps.accounts import NotConnectedError, each_at_once
from swarmdesk.apps.composio.client import App, Json, next_token, records
from swarmdesk.apps.outcomes import before_sending
from swarmdesk.core.effects import Spellings
from swarmdesk.core.errors import ToolError
from swarmdesk.core.text import folded, one_line

if TYPE_CHECKING:
    from swarmdesk.store.notes import Notes

# Slack's own names are in lower case, so `General` and `Design` are never taken for ids.
CHANNEL_ID = re.compile(r"[CDG][A-Z0-9]{2,}")
_USER_ID = re.compile(r"[UW](?=.*\d)[A-Z0-9]{2,}")
_ENTITY = re.compile(r"<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>")


@dataclass(frozen=True)
class Place:
    """A channel, or a person to write to."""

    id: str
    name: str = ""
    """`#channel` or `@handle`, where it is known."""
    about: str = ""
    """A person's full name."""

    @property
    def is_person(self) -> bool:
        return _USER_ID.fullmatch(self.id) is not None

    @property
    def has_id(self) -> bool:
        """False for a channel that could not be looked up, whose name stands in for its id."""
        return self.is_person or CHANNEL_ID.fullmatch(self.id) is not None

    @property
    def spellings(self) -> Spellings:
        return tuple(dict.fromkeys(filter(None, (self.name, self.name[1:], self.id))))

    def __str__(self) -> str:
        if self.name.lstrip("#") in ("", self.id):
            return self.name or self.id
        return f"{self.name} ({', '.join(filter(None, (self.about, self.id)))})"


class Directory:
    """Names are remembered for the thread, so that an id from an earlier result needs no look-up."""

    def __init__(self, app: App, notes: "Notes") -> None:
        self.app = app
        self._notes = notes
        self._kind = f"slack names {app.id}"

    @cached_property
    def _known(self) -> dict[str, list[str]]:
        return self._notes.all(self._kind)

    def recall(self, slack_id: str) -> Place:
        return Place(slack_id, *self._known.get(slack_id, ()))

    def recall_channel(self, name: str) -> Place:
        """No two channels share a name, and Slack takes one in place of an id."""
        shown = f"#{name.lower()}"
        ids = (slack_id for slack_id, (known, _) in self._known.items() if known == shown)
        return Place(next(ids, name.lower()), shown)

    def channel(self, given: str) -> Place:
        """The channel that Slack takes a name or an id to mean."""
        if Place(given).has_id:
            return self.recall(given)
        if (place := self.recall_channel(given)).has_id:
            return place
        try:
            channels = self._channels_like(given)
        except ToolError:
            return place
        return next((self.remember(each) for each in channels if each.name == place.name), place)

    def remember(self, place: Place) -> Place:
        if place.name and place.has_id and self._known.get(place.id) != [place.name, place.about]:
            self._known[place.id] = [place.name, place.about]
            self._notes.set(self._kind, place.id, self._known[place.id])
        return place

    def resolve(self, given: str) -> Place:
        """The one channel or person that is meant. Anything less sure is an error with the choices."""
        given = given.strip()
        if CHANNEL_ID.fullmatch(given):
            return self.recall(given)
        if _USER_ID.fullmatch(given):
            return self.people([given])[given]
        if not (name := given.lstrip("#@")):
            raise ToolError("Name a channel, such as #general, or a person, such as @ana.")
        channels, users = self._candidates(given, name)
        wanted = folded(name)
        exact = [each for each in channels if folded(each.name[1:]) == wanted]
        exact += [person_in(user) for user in users if wanted in _names_of(user)]
        if len(exact) == 1:
            return self.remember(exact[0])
        if choices := exact or [*channels, *map(person_in, users)]:
            problem = "is ambiguous" if exact else "is nobody's exact name"
            listed = "; ".join(map(str, choices[:15]))
            raise ToolError(
                f"{given!r} {problem}. Ask the user, then give an id. Choices: {listed}."
            )
        raise ToolError(f"Slack has no channel or person named {given!r}. Ask the user.")

    def conversation(self, place: Place) -> str:
        """The id to read from or post to. A direct conversation is opened if there is none."""
        if not place.is_person:
            return place.id
        with before_sending():
            opened = self.app.write("SLACK_OPEN_DM", users=place.id).get("channel") or {}
        if not opened.get("id"):
            raise ToolError(f"Slack opened no conversation with {place}. Try again later.")
        return self.remember(Place(opened["id"], place.name, place.about)).id

    def channel_in(self, data: Json) -> Place:
        user = data.get("user") or (data.get("name") if data.get("is_im") else None)
        if user:
            person = self.people([user])[user]
            return self.remember(Place(data["id"], person.name, person.about))
        name = f"#{one_line(data['name'], 100)}" if data.get("name") else ""
        return self.remember(Place(data["id"], name))

    def named(self, place: Place) -> Place:
        """The place with its name, if Slack will say it."""
        if place.name:
            return place
        reply = self.app.glance("SLACK_RETRIEVE_CONVERSATION_INFORMATION", channel=place.id) or {}
        return self.channel_in({**(reply.get("channel") or {}), "id": place.id})

    def find_users(self, name: str) -> list[Json]:
        how = "email" if "@" in name else "search_query"
        reply = self.app.read("SLACK_FIND_USERS", **{how: name})
        users = [reply["user"]] if reply.get("user") else records(reply, "members", "users")
        return [user for user in users if not user.get("deleted")]

    def people(self, ids: Iterable[str]) -> dict[str, Place]:
        def fetch(user: str) -> Json | None:
            return self.app.glance("SLACK_RETRIEVE_DETAILED_USER_INFORMATION", user=user)

        wanted = set(ids)
        for reply in each_at_once(fetch, wanted - self._known.keys()):
            if reply and reply.get("user"):
                self.remember(person_in(reply["user"]))
        return {user: self.recall(user) for user in wanted}

    def readable(self, text: str) -> str:
        """A message with names in place of Slack's markup."""

        def spelt(entity: re.Match[str]) -> str:
            sign, target, label = entity.groups()
            if not sign:
                return f"{label} ({target})" if label and label != target else target
            known = self.recall(target).name
            return known or f"{'#' if sign == '#' else '@'}{(label or target).lstrip('@')}"

        return html.unescape(_ENTITY.sub(spelt, text))

    def _channels_like(self, name: str) -> list[Place]:
        def is_named(place: Place) -> bool:
            return folded(place.name[1:]) == folded(name)

        reply = self.app.read("SLACK_FIND_CHANNELS", query=name, limit=200)
        found = _channels_in(reply)
        if any(map(is_named, found)) or not next_token(reply):
            return found
        # The search says that there are more, but only the list takes a cursor.
        kinds = "public_channel,private_channel"
        pages = self.app.pages(
            "SLACK_LIST_ALL_CHANNELS", "cursor", types=kinds, exclude_archived=True, limit=200
        )
        for page in pages:
            for place in _channels_in(page):
                if is_named(place):
                    return [place]
        return found

    def _candidates(self, given: str, name: str) -> tuple[list[Place], list[Json]]:
        if "@" in given:
            return [], self.find_users(name)
        try:
            channels = self._channels_like(name)
        except NotConnectedError:
            raise
        except ToolError:
            if " " in name:  # No channel's name has a space.
                return [], self.find_users(name)
            channels = [self.recall_channel(name)]
        if given.startswith("#"):
            return channels, []
        try:
            return channels, self.find_users(name)
        except ToolError:
            if not channels:
                raise
            return channels, []


def person_in(user: Json) -> Place:
    """The person that a user object of Slack's describes."""
    full_name = user.get("real_name") or (user.get("profile") or {}).get("real_name") or ""
    return Place(
        user["id"], f"@{one_line(user.get('name') or user['id'], 80)}", one_line(full_name, 80)
    )


def mentioned_in(text: str) -> list[str]:
    """The ids of the people that a text mentions."""
    return [target for sign, target, _ in _ENTITY.findall(text) if sign == "@"]


def _channels_in(reply: Json) -> list[Place]:
    return [Place(each["id"], f"#{each['name']}") for each in records(reply, "channels")]


def _names_of(user: Json) -> set[str]:
    profile = user.get("profile") or {}
    full_name = folded(person_in(user).about)
    others = (
        user.get("name"),
        profile.get("display_name"),
        profile.get("email"),
        user.get("email"),
    )
    return {full_name, *full_name.split()[:1], *(folded(each) for each in others if each)}
