"""What happened while the user was away."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

from sqlalchemy import Connection, exists, select

from swarmdesk.store.chats import offer_news
from swarmdesk.store.database import Database
from swarmdesk.store.outbox import Entry, Outbox
from swarmdesk.store.records import from_row
from swarmdesk.store.schema import notifications, requests

Kind = Literal["result", "waiting", "unknown", "failed", "paused", "limit", "reminder"]
NOTHING_TO_REPORT = "Nothing to report"
_LONGEST_TEXT = 8_000


def is_nothing_to_report(answer: str) -> bool:
    """Whether a routine's answer is the one that notifies no one."""
    return answer.strip(' \n.*_`"').replace("_", " ").casefold() == NOTHING_TO_REPORT.casefold()


@dataclass(frozen=True, kw_only=True)
class Notification:
    """One piece of news for the user. It stays until it is seen."""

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


class Notifications:
    """The stored notifications. One that is posted also goes out through the outbox."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def unseen(self) -> list[Notification]:
        """Oldest first. One about approvals goes by itself once they are decided."""
        pending = exists().where(
            requests.c.thread == notifications.c.thread, requests.c.status == "pending"
        )
        query = select(notifications).where(
            ~notifications.c.seen, (notifications.c.kind != "waiting") | pending
        )
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(notifications.c.created))
            return [from_row(Notification, row) for row in rows]

    def mark_seen(self, ids: Iterable[str]) -> None:
        with self._database.write() as connection:
            for each in ids:
                connection.execute(
                    notifications.update().where(notifications.c.id == each).values(seen=True)
                )

    def post(
        self, connection: Connection, notification: Notification, *, push: bool = True
    ) -> None:
        """Add a notification within a transaction. An id that was posted before is not told again."""
        text = notification.text
        if len(text) > _LONGEST_TEXT:
            text = f"{text[:_LONGEST_TEXT]}\n… The rest: swarmdesk follow {notification.thread}"
        row = vars(notification) | {"text": text, "created": time.time(), "seen": False}
        insert = self._database.upsert(notifications).values(row).on_conflict_do_nothing()
        if connection.execute(insert.returning(notifications.c.id)).first() and push:
            Outbox(self._database).put(connection, Entry(id=notification.id, kind="notification"))
            if (
                notification.kind != "waiting"
            ):  # A chat is shown the request itself, with its buttons.
                offer_news(
                    self._database,
                    connection,
                    replace(notification, text=text, created=time.time()).to_dict(),
                )

    def add(self, notification: Notification) -> None:
        """`post`, in a transaction of its own."""
        with self._database.write() as connection:
            self.post(connection, notification)

    def take_for_push(self, notification_id: str) -> Notification | None:
        """The notification, to the first who asks, unless the user has seen it."""
        with self._database.write() as connection:
            if not Outbox(self._database).take(connection, notification_id):
                return None
            row = connection.execute(
                select(notifications).where(notifications.c.id == notification_id)
            ).first()
        return from_row(Notification, row) if row and not row.seen else None
