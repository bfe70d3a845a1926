"""The tables. A change here needs a migration, and a test checks that the two agree."""

import sqlalchemy as sa

REVISION = "0004"

metadata = sa.MetaData()
_Big = sa.BigInteger().with_variant(sa.Integer(), "sqlite")  # Lets SQLite key rows by it directly.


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
    sa.Index("jobs_by_id", "id", unique=True),
    sa.Index("jobs_by_state", "state", "number"),
    sa.Index("jobs_by_queue", "queue", "state", "number"),
    sa.Index("jobs_in_line", "state", "queue", "rank", "number"),
    _sparse_index("jobs_by_backoff", "not_before"),
    _sparse_index("jobs_by_end", "finished_at"),
    sa.Index("jobs_by_openness", "is_open"),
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
    sa.Index("events_by_job", "job", "id"),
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
