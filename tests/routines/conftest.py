import pytest

from swarmdesk.routines.service import Routines
from swarmdesk.testing import Office

from tests.routines.support import Webhook
from tests.store.fixtures import postgres, url  # noqa: F401


@pytest.fixture
def routines(desk):
    return Routines(desk)


@pytest.fixture
def office(monkeypatch):
    with Office() as opened:
        for name, value in opened.environment().items():
            monkeypatch.setenv(name, value)
        yield opened


@pytest.fixture
def webhook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("SWARMDESK_NOTIFY_WEBHOOK", f"{server.origin}/hook/s3cret-path")
        yield server
