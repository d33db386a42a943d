"""The log of actions across all threads."""

from sqlalchemy import select

from swarmdesk.store.records import CallRecord, from_row
from swarmdesk.store.schema import calls
from swarmdesk.store.store import Store


def latest_actions(store: Store, limit: int) -> list[tuple[str, CallRecord]]:
    """Each call that was not a read, after its thread: newest first, and without its result."""
    light = (column for column in calls.c if column.name not in ("whole", "content", "images"))
    query = select(*light).where(calls.c.effect != "read").order_by(calls.c.id.desc()).limit(limit)
    with store.database.read() as connection:
        return [(row.thread, from_row(CallRecord, row)) for row in connection.execute(query)]
