import pytest

from tests.store.fixtures import postgres, url  # noqa: F401


@pytest.fixture
def store(url, desk):  # noqa: F811
    return desk.store
