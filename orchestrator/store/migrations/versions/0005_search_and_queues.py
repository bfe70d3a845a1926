"""Jobs are found by name, user, label and time, they wait in lines, and queues can be paused.

The server indexes the jobs that exist already, so that the upgrade itself is short.
"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_NO_SUMMARY = sa.text("summary IS NULL")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("waits_for", sa.Text(), server_default="", nullable=False))
    op.add_column("jobs", sa.Column("submitted_at", sa.Double()))
    op.add_column("jobs", sa.Column("summary", sa.Text()))
    op.create_index("jobs_by_wait", "jobs", ["state", "waits_for", "queue", "rank", "number"])
    op.create_index(
        "jobs_unindexed", "jobs", ["number"], sqlite_where=_NO_SUMMARY, postgresql_where=_NO_SUMMARY
    )
    op.create_table(
        "job_terms",
        sa.Column("term", _BYTEWISE, primary_key=True),
        sa.Column("job", _BIG, autoincrement=False, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "job_blocks",
        sa.Column("block", _BIG, autoincrement=False, primary_key=True),
        sa.Column("earliest", sa.Double(), nullable=False),
        sa.Column("latest", sa.Double(), nullable=False),
    )
    op.create_table(
        "queues",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("is_configured", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("is_paused", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("actions", sa.Text(), server_default="[]", nullable=False),
    )
