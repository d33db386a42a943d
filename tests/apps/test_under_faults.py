"""The fault test on real mail and calendar servers, and on mail for later."""

import os
import random
import threading
import time
from collections import Counter

import pytest

from swarmdesk import Desk
from swarmdesk.routines.deliveries import deliver
from swarmdesk.store import schema

from tests.apps.support import NOTE
from tests.faults.episode import fork, run_episodes
from tests.routines.support import change, rows

pytestmark = pytest.mark.slow
MAILS = 12


def test_no_promise_breaks_over_smtp_and_caldav(tmp_path, dovecot, radicale, smtp):
    tally = run_episodes(tmp_path, seed=1, faults=25, at_once=1, servers=(dovecot, radicale))
    assert tally.violations == [] and tally.sends > 0
    assert any(kind.startswith(("smtp", "caldav")) for kind in tally.faults)


def send_what_is_due(environment):
    os.environ.update(environment)
    with Desk() as desk:
        for entry in desk.store.outbox.waiting("scheduled_mail"):
            deliver(desk, entry.id)


def test_a_mail_for_later_goes_once_whenever_its_sender_is_killed(imap, desk, use):
    chance, everyone = random.Random(1), [f"p{number}@example.com" for number in range(MAILS)]
    for address in everyone:
        use("SendEmail", **{**NOTE, "to": [address]}, send_at="in 20 minutes")
    kills, went = 0, threading.Event()

    def on_mail(_envelope):
        went.set()
        time.sleep(0.05)

    imap.smtp.on_mail = on_mail
    for _ in range(10 * MAILS):
        if not desk.store.outbox.waiting("scheduled_mail"):
            break
        change(desk, schema.outbox, due=time.time())
        went.clear()
        sender = fork(send_what_is_due, dict(os.environ))
        while sender.is_alive() and not went.wait(0.01):
            pass
        # From just before the server's answer to the middle of the next mail.
        sender.join(chance.choice([0, chance.uniform(0, 0.5)]))
        kills += sender.is_alive()
        sender.kill()
        sender.join()
    got = Counter(each.to[0] for each in imap.sent())
    in_doubt = " ".join(
        row.text for row in rows(desk, schema.notifications) if row.kind == "unknown"
    )
    assert kills > 2 and not desk.store.outbox.waiting("scheduled_mail")
    assert all(got[each] == 1 or (not got[each] and each in in_doubt) for each in everyone), got
