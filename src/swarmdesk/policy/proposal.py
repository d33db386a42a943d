"""A call as the policy sees it: the tool's own account of it, completed from its arguments."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any
from urllib.parse import urlsplit

from swarmdesk.apps.aliases import argument_names, is_message, names_of
from swarmdesk.core.addresses import is_recipient_field, recipients_in
from swarmdesk.core.effects import Effect, Intent, Origin, Preview, Spellings
from swarmdesk.core.results import to_json
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import one_line
from swarmdesk.tools.spec import Arguments
from swarmdesk.workspace import paths

_URL_FIELD = re.compile(r"(^|_)(urls?|uris?|links?|href|endpoint)$", re.IGNORECASE)
_PATH_FIELD = re.compile(r"(^|_)(paths?|files?|filename|directory|folder)$", re.IGNORECASE)
_WEB_SEARCH = re.compile(r"web_?search|search_?web|serpapi|tavily|duckduckgo", re.IGNORECASE)
_BARE_URL = re.compile(r"\s*https?://", re.IGNORECASE)
_MESSAGE_FIELDS = {"subject", *argument_names("body"), *argument_names("text")}


@dataclass(frozen=True)
class Proposal:
    """A validated call with its intent, before any verdict."""

    name: str
    arguments: Arguments
    effect: Effect
    intent: Intent
    settings: Settings
    agent: str = ""
    """The folder name of the agent that makes the call."""
    origin: Origin | None = None
    """Where the tool's results come from."""
    revised: Mapping[str, Any] = field(default_factory=dict)
    """The values of the intent's form that the user has set."""
    is_undeclared: bool = False
    """It counts as a send only because its tool declares no effect."""

    @cached_property
    def recipients(self) -> Mapping[str, Sequence[Spellings]]:
        given = self.intent.recipients
        found = recipients_in(self.arguments) if given is None else given
        return {name: people for name, people in found.items() if people}

    @cached_property
    def destinations(self) -> list[str]:
        everyone = chain.from_iterable(self.recipients.values())
        return sorted({name.casefold().lstrip("#") for name in chain.from_iterable(everyone)})

    @property
    def app(self) -> str:
        return self.intent.app or self.name

    @cached_property
    def urls(self) -> Sequence[str]:
        if self.intent.urls is not None:
            return self.intent.urls
        # An edit's other arguments are what it stores, such as a draft that holds only a link.
        anywhere = self.effect != "edit"
        urls = []
        for name, text in _texts("", self.arguments):
            if (anywhere and _BARE_URL.match(text)) or (_URL_FIELD.search(name) and text.strip()):
                urls.append(text.strip())
        return urls

    @cached_property
    def search_words(self) -> str:
        """What a search of the web would hand to its provider. Empty for any other call."""
        is_search = (self.origin == "web" and not self.intent.urls) or _WEB_SEARCH.search(self.name)
        return " ".join(text for _, text in _texts("", self.arguments)) if is_search else ""

    @cached_property
    def named_paths(self) -> list[str]:
        return [text for name, text in _texts("", self.arguments) if _PATH_FIELD.search(name)]

    def values(self, argument: str) -> Sequence[Spellings]:
        """The elements that a rule's pattern for `argument` is matched against."""
        if argument in self.recipients:
            return self.recipients[argument]
        if argument in self.intent.facts:
            return self.intent.facts[argument]
        if argument == "agent" and argument not in self.arguments:
            return [(self.agent,)]
        if argument == "host" and argument not in self.arguments:
            return [(host_of(url),) for url in self.urls]
        value = self.arguments.get(argument)
        if value is None or is_recipient_field(argument):
            return []
        elements = value if isinstance(value, list) else [value]
        return [self._spellings(argument, element) for element in elements]

    @cached_property
    def preview(self) -> Preview:
        shown = {
            name: v if isinstance(v, str) else to_json(v) for name, v in self.arguments.items()
        }
        return self.intent.preview or Preview(title=self.name, fields=shown)

    @cached_property
    def summary(self) -> str:
        """A few words for the list of actions."""
        people = [person[0] for person in chain.from_iterable(self.recipients.values())]
        files = [paths.display(self.settings, path) for path in self.intent.writes]
        first = [text for _, text in _texts("", self.arguments)][:2]
        shown = self.intent.preview.fields if self.intent.preview else {}
        subject = shown.get("Subject") or shown.get("Title") or self.arguments.get("subject")
        about = f": {subject}" if people and subject and isinstance(subject, str) else ""
        what = one_line(self.settings.masker.text(", ".join(people or files or first) + about), 100)
        # Or a mail that was only scheduled would read as sent.
        return f"{what}, set for {shown['Goes at']}" if "Goes at" in shown else what

    @cached_property
    def sameness(self) -> str:
        """Equal for two sends of the same thing to the same people, whichever tool makes them."""
        content = self.intent.content
        if content is None and is_message(self.name):
            texts = [self.arguments.get(name) for name in _MESSAGE_FIELDS]
            content = message_content(*(text for text in texts if isinstance(text, str))) or None
        if content is not None:
            return _digest(content)
        given = {
            name: value for name, value in self.arguments.items() if value not in (None, [], "")
        }
        return _digest([sorted(names_of(self.name)), given])

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever anything that the user was shown changes."""
        intent = self.intent
        places = [list(map(str, intent.reads)), list(map(str, intent.writes))]
        shown = [self.name, self.arguments, asdict(self.preview), self.recipients]
        return _digest([shown, places, intent.pinned, intent.sandboxed])

    def _spellings(self, argument: str, element: object) -> Spellings:
        if not isinstance(element, str):
            return (to_json(element),)
        if _PATH_FIELD.search(argument) and element.strip() and "\0" not in element:
            if self.intent.reads or self.intent.writes or ".." in element:
                path = paths.resolve(self.settings, element)
                return (paths.display(self.settings, path), str(path))
        return (element,)


def message_content(*texts: str) -> str:
    """A message's texts, the same in any order and spacing."""
    return "\n".join(sorted(" ".join(text.split()) for text in texts if text.strip()))


def host_of(url: str) -> str:
    """The host, or "" where clients might disagree about it."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
    except ValueError:
        return ""
    return "" if "@" in parts.netloc or "\\" in parts.netloc else parts.hostname or ""


def _texts(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from _texts(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(name, item)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
