"""The time, spelt so that a model need not work anything out."""

from datetime import datetime

from swarmdesk.core.settings import Settings, zone_named


def now(settings: Settings, timezone: str | None = None) -> str:
    """Such as `Friday 2027-03-12T09:30:00+01:00 Europe/Paris`, by default in the user's zone."""
    zone = zone_named(timezone) if timezone else settings.timezone
    moment = datetime.now(zone)
    return f"{moment:%A} {moment.isoformat(timespec='seconds')} {zone.key}"
