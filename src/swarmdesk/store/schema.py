"""The tables. Text that came from outside is stored as JSON, since PostgreSQL's text has no NUL."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    event,
)

metadata = MetaData()

migrations = Table(
    "migrations",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("applied", Double, nullable=False),
)

threads = Table(
    "threads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("listed", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("updated", Double, nullable=False),
    Column("last_run", Text),
    # The lease: who may write to the thread, and until when nobody else may take it.
    Column("holder", Text),
    Column("holder_process", JSON),
    Column("lease_until", Double),
    Index("threads_by_update", "listed", "updated"),
    Index("threads_by_lease", "lease_until"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("text", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("answer", JSON),
    Column("created", Double, nullable=False),
    Column("finished", Double),
    Index("runs_by_thread", "thread", "created"),
    Index("runs_by_end", "finished"),
)

# What was said to a model and by it. `path` tells apart the agents at work within one run.
steps = Table(
    "steps",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("conversation", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("position", Integer),
    Column("kind", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("items", JSON, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Double),
    Column("created", Double, nullable=False),
    UniqueConstraint("run", "path", "position", "kind"),
    Index("steps_by_conversation", "thread", "conversation", "id"),
)

calls = Table(
    "calls",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("call_id", Text, nullable=False, unique=True),
    Column("thread", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("parent", Text),
    Column("agent", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("arguments", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("effect", Text),
    Column("summary", JSON),
    Column("app", Text),
    Column("destinations", JSON),
    Column("fingerprint", Text),
    Column("authority", Text),
    Column("content", JSON),
    Column("whole", JSON),
    Column("origin", Text),
    Column("images", JSON),
    Column("details", JSON),
    Column("created", Double, nullable=False),
    Column("finished", Double),
    Index("calls_by_thread", "thread", "effect"),
    Index("calls_by_run", "run"),
    Index("calls_by_fingerprint", "fingerprint", "created"),
)

# The words of each run, as `full_text` splits them, under the database's own full-text index.
run_words = Table(
    "run_words",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("words", Text, nullable=False),
    Index("run_words_by_thread", "thread", "run"),
)
WORDS_VECTOR = "array_to_tsvector(string_to_array(words, ' '))"
_FULL_TEXT_INDEX = {
    "postgresql": [f"CREATE INDEX run_words_index ON run_words USING gin ({WORDS_VECTOR})"],
    "sqlite": [
        "CREATE VIRTUAL TABLE IF NOT EXISTS run_words_index USING fts5(words, content=run_words, "
        "content_rowid=id, tokenize=ascii, detail=none, columnsize=0)",
        "CREATE TRIGGER run_words_added AFTER INSERT ON run_words BEGIN "
        "INSERT INTO run_words_index(rowid, words) VALUES (new.id, new.words); END",
        "CREATE TRIGGER run_words_removed AFTER DELETE ON run_words BEGIN INSERT INTO "
        "run_words_index(run_words_index, rowid, words) VALUES ('delete', old.id, old.words); END",
    ],
}


@event.listens_for(run_words, "after_create")
def _create_full_text_index(_table: Table, connection: Connection, **_options: object) -> None:
    for statement in _FULL_TEXT_INDEX[connection.dialect.name]:
        connection.exec_driver_sql(statement)


# Whatever waits for the user's answer. `kind` picks the record that `details` and `answer` fill.
requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("thread", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("call_id", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Column("answer", JSON),
    Column("decided_by", Text),
    Column("created", Double, nullable=False),
    Column("decided", Double),
    Index("requests_by_status", "status", "created"),
    Index("requests_by_thread", "thread", "call_id"),
)

events = Table(
    "events",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("data", JSON, nullable=False),
)

# What tools leave behind: files read, sources, tasks. The thread "" holds what is common to all.
notes = Table(
    "notes",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("key", JSON, nullable=False),
    Column("value", JSON),
    Column("updated", Double, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("call_id", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("data", JSON, nullable=False),
    Column("undone", Double),
    Column("created", Double, nullable=False),
    Index("changes_by_thread", "thread", "id"),
    Index("changes_by_run", "run"),
)

# Kept apart from the threads, so that deleting one does not refund the day's budget.
spending = Table(
    "spending",
    metadata,
    Column("day", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("steps", Integer, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("unpriced_tokens", BigInteger, nullable=False),
    Column("cost", Double, nullable=False),
)

# In the next three tables a `ticket` names the row's workflow in DBOS. A worker hands DBOS each
# row that has none, so whoever adds a row needs neither DBOS nor a worker.
routines = Table(
    "routines",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("text", JSON, nullable=False),
    Column("trigger", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("due", Double),
    Column("ticket", Text),
    Column("failures", Integer, nullable=False, default=0),
    Column("problem", JSON),
    Column("polled", Double),
    Column("failed_polls", Integer, nullable=False, default=0),
    Column("created", Double, nullable=False),
)

# A run that is handed to the workers. Its id is the run's.
jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("thread", Text, nullable=False),
    Column("routine", Text),
    Column("cause", Text, nullable=False),
    Column("text", JSON, nullable=False),
    Column("options", JSON, nullable=False),
    Column("status", Text, nullable=False),
    Column("error", JSON),
    Column("ticket", Text),
    Column("not_before", Double, nullable=False, default=0),
    Column("begun", Boolean, nullable=False, default=False),
    Column("takeovers", Integer, nullable=False, default=0),
    Column("cancelling", Boolean, nullable=False, default=False),
    Column("created", Double, nullable=False),
    Index("jobs_by_status", "status"),
    Index("jobs_by_routine", "routine", "created"),
    Index("jobs_by_thread", "thread"),
    Index("jobs_by_creation", "created"),
    Index("jobs_by_routine_and_status", "routine", "status", "created"),
)

# What is due later or must be told. The worker takes each entry out once it is due.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("due", Double, nullable=False),
    Column("thread", Text),
    Column("data", JSON, nullable=False),
    Column("ticket", Text),
    Column("created", Double, nullable=False),
    Index("outbox_by_due", "due"),
)

# The table keeps the name under which it was released.
notifications = Table(
    "notices",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("routine", Text),
    Column("thread", Text),
    Column("title", JSON, nullable=False),
    Column("text", JSON, nullable=False),
    Column("seen", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Index("notices_by_seen", "seen", "created"),
    Index("notices_by_thread", "thread"),
)

workers = Table(
    "workers",
    metadata,
    Column("holder", Text, primary_key=True),
    Column("holder_process", JSON, nullable=False),
    Column("lease_until", Double, nullable=False),
)

THREAD_TABLES = (runs, steps, calls, requests, events, notes, changes, notifications, run_words)
