"""A routine's run knows that it is one, and may have nothing to say."""

from swarmdesk.routines.registry import Routines

from tests.routines.support import HOURLY, kinds, tick
from tests.support import execute, send


def test_a_run_sees_the_last_result_and_may_notify_no_one(desk, model, composio):
    routines = Routines(desk)
    routines.add("watch", "Watch the price.", cron=HOURLY)
    model.queue(execute("GMAIL_FETCH_EMAILS"), "It is 40.", "**Nothing to report.**", "It is 41.")
    tick(desk, 3)
    first, *_, last = (each.user_messages[0] for each in model.requests)
    assert "routine 'watch'" in first and "last result" not in first
    assert "It is 40." in last.partition("<outside_data")[2]
    assert [each.text for each in routines.notifications.unseen()] == ["It is 40.", "It is 41."]


def test_a_run_that_sent_something_is_always_told(desk, model, composio):
    routines = Routines(desk)
    routines.add("watch", "Watch the price.", cron=HOURLY, mode="full")
    model.queue(send(), "Nothing to report")
    tick(desk)
    assert kinds(routines) == ["result"]
