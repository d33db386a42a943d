"""Changing a routine's row, within the caller's transaction."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Row

from swarmdesk.store.schema import notifications, routines


def update(connection: Connection, routine: Row[Any], **values: object) -> None:
    """Set some of a routine's columns."""
    connection.execute(routines.update().where(routines.c.id == routine.id).values(**values))


def clear_notifications(
    connection: Connection, routine: Row[Any], which: ColumnElement[bool]
) -> None:
    """Take news that no longer holds off the user's list."""
    own = notifications.update().where(
        ~notifications.c.seen, notifications.c.routine == routine.name, which
    )
    connection.execute(own.values(seen=True))


def leave_slot(connection: Connection, routine: Row[Any], **values: object) -> bool:
    """Move it on from the slot that it was read at. Of several workers that race, one succeeds."""
    unmoved = (routines.c.status == "active", routines.c.due == routine.due)
    change = routines.update().where(routines.c.id == routine.id, *unmoved)
    return connection.execute(change.values(ticket=None, **values)).rowcount > 0
