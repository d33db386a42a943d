"""Changing a routine's row, within the caller's transaction."""

from typing import Any

from sqlalchemy import Connection, Row

from swarmdesk.store.schema import routines


def update(connection: Connection, routine: Row[Any], **values: object) -> None:
    connection.execute(routines.update().where(routines.c.id == routine.id).values(**values))


def leave_slot(connection: Connection, routine: Row[Any], **values: object) -> bool:
    """Move it on from the slot that it was read at. Of several workers that race, one succeeds."""
    unmoved = (routines.c.status == "active", routines.c.due == routine.due)
    change = routines.update().where(routines.c.id == routine.id, *unmoved)
    return connection.execute(change.values(ticket=None, **values)).rowcount > 0
