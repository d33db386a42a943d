"""What happened while the user was away."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, exists, select

from swarmdesk.routines.options import Home
from swarmdesk.store.records import from_row
from swarmdesk.store.schema import approvals, notices

Kind = Literal["result", "waiting", "unknown", "failed", "paused", "limit"]
_LONGEST_TEXT = 8_000


@dataclass(frozen=True, kw_only=True)
class Notice:
    id: str
    kind: Kind
    title: str
    """One line, such as `brief is done`."""
    text: str
    """The answer, or the cause and the next step. It may quote outside content."""
    routine: str | None = None
    thread: str | None = None
    created: float = 0.0

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


class Notices:
    def __init__(self, home: Home) -> None:
        self._database = home.store.database

    def unseen(self) -> list[Notice]:
        """Oldest first. One about approvals goes by itself once they are decided."""
        pending = exists().where(
            approvals.c.thread == notices.c.thread, approvals.c.status == "pending"
        )
        query = select(notices).where(~notices.c.seen, (notices.c.kind != "waiting") | pending)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(notices.c.created))
            return [from_row(Notice, row) for row in rows]

    def mark_seen(self, ids: Iterable[str]) -> None:
        with self._database.write() as connection:
            for each in ids:
                connection.execute(notices.update().where(notices.c.id == each).values(seen=True))

    def post(self, connection: Connection, notice: Notice, *, push: bool = True) -> None:
        """Add a notice within a transaction. An id that was posted before is not told again."""
        text = notice.text
        if len(text) > _LONGEST_TEXT:
            text = f"{text[:_LONGEST_TEXT]}\n… The rest: swarmdesk follow {notice.thread}"
        row = vars(notice) | {"text": text, "created": time.time(), "seen": False, "to_push": push}
        connection.execute(self._database.upsert(notices).values(row).on_conflict_do_nothing())

    def take_for_push(self, notice_id: str) -> Notice | None:
        """The notice, to the first who asks, unless the user has seen it."""
        mine = notices.c.id == notice_id
        with self._database.write() as connection:
            take = notices.update().where(mine, notices.c.to_push).values(to_push=False)
            if not connection.execute(take).rowcount:
                return None
            row = connection.execute(select(notices).where(mine)).one()
        return None if row.seen else from_row(Notice, row)
