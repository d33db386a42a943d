"""Filling an empty home from a backup, in such a way that nothing is done a second time unasked."""

import contextlib
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from swarmdesk.core.config_files import read_text, update_env, write_private
from swarmdesk.core.errors import StoreError, UsageError
from swarmdesk.core.settings import Settings
from swarmdesk.store import archive, chats, restored, transfer
from swarmdesk.store.database import Database
from swarmdesk.store.notes import Notes
from swarmdesk.store.records import ScheduledMail
from swarmdesk.store.schema import calls, jobs, outbox, requests, routines, runs, threads
from swarmdesk.store.store import Store
from swarmdesk.upkeep.backup import ACCOUNT_FILES, TOML, note_backup
from swarmdesk.upkeep.relocation import Relocation
from swarmdesk.workspace import changes, paths, trust


@dataclass(frozen=True)
class Restored:
    """What a restore brought back, and what is left for the user to do."""

    threads: int
    routines: int
    waiting: int
    """Approvals and questions."""
    scheduled: int
    """Mail for later, which asks again when it is due."""
    enter_again: list[str]
    to_copy: list[str]
    """The folders that the records refer to, and that are not on this machine."""
    to_merge: list[str]
    """Files of settings or accounts that were put beside those that this home had already."""


def restore(settings: Settings, store: Store, file: Path) -> Restored:
    """All the records come back or none, and only once the whole file has been verified."""
    if not file.is_file():
        raise UsageError(f"There is no file {file}. Name one that `swarmdesk backup` wrote.")
    with store.database.read() as connection:
        _refuse_unless_empty(store.database, connection)
    try:
        with archive.scratch(settings.state_folder) as folder:
            manifest = archive.unpack(file, folder)
            _refuse_other_office(file, manifest, settings)
            relocation = Relocation(manifest, settings)
            with contextlib.closing(Database(folder)) as copy:
                if damage := copy.damage():
                    raise UsageError(f"The records in {file} are damaged ({damage}). Try another.")
                with copy.write() as records:
                    relocation.apply(records)
                    waiting, scheduled = _hold_open_work(
                        copy, records, settings, manifest["created"]
                    )
                workspace = relocation.of(manifest.get("workspace")) or settings.workspace
                trust.doubt_unknown(Notes(copy, ""), Path(workspace))
                note_backup(Notes(copy, ""), file, manifest["created"])
                with copy.read() as records, store.database.write(durable=True) as target:
                    counts = _fill(store.database, records, target)
                    _place_files(settings, folder, manifest, relocation)
    except OSError as error:
        raise StoreError(
            f"Nothing was restored ({error}). Check the file, and the space in {settings.home}."
        ) from error
    folders = filter(None, (relocation.of(manifest.get(name)) for name in ("workspace", "agency")))
    return Restored(
        threads=counts["threads"],
        routines=counts["routines"],
        waiting=waiting,
        scheduled=scheduled,
        enter_again=[name for name in manifest.get("enter_again", []) if not settings.get(name)],
        to_copy=[folder for folder in folders if not Path(folder).is_dir()],
        to_merge=sorted(map(str, settings.state_folder.glob("*.restored.*"))),
    )


def _refuse_other_office(file: Path, manifest: dict[str, Any], settings: Settings) -> None:
    """A routine that was made in practice must not come to act on real accounts."""
    if manifest.get("practice") and not settings.practice:
        raise UsageError(
            f"{file} is a backup of the practice office, so nothing was restored. Add --practice."
        )


def _refuse_unless_empty(database: Database, connection: Connection) -> None:
    if transfer.is_in_use(database, connection):
        raise UsageError(
            f"{database.name} is in use, so nothing was restored. Stop every Swarmdesk process."
        )
    if transfer.holds_records(connection):
        raise UsageError(
            f"{database.name} is in use: it holds threads or routines, so nothing was restored. "
            "Set SWARMDESK_HOME to a new folder, or SWARMDESK_DATABASE_URL to an empty database."
        )


def _fill(database: Database, records: Connection, target: Connection) -> dict[str, int]:
    # Nothing may be added between this look and the copy.
    target.exec_driver_sql(
        "BEGIN IMMEDIATE" if database.embedded else "LOCK threads, routines, jobs, outbox, workers"
    )
    _refuse_unless_empty(database, target)
    return transfer.copy_all(records, target)


def _hold_open_work(
    copy: Database, records: Connection, settings: Settings, made: float
) -> tuple[int, int]:
    """Have all that was waiting or due ask again. Counts the requests, and the mail for later."""
    now, warning = time.time(), restored.warning(made, settings.timezone)
    records.execute(threads.update().values(holder=None, holder_process=None, lease_until=None))
    chats.forget_all(records)
    for table in (routines, jobs, outbox):
        records.execute(table.update().where(table.c.ticket.is_not(None)).values(ticket=None))
    # The notifications themselves stay until they are seen.
    records.execute(outbox.delete().where(outbox.c.kind == "notification"))
    is_to_go = (requests.c.kind == ScheduledMail.kind, requests.c.status == "scheduled")
    mail = records.scalars(select(requests.c.id).where(*is_to_go)).all()
    open_work = [
        *mail,
        *records.scalars(select(runs.c.id).where(runs.c.status != "done")),
        *records.scalars(select(jobs.c.id).where(jobs.c.status.in_(("queued", "running")))),
        *records.scalars(select(routines.c.id).where(routines.c.due <= now)),
    ]
    notes = Notes(copy, "", lambda: contextlib.nullcontext(records))
    notes.update(
        restored.RESTORED, {each: {"backed_up": made, "restored": now} for each in open_work}
    )
    return _ask_again(records, warning), len(mail)


def _ask_again(records: Connection, warning: str) -> int:
    """An approval that was given, but not yet acted on, is taken back."""
    unused = select(requests).join(calls, calls.c.call_id == requests.c.call_id)
    unused = unused.where(calls.c.status == "waiting").order_by(requests.c.created)
    latest = {row.call_id: row for row in records.execute(unused)}
    waiting = [row for row in latest.values() if row.status in ("pending", "approved")]
    for row in waiting:
        if row.kind == "approval":
            details = row.details | {
                "reason": f"{warning} {row.details['reason']}",
                "concerns": [*row.details["concerns"], restored.RESTORED],
                "rule": None,
            }
            undecided = {"status": "pending", "answer": None, "decided_by": None, "decided": None}
            change = requests.update().where(requests.c.id == row.id)
            records.execute(change.values(details=details, **undecided))
    return len(waiting)


def _place_files(
    settings: Settings, folder: Path, manifest: dict[str, Any], relocation: Relocation
) -> None:
    """Settings that this machine has already are kept."""
    for copy in (folder / paths.COPIES).glob("*/*"):
        target = changes.copies_folder(settings) / copy.parent.name / copy.name
        for private in (target.parents[1], target.parent):
            private.mkdir(mode=0o700, exist_ok=True)
        copy.chmod(0o600)
        shutil.move(copy, target)
    for name in (*ACCOUNT_FILES, TOML):
        if (folder / name).is_file():
            target = settings.state_folder / name
            if read_text(target).strip() not in ("", "{}", "[]"):
                target = target.with_stem(f"{target.stem}.restored")
            write_private(target, relocation.of(read_text(folder / name)))
    variables = relocation.of(manifest.get("variables", {}))
    if missing := {
        name: text for name, text in variables.items() if name not in settings.env_values
    }:
        update_env(settings.state_folder / ".env", missing)
