import os

import pytest

from tests.store.postgres import Postgres, programs


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        assert not os.environ.get("CI"), "PostgreSQL is not installed."
        pytest.skip("PostgreSQL is not installed.")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def url(request, monkeypatch):
    """Runs a test on both databases. It is None on SQLite."""
    if request.param == "sqlite":
        return None
    address = request.getfixturevalue("postgres").new_url()
    monkeypatch.setenv("SWARMDESK_DATABASE_URL", address)
    return address
