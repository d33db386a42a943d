"""An invitation whose rule would take hours to work out is given up."""

from datetime import UTC, datetime

import pytest

from swarmdesk.apps.scheduling.providers import ical, ical_expansion

from tests.apps.providers import ics

SIXTY = ",".join(map(str, range(60)))


def test_a_rule_that_names_every_second_is_given_up(monkeypatch):
    monkeypatch.setattr(ical_expansion, "EXPANDING_SECONDS", 2)
    rule = f"RRULE:FREQ=HOURLY;BYMINUTE={SIXTY};BYSECOND={SIXTY}"
    file = ical.EventFile(ics(f"UID:1\nDTSTART:19700101T000000Z\n{rule}"), UTC)
    day = datetime(2031, 3, 4, tzinfo=UTC)
    with pytest.raises(ValueError, match="cannot be worked out"):
        list(file.between((day, day)))
