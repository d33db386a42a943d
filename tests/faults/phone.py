"""A chat service that fails, and the part of an errand that is done from it."""

import time

from swarmdesk.testing.server import HangUp

from tests.interfaces.channels.slack import SlackService
from tests.interfaces.channels.telegram import TelegramService

SECONDS = 150
FAULTS = ("drop", "break after", "kill before", "kill after", "repeat")
ENDINGS = ("Finished.", "did not finish", "cannot go on")


class Faulty:
    def __init__(self, world):
        self.world, self.delivered = world, []
        super().__init__()
        self.burst = world.random.choice([1, 30])

    def handle(self, request):
        fault = self.world.draw("chat", FAULTS, 0.1) if self.delivered else None
        if fault == "repeat":
            self.deliver_again(self.world.random.choice(self.delivered))
        elif fault == "drop":
            self.drop()
            raise HangUp
        elif fault == "kill before":
            self.world.interrupt("kill")
            raise HangUp
        reply = super().handle(request)
        if fault == "kill after":
            self.world.interrupt("kill")
        elif fault == "break after":
            raise HangUp
        return reply


class FaultyTelegram(Faulty, TelegramService):
    pass


class FaultySlack(Faulty, SlackService):
    pass


def converse(phone, text, desk, keep_running, consents):
    """Write, press each card's button twice, and wait for an ending. Yields each broken promise."""
    deadline, decided, pressed = time.monotonic() + SECONDS, {}, {}
    while not any(phone.saying(words) for words in ENDINGS):
        if time.monotonic() > deadline:
            states = [(each.status, round(time.time() - each.updated)) for each in desk.threads()]
            heard = [message.text[:40] for message in phone.messages]
            yield f"the phone was never told the end: {heard}; status and idle seconds: {states}"
            return
        keep_running()
        if phone.has_listener and not phone.delivered:
            phone.delivered.append(phone.write(text))
        for approval in desk.approvals():
            cards = [card for card in phone.saying(approval.id) if card.buttons]
            # Slack tells whoever presses while nothing listens to try again.
            if cards and time.monotonic() > pressed.get(approval.id, 0) + 5:
                if approval.id not in decided:
                    decided[approval.id] = "Approve" if consents(approval) else "Deny"
                pressed[approval.id] = time.monotonic()
                for _ in range(2):
                    phone.delivered.append(phone.press(cards[-1], decided[approval.id]))
        time.sleep(0.1)
    runs = [run for thread in desk.threads() for run in desk.history.runs(thread.id)]
    if len(runs) != 1:
        yield f"one message started {len(runs)} runs"
