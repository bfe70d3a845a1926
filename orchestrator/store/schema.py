"""The tables. A change here needs a migration, and a test checks that the two agree."""

import sqlalchemy as sa

REVISION = "0008"

metadata = sa.MetaData()
_Big = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # Lets SQLite key rows by it directly.
_Bytewise = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")  # A prefix is a range.
_NO_SUMMARY = sa.text("summary IS NULL")
_IS_NOTIFIED = sa.text("notified_as IS NOT NULL")
_IS_SCHEDULED = sa.text("schedule IS NOT NULL")


def _job_column() -> sa.Column[int]:
    return sa.Column("job", _Big, nullable=False, autoincrement=False)


def _sparse_index(name: str, column: str, *, unique: bool = False) -> sa.Index:
    """Index a column that is mostly null. SQLite leaves those rows out of the index."""
    is_set = sa.text(f"{column} IS NOT NULL")
    return sa.Index(name, column, unique=unique, sqlite_where=is_set)


# One row. Every write locks it first, so ids follow commit order whichever server writes.
counters = sa.Table(
    "ledger",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("epoch", _Big, nullable=False),
    sa.Column("lease_until", sa.Double, nullable=False, server_default="0"),  # Of schema 0002.
    sa.Column("queued", _Big, nullable=False, server_default="0"),
    sa.Column("last_job", _Big, nullable=False),
    sa.Column("last_event", _Big, nullable=False),
    sa.Column("probes", _Big, nullable=False, server_default="0"),  # For a probe to write to.
)

# One row, which no write to a job locks.
lease = sa.Table(
    "lease",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("epoch", _Big, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
)

# A ring of the latest commits' topics, for servers that cannot LISTEN.
signals = sa.Table(
    "signals",
    metadata,
    sa.Column("slot", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("number", _Big, nullable=False),
    sa.Column("payload", sa.Text, nullable=False),
)

# One row, which holds its own identity. In a copy of the database, the two differ.
origin = sa.Table(
    "origin",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("identity", sa.Text, nullable=False),
)

# Each time the database went back to an earlier state. The first two columns are that state's.
restores = sa.Table(
    "restores",
    metadata,
    sa.Column("last_job", _Big, nullable=False),
    sa.Column("last_event", _Big, nullable=False),
    sa.Column("resumed_at_event", _Big, primary_key=True, autoincrement=False),
    sa.Column("are_jobs_held", sa.Boolean, nullable=False),
)

# `status` is the record; the other columns repeat what queries select by.
jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("number", _Big, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("rank", _Big, nullable=False),  # The priority, negated, so that one index sorts.
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("is_hidden", sa.Boolean, nullable=False),
    sa.Column("not_before", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("last_attempt", sa.Integer, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("is_parked", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("waits_for", sa.Text, nullable=False, server_default=""),
    # These two never change. They are null in a job from before schema 0005, until it is indexed.
    sa.Column("submitted_at", sa.Double),
    sa.Column("summary", sa.Text),  # Its labels and arguments.
    sa.Column("schedule", sa.Text),  # By name, so it outlasts a schedule that is deleted.
    # Or a rerun of a slot's job. Neither counts for `overlap`, and other jobs go ahead of them.
    sa.Column("is_backfill", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index("jobs_by_id", "id", unique=True),
    sa.Index("jobs_by_state", "state", "number"),
    sa.Index("jobs_by_queue", "queue", "state", "number"),
    sa.Index("jobs_in_line", "state", "queue", "rank", "number"),
    _sparse_index("jobs_by_backoff", "not_before"),
    _sparse_index("jobs_by_end", "finished_at"),
    sa.Index("jobs_by_openness", "is_open"),
    sa.Index("jobs_by_wait", "state", "waits_for", "queue", "rank", "number"),
    sa.Index("jobs_unindexed", "number", sqlite_where=_NO_SUMMARY, postgresql_where=_NO_SUMMARY),
    sa.Index(
        "jobs_by_schedule",
        "schedule",
        "state",
        sqlite_where=_IS_SCHEDULED,
        postgresql_where=_IS_SCHEDULED,
    ),
)

# What jobs are found by: one row for a job's name, one for its user, and one for each label.
job_terms = sa.Table(
    "job_terms",
    metadata,
    sa.Column("term", _Bytewise, nullable=False),
    _job_column(),
    sa.PrimaryKeyConstraint("term", "job"),
    sqlite_with_rowid=False,
)

# When each block of consecutive jobs was submitted. Servers' clocks differ, so numbers follow
# times only roughly.
job_blocks = sa.Table(
    "job_blocks",
    metadata,
    sa.Column("block", _Big, primary_key=True, autoincrement=False),
    sa.Column("earliest", sa.Double, nullable=False),
    sa.Column("latest", sa.Double, nullable=False),
)

# The queues that the leader's config has, and any other that has been paused.
queues = sa.Table(
    "queues",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("is_configured", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("is_paused", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("actions", sa.Text, nullable=False, server_default="[]"),
)

# The clusters that have ever been drained or declared lost.
clusters = sa.Table(
    "clusters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False, server_default="open"),
    sa.Column("actions", sa.Text, nullable=False, server_default="[]"),
)

# Attempts that may still have objects on a lost cluster. A row outlasts its job's retention.
leftovers = sa.Table(
    "leftovers",
    metadata,
    sa.Column("cluster", sa.Text, primary_key=True),
    sa.Column("job_id", sa.Text, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("status", sa.Text, nullable=False),
)

# What was submitted. It is large and never changes, so it stays out of the rows that do.
specs = sa.Table(
    "specs",
    metadata,
    _job_column(),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("bundle", sa.Text),
    sa.Column("spec", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("job"),
    _sparse_index("specs_by_key", "idempotency_key", unique=True),
    _sparse_index("specs_by_bundle", "bundle"),
)

attempts = sa.Table(
    "attempts",
    metadata,
    _job_column(),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.PrimaryKeyConstraint("job", "number"),
)

# What each attempt was launched with. `plan` is null once the attempt has been removed.
plans = sa.Table(
    "plans",
    metadata,
    _job_column(),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("plan", sa.Text),
    sa.Column("origins", sa.Text),
    sa.PrimaryKeyConstraint("job", "attempt"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", _Big, primary_key=True, autoincrement=False),
    _job_column(),
    sa.Column("is_final", sa.Boolean, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
    sa.Column("notified_as", sa.Text),  # `failed`, `succeeded` or `stalled`, and mostly null.
    sa.Index("events_by_job", "job", "id"),
    sa.Index("events_notified", "id", sqlite_where=_IS_NOTIFIED, postgresql_where=_IS_NOTIFIED),
)

# How far each receiver of notifications has got, for one kind and one queue. "" is every queue.
receiver_cursors = sa.Table(
    "receiver_cursors",
    metadata,
    sa.Column("receiver", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("queue", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),  # A digest, since a URL may be a secret.
    sa.Column("position", _Big, nullable=False),
    sa.Column("announced_at", sa.Double),  # Null once a leader has taken it up.
)

# `status` is the record as users last changed it. The four columns from `next_slot` on are where it
# has got to, with times in milliseconds since 1970.
schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("name", _Bytewise, primary_key=True),
    sa.Column("id", sa.Text, nullable=False),  # A schedule that is made again gets another.
    sa.Column("revision", _Big, nullable=False),
    sa.Column("next_slot", _Big, nullable=False),  # The first that is not on record.
    sa.Column("due_at", _Big, nullable=False),  # That slot, or when to try it again.
    sa.Column("restored_at", _Big),
    sa.Column("reason", sa.Text),
    sa.Column("bundle", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("spec", sa.Text, nullable=False),
    sa.Index("schedules_by_due", "due_at"),
    sa.Index("schedules_by_bundle", "bundle"),
)

# By the schedule's id and the slot, in milliseconds since 1970. A slot commits with its job.
slots = sa.Table(
    "slots",
    metadata,
    sa.Column("schedule", sa.Text, primary_key=True),
    sa.Column("slot", _Big, primary_key=True, autoincrement=False),
    sa.Column("job_id", sa.Text),
    sa.Column("recorded_at", sa.Double, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sqlite_with_rowid=False,
)

# The events of missed slots, which have no job. Their ids and those of `events` are one series.
slot_events = sa.Table(
    "slot_events",
    metadata,
    sa.Column("id", _Big, primary_key=True, autoincrement=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("data", sa.Text, nullable=False),
)

# A job has one log across its attempts. `stop` is the offset just past a chunk.
logs = sa.Table(
    "logs",
    metadata,
    _job_column(),
    sa.Column("stop", _Big, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("cursor", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.PrimaryKeyConstraint("job", "stop"),
)

# `number` is the order in which a job's were saved.
executor_logs = sa.Table(
    "executor_logs",
    metadata,
    _job_column(),
    sa.Column("number", sa.Integer, nullable=False, autoincrement=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("executor", sa.Integer, nullable=False),
    sa.Column("failure", sa.Text, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.PrimaryKeyConstraint("job", "number"),
)

# One row for each attempt that has run and ended. The figures are core-hours and GiB-hours.
usage = sa.Table(
    "usage",
    metadata,
    _job_column(),
    sa.Column("attempt", sa.Integer, nullable=False, autoincrement=False),
    sa.Column("queue", sa.Text, nullable=False),
    sa.Column("owner", sa.Text),
    sa.Column("labels", sa.Text, nullable=False),
    sa.Column("started_at", sa.Double, nullable=False),
    sa.Column("ended_at", sa.Double, nullable=False),
    sa.Column("cores_requested", sa.Double, nullable=False),
    sa.Column("cores_used", sa.Double, nullable=False),
    sa.Column("gib_requested", sa.Double, nullable=False),
    sa.Column("gib_used", sa.Double, nullable=False),
    sa.Column("gib_measured", sa.Double, nullable=False),
    sa.PrimaryKeyConstraint("job", "attempt"),
    sa.Index("usage_by_end", "ended_at"),
)

# A bundle exists once its row has a size, which is written after all of its chunks.
bundles = sa.Table(
    "bundles",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("size", _Big, nullable=False),
    sa.Column("uploaded_at", sa.Double, nullable=False),
    sa.Column("files", sa.Text, nullable=False),
)

bundle_chunks = sa.Table(
    "bundle_chunks",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("details", sa.Text, nullable=False),
    sa.Index("tokens_by_hash", "hash", unique=True),
)

# A scrubbed Node of each node group, by the API server's URL and the group's label.
node_shapes = sa.Table(
    "node_shapes",
    metadata,
    sa.Column("cluster", sa.Text, primary_key=True),
    sa.Column("node_group", sa.Text, primary_key=True),
    sa.Column("node", sa.Text, nullable=False),
    sa.Column("seen_at", sa.Double, nullable=False),
)
