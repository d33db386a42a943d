"""DBOS, set up as this process's durable timers and queue. It only ever sees ids.

A routine's next slot is a delayed workflow and not a DBOS schedule, since those fire every slot
that a sleeping laptop missed and none of those that a stopped worker did.
"""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, EnqueueOptions
from sqlalchemy import Engine as SqlEngine

from swarmdesk.core.errors import StoreError
from swarmdesk.core.settings import Settings
from swarmdesk.store.database import (
    IDLE_TRANSACTION_SECONDS,
    Database,
    sqlite_engine,
    use_write_ahead_log,
)

QUEUE_FILE = "queue.db"
RUNS, CHORES = "runs", "chores"
_VERSION = "1"
"""Pinned: by default it changes with the code, and an upgrade would strand queued work."""
_POLLING: dict[str, Any] = {"polling_interval_sec": 15, "on_conflict": "always_update"}
"""Only a fallback: a worker wakes the queues when there is work."""
_UNFINISHED = ["DELAYED", "ENQUEUED", "PENDING"]
_NO_DATA: dict[str, Any] = {"load_input": False, "load_output": False}


class Engine:
    """DBOS is one to a process. Each workflow is one function that is safe to run again."""

    lead_seconds = 4.0
    """How late DBOS's polling can start a delayed chore."""

    def __init__(
        self,
        settings: Settings,
        database: Database,
        worker: str,
        runs_at_once: int,
        workflows: Mapping[str, Callable[..., None]],
    ) -> None:
        # With a handler of any kind, DBOS leaves its logs to ours, which mask secrets.
        dbos_logger = logging.getLogger("dbos")
        if not dbos_logger.handlers:
            dbos_logger.addHandler(logging.NullHandler())
        config: DBOSConfig = {
            "name": "swarmdesk",
            "executor_id": worker,
            "application_version": _VERSION,
            "log_level": "WARNING",
            "enable_otlp": False,
            "serializer": DBOSPortableJSONSerializer(),  # The default would unpickle shared data.
            "use_listen_notify": False,
            "notification_listener_polling_interval_sec": 1.0,
            "scheduler_polling_interval_sec": 3600,
            "sys_db_idle_transaction_timeout_sec": IDLE_TRANSACTION_SECONDS,
        }
        where = str(settings.state_folder / QUEUE_FILE) if database.embedded else database.name
        try:
            engine = _queue_file(settings) if database.embedded else database.engine
            config["system_database_url"] = engine.url.render_as_string(hide_password=False)
            if not database.embedded:
                config["db_engine_kwargs"] = {
                    "connect_args": {"connect_timeout": 10, "client_encoding": "utf8"},
                    "pool_pre_ping": False,  # It would double each poll, and DBOS retries anyway.
                }
            DBOS(config=config)
            for name, function in workflows.items():
                DBOS.workflow(name=name)(_plain(function))
            DBOS.launch()
            # One partition is one routine, whose runs must not overlap.
            DBOS.register_queue(
                RUNS, worker_concurrency=runs_at_once, partition_concurrency=1, **_POLLING
            )
            DBOS.register_queue(CHORES, **_POLLING)
        except Exception as error:
            self.close()
            cause = (str(getattr(error, "orig", None) or error).splitlines() or [repr(error)])[0]
            step = (
                "Delete that file: it is rebuilt from the store"
                if database.embedded
                else "Check the server"
            )
            raise StoreError(f"The queue in {where} did not start: {cause}. {step}.") from error

    def enqueue(
        self,
        ticket: str,
        workflow: str,
        arguments: Sequence[object],
        *,
        at: float = 0.0,
        partition: str | None = None,
    ) -> None:
        """A workflow with a `partition` is a run, and takes one of a worker's places."""
        options: EnqueueOptions = {
            "workflow_id": ticket,
            "workflow_name": workflow,
            "queue_name": CHORES if partition is None else RUNS,
            "app_version": _VERSION,
        }
        if partition is not None:
            options["queue_partition_key"] = partition
        if (delay := at - time.time()) > 0:
            options["delay_seconds"] = delay
        DBOS.enqueue_workflow_with_options(options, *arguments)

    def wake(self) -> None:
        for queue in (RUNS, CHORES):
            DBOS.wake_queue(queue)

    def busy_workers(self) -> set[str]:
        pending = DBOS.list_workflows(status="PENDING", **_NO_DATA)
        return {each.executor_id for each in pending if each.executor_id}

    def take_over(self, workers: Iterable[str]) -> None:
        DBOS.recover_workflows(list(workers))

    def unfinished_tickets(self) -> set[str]:
        return {each.workflow_id for each in DBOS.list_workflows(status=_UNFINISHED, **_NO_DATA)}

    def forget_finished(self) -> None:
        ended = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
        if finished := DBOS.list_workflows(status=ended, limit=2000, **_NO_DATA):
            DBOS.delete_workflows([each.workflow_id for each in finished])

    def close(self) -> None:
        DBOS.destroy(destroy_registry=True)


def _queue_file(settings: Settings) -> SqlEngine:
    """Make the file private before DBOS would make it readable by all."""
    engine = sqlite_engine(settings.state_folder / QUEUE_FILE)
    try:
        with engine.connect() as connection:
            use_write_ahead_log(connection)
    finally:
        engine.dispose()
    return engine


def _plain(function: Callable[..., None]) -> Callable[..., None]:
    """DBOS sets attributes on a workflow's function, which a bound method cannot take."""

    def workflow(*arguments: object) -> None:
        function(*arguments)

    return workflow
