import pytest

from swarmdesk.tools import mcp_client

from tests.tools.support import SmallAgency


@pytest.fixture
def small(tmp_path, workspace, monkeypatch):
    monkeypatch.setenv("SWARMDESK_SEARCH_MODEL", "off")
    agency = SmallAgency(tmp_path / "small")
    yield agency
    agency.desk.close()
    mcp_client.keep_only(())
