"""The web app when the server's replies come late, or out of order."""

import pytest
from playwright.sync_api import expect

from tests.support import execute, wait_until
from tests.web.browsing import MAIL, SEND, go, press

pytestmark = pytest.mark.slow


class Delay:
    """The server gets the next request to a path at once, and the page its reply on `release`."""

    def __init__(self, page, path):
        self._page = page
        self._held = None
        page.route(f"**/api{path}", self._hold, times=1)

    def _hold(self, route):
        self._held = route, route.fetch()

    def wait(self):
        # Playwright runs a route's handler only during a call to it.
        wait_until(lambda: self._page.title() and self._held)

    def release(self):
        route, reply = self._held
        route.fulfill(response=reply)


def test_a_late_list_does_not_bring_back_a_decided_approval(app, model, web):
    model.queue(execute(SEND, **MAIL), "Sent.")
    web.say("Mail Ana")
    go(app, "Inbox")
    expect(app.locator(".approval")).to_be_visible()
    poll = Delay(app, "/approvals")
    poll.wait()
    press(app, "Approve")
    expect(app.locator(".approval")).to_have_count(0)

    # With the next list held too, nothing can put right what the late one does.
    following = Delay(app, "/approvals")
    poll.release()
    following.wait()
    assert app.locator(".approval").count() == 0
    following.release()
