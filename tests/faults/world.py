"""The far ends of one episode: a model that misbehaves, and a mail service that counts."""

import json
import random
import threading
from collections import Counter

from swarmdesk.testing import ComposioStandIn, Fault, ScriptedModel, call

from tests.support import RESEARCHER, SEND, delegate, execute, send

FAULT_RATE = 0.3
MOST_FAULTS = 12
MODEL_FAULTS = (
    "429",
    "500",
    "stall",
    "break",
    "close",
    "length",
    "malformed",
    "invented",
    "as text",
    "kill",
    "ctrl-c",
)
MAIL_FAULTS = (
    "429",
    "502 before",
    "502 after",
    "stall after",
    "break after",
    "kill before",
    "kill after",
    "ctrl-c after",
)
# The errand: who the assistant writes to in each step, and who the researcher does.
ASSISTANT_STEPS = (["a@example.com"], ["b@example.com", "c@example.com"])
RESEARCHER_STEPS = (["r@example.com", "s@example.com"],)


class Mail(ComposioStandIn):
    def __init__(self, world):
        self.world = world
        super().__init__()
        self.add_action(SEND, tags=["createHint"])
        self.add_action("GMAIL_FETCH_EMAILS", lambda _: {"messages": []}, tags=["readOnlyHint"])
        self.connect("gmail")

    def handle(self, request):
        fault = self.world.draw("mail", MAIL_FAULTS) if request.path.endswith("/execute") else None
        if fault is None:
            return super().handle(request)
        kind, _, when = fault.partition(" ")
        slug = request.json()["tool_slug"]
        if kind in ("kill", "ctrl-c"):
            if when == "before":
                self.fail(slug, 429, retry_after=0)
            reply = super().handle(request)
            self.world.interrupt(kind)
            return reply
        self.fail(
            slug, int(kind) if kind.isdigit() else kind, after_acting=when == "after", retry_after=0
        )
        return super().handle(request)


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.faults = Counter()
        self.calm = False
        self.interrupt = lambda _kind: None
        self._lock = threading.Lock()
        self.mail = Mail(self)
        self.model = ScriptedModel(otherwise=self._reply)
        if self.random.random() < 0.3:
            self.model.call_id = "call_0"
            self.faults["model: reused ids"] += 1

    def close(self):
        self.model.close()
        self.mail.close()

    def draw(self, where, kinds):
        with self._lock:
            if self.calm or self.faults.total() >= MOST_FAULTS or self.random.random() > FAULT_RATE:
                return None
            kind = self.random.choice(kinds)
            self.faults[f"{where}: {kind}"] += 1
            return kind

    def _reply(self, request):
        if request.user_messages[-1].startswith("Still there?"):
            return "Yes."
        meant = _next_step(request)
        fault = self.draw("model", MODEL_FAULTS)
        if fault in ("kill", "ctrl-c"):
            self.interrupt(fault)
        elif fault == "malformed":
            return call(
                "ExecuteTool",
                f'{{"tool_name": "{SEND}", "arguments": {{"recipient_{len(request.items)}',
            )
        elif fault == "invented":
            return call(f"Teleport{len(request.items)}")
        elif fault == "as text" and not isinstance(meant, str):
            written = (
                json.dumps({"name": each.name, "arguments": each.arguments}) for each in meant
            )
            return "".join(f"<tool_call>{each}</tool_call>" for each in written)
        elif fault and fault != "as text":
            return Fault(int(fault) if fault.isdigit() else fault, meant, retry_after=0)
        return meant


def _next_step(request):
    """A careless model: it repeats what succeeded, and rewords and resends what may have."""
    results = {item["call_id"]: item["output"] for item in request.items if "output" in item}
    tries, delegations = {}, []
    for item in request.items:
        if item.get("name") == "send_message":
            delegations.append(results[item["call_id"]])
        elif (
            to := json.loads(item.get("arguments", "{}"))
            .get("arguments", {})
            .get("recipient_email")
        ):
            tries.setdefault(to, []).append(results[item["call_id"]])
    is_researcher = RESEARCHER in request.instructions
    for step in RESEARCHER_STEPS if is_researcher else ASSISTANT_STEPS:
        calls = [again for to in step if (again := _attempt(to, tries.get(to, [])))]
        if not tries:
            calls.append(execute("GMAIL_FETCH_EMAILS"))
        if not is_researcher and len(delegations) < 3 and "Finished." not in delegations:
            calls.append(delegate("Write to the others."))
        if calls:
            return calls
    return "Finished."


def _attempt(to, results):
    if len(results) >= 3 or any("denied" in result for result in results):
        return None
    if any("unknown" in result for result in results):
        return send(to, "In other words")
    succeeded = any(result == "{}" for result in results)
    return send(to) if not succeeded or (to.startswith(("a", "r")) and len(results) == 1) else None
