"""Whether a call runs, asks or is refused. This file is the table in docs/safety.md."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from swarmdesk.apps.aliases import names_of
from swarmdesk.call import CHOSEN_MODE, KNOWN_URLS, MARKS
from swarmdesk.core.config_files import read_toml
from swarmdesk.core.effects import Effect, Intent, Mode, strictest
from swarmdesk.core.principal import USER, Principal
from swarmdesk.core.settings import Settings
from swarmdesk.core.text import url_key
from swarmdesk.policy.proposal import Proposal
from swarmdesk.policy.rights import read_rights
from swarmdesk.policy.rules import Rule, narrowest_rule, parse_rule, refuse_unknown_arguments
from swarmdesk.store import restored
from swarmdesk.store.journal import Journal
from swarmdesk.store.records import CallRecord
from swarmdesk.tools.spec import ToolSpec
from swarmdesk.workspace import paths
from swarmdesk.workspace.memories import Memories

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Concern:
    """One reason to ask."""

    text: str
    liftable_by_rule: bool = False
    key: str | None = None
    """Set where nothing lifts it, so that only an approval that named it counts."""


@dataclass(frozen=True)
class Verdict:
    """A refusal, or reasons to ask. With neither, the call runs."""

    refusal: str | None = None
    concerns: Sequence[Concern] = ()
    authority: str = ""
    """Why it may run, if it may."""

    @property
    def reason(self) -> str:
        return " ".join(concern.text for concern in self.concerns)

    @property
    def keys(self) -> list[str]:
        return [concern.key for concern in self.concerns if concern.key]


class Policy:
    """The mode and rules of one run, and who asked for it."""

    def __init__(
        self,
        settings: Settings,
        mode: Mode,
        allow: Sequence[str] = (),
        deny: Sequence[str] = (),
        principal: Principal = USER,
    ) -> None:
        self.mode = mode
        self.principal = principal
        self.run_allow_rules, self.run_deny_rules = allow, deny
        self.corrected: list[Rule] = []
        """Deny rules as they were probably meant, where an app has no action of their name."""
        self._adopt(settings)

    def reload(self) -> None:
        """Take up the rules that were saved while the run waited."""
        self._adopt(replace(self._settings, toml=read_toml(self._settings.toml_file)))

    def effect_of(self, name: str, declared: Effect | None) -> Effect | None:
        return self._effects.get(name, declared)

    def forbids(self, name: str, agent: str) -> bool:
        """Whether a deny rule rules out every call that the agent makes of this tool."""
        bare_call = Proposal(name, {}, "read", Intent(), self._settings, agent)
        return any(rule.denies(bare_call) for rule in self._deny)

    def further_deny_rules(self, agent: str) -> list[str]:
        """The run's and the agent's, beside those at the top of the settings."""
        return [*self.run_deny_rules, *(rule.text for rule in self._deny if rule.agent == agent)]

    def check_deny_rules_for(self, tool: ToolSpec) -> None:
        """An app's action is first seen here. It does not run under a rule that cannot match it."""
        for rule in self._deny:
            if rule.tool == tool.name and names_of(tool.name) == {tool.name}:
                refuse_unknown_arguments(rule, [tool])

    def refusal_of(self, call: Proposal, url: str) -> str | None:
        """What would have refused the call, had it named this URL."""
        intent = replace(call.intent, urls=[url])
        return self._refusal(replace(call, arguments={**call.arguments, "url": url}, intent=intent))

    def limits_by_account(self, call: Proposal) -> bool:
        """Whether a deny rule could refuse the call for the account that it turns out to use."""
        rules = (*self._deny, *self.corrected)
        return any("account" in rule.patterns and rule.names(call.name) for rule in rules)

    def refusal_for_account(self, call: Proposal, names: tuple[str, ...]) -> str | None:
        """What would have refused the call, had it named this account."""
        facts = {**call.intent.facts, "account": [names]}
        return self._refusal(replace(call, intent=replace(call.intent, facts=facts)))

    def judge(
        self, call: Proposal, call_id: str, journal: Journal, *, typed: bool = False
    ) -> Verdict:
        """`typed` is a call that the user wrote, and so has consented to already."""
        if refusal := self._refusal(call):
            return Verdict(refusal=refusal)
        if typed and self.principal.is_person:
            return Verdict(authority="typed by the user")
        marks = journal.notes.all(MARKS)
        if (choice := marks.get(CHOSEN_MODE)) and choice["run"] == journal.run:
            self.mode = strictest(self.mode, choice["mode"])
        if call.effect != "read" and (self.mode == "plan" or marks.get("planning")):
            return Verdict(
                refusal="Only reading is allowed in plan mode. Describe the plan instead."
            )
        rules = [rule for rule in self._allow if rule.allows(call)]
        concerns = list(_unliftable(call, call_id, journal, self.mode))
        if self.mode != "full":
            concerns += self._by_effect(call, rules, bool(marks.get("outside")))
            concerns += self._by_place(call)
            if marks.get("private") and call.effect in ("read", "edit"):
                concerns += _by_url(call, rules, journal)
                concerns += _by_query(call, journal)
        by_rule = rules and self.mode != "full"
        authority = f"rule {rules[0].text}" if by_rule else f"{self.mode} mode"
        return Verdict(concerns=concerns, authority=authority)

    def rule_to_offer(self, call: Proposal, verdict: Verdict) -> str | None:
        liftable = all(concern.liftable_by_rule for concern in verdict.concerns)
        return narrowest_rule(call) if liftable else None

    def _adopt(self, settings: Settings) -> None:
        allow, deny = self.run_allow_rules, self.run_deny_rules
        self._allow = [parse_rule(text) for text in (*allow, *settings.strings("allow"))]
        self._deny = [parse_rule(text) for text in (*deny, *settings.strings("deny"))]
        for rights in read_rights(settings).values():
            self._allow += rights.allow
            self._deny += rights.deny
        self._settings = settings
        self._effects = settings.effects
        if settings.practice:
            saved = replace(settings, toml=read_toml(settings.choices_file))
            self._allow += [parse_rule(text) for text in saved.strings("allow")]
            self._effects = settings.effects | saved.effects

    def _refusal(self, call: Proposal) -> str | None:
        settings = self._settings
        for rule in (*self._deny, *self.corrected):
            if rule.denies(call):
                return f"The user's rule denies this: {rule.text}. Do not try another way."
        named = [text for text in call.named_paths if text.strip() and "\0" not in text]
        absolute = [paths.resolve(settings, text) for text in named if text.startswith(("/", "~"))]
        for path in (*call.intent.reads, *call.intent.writes, *absolute):
            if paths.is_forbidden(settings, path):
                return f"{path} holds Swarmdesk's keys or records, which no tool may touch."
        if call.intent.writes or call.effect == "run" or (named and call.effect != "read"):
            mask = settings.masker.mask_in(str(call.arguments))
            if mask and not call.intent.restores_secrets:
                return (
                    f"{mask} stands for a secret that you cannot see, and writing it would destroy "
                    "the real value. Edit only the other parts of the file."
                )
        return None

    def _by_effect(self, call: Proposal, rules: list[Rule], outside: bool) -> Iterator[Concern]:
        if call.intent.ask:
            yield Concern(call.intent.ask)
        if call.effect == "run" and not rules:
            if not call.intent.sandboxed:
                yield Concern("It runs code without a sandbox.", liftable_by_rule=True)
            elif self.mode != "auto":
                yield Concern("It runs code, in the sandbox.", liftable_by_rule=True)
        elif call.effect == "send" and not rules:
            yield Concern(
                "It may reach other people, or be impossible to undo.", liftable_by_rule=True
            )
        elif call.effect == "send" and outside and not any(rule.is_narrow(call) for rule in rules):
            yield Concern(
                "This thread has read outside content, and no rule limits where this may go.",
                liftable_by_rule=bool(call.arguments),
            )

    def _by_place(self, call: Proposal) -> Iterator[Concern]:
        for path in dict.fromkeys((*call.intent.reads, *call.intent.writes)):
            if not paths.is_inside(self._settings, path):
                yield Concern(f"{path} is outside the workspace.")
            elif path in call.intent.writes and paths.runs_by_itself(self._settings, path):
                yield Concern(f"{path} is code or a setting that later takes effect by itself.")


def _by_url(call: Proposal, rules: list[Rule], journal: Journal) -> Iterator[Concern]:
    for url in call.urls:
        supplied = journal.notes.get(KNOWN_URLS, url_key(url))
        if not supplied and not any(rule.names_host(url) for rule in rules):
            yield Concern(
                f"The model made up the address {url} after reading your private data, "
                "so it could carry some of it out.",
                liftable_by_rule=True,
            )


def _by_query(call: Proposal, journal: Journal) -> Iterator[Concern]:
    if not call.search_words:
        return
    from swarmdesk.policy import private_words  # Its patterns are slow to compile.

    store = journal.store
    private, public = [Memories(call.settings, store).index() or ""], list[str]()
    for earlier in store.calls(journal.thread):
        if earlier.content and earlier.origin:
            (public if earlier.origin == "web" else private).append(earlier.content)
    for run in store.runs(journal.thread):
        if (own_words := run.options.get("own_words")) is not None:
            public.append(own_words)
            private.append(run.text)
        elif Principal(**run.options.get("principal", {})).wrote_the_message:
            public.append(run.text)
    if kind := private_words.carried(call.search_words, private, public):
        yield Concern(f"The search would carry {kind} from your private data to its provider.")


def _unliftable(call: Proposal, call_id: str, journal: Journal, mode: Mode) -> Iterator[Concern]:
    if call.intent.insist:
        yield Concern(call.intent.insist, key="insist")
    if call.effect in ("send", "run") and (at := restored.backed_up_at(journal.store, journal.run)):
        yield Concern(restored.warning(at, call.settings.timezone), key=restored.RESTORED)
    if call.effect != "send":
        return
    for other in journal.calls.values():
        # One still in flight counts too, or two equal sends in one step would both go.
        sent = other.call_id != call_id and other.status in ("done", "started")
        if sent and other.fingerprint == call.sameness and _same_destination(call, other):
            yield Concern("It repeats a send of this run.", key=f"repeat:{other.call_id}")
    yield from repeat_of_the_day(call, journal, mode)
    for other in journal.store.unknown_actions(journal.thread):
        if _same_destination(call, other):
            yield Concern(
                f"The outcome of an earlier {other.name} ({other.summary}) is unknown: it may have "
                "gone through. Check before you send again.",
                key=f"unknown:{other.call_id}",
            )


def repeat_of_the_day(call: Proposal, journal: Journal, mode: Mode) -> Iterator[Concern]:
    """The concern, if another run of any thread has made an equal send within a day."""
    if mode == "full" and call.is_undeclared and not (call.origin or call.destinations):
        return  # Most such tools look something up, and would stop a script at its second run.
    found = journal.store.equal_sends(call.sameness, time.time() - _DAY_SECONDS, journal.run)
    if earlier := [(thread, other) for thread, other in found if _same_destination(call, other)]:
        thread, first = earlier[0]
        when = datetime.fromtimestamp(first.created, call.settings.timezone)
        went = "went" if first.status == "done" else "may have gone"
        where = f"thread {thread}" if thread else "a thread that was deleted"
        yield Concern(
            f"The same already {went} on {when:%a} {when.day} {when:%b at %H:%M}, in {where}.",
            key=f"repeat:{earlier[-1][1].call_id}",
        )


def _same_destination(call: Proposal, other: CallRecord) -> bool:
    if call.destinations and other.destinations:
        return not set(call.destinations).isdisjoint(other.destinations)
    return call.app == other.app
