import pytest

from tests.web.serving import Served


@pytest.fixture
def web(desk):
    with Served(desk) as served:
        yield served
