"""Schedules with their slots, and what notifications are delivered from."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("jobs", sa.Column("schedule", sa.Text()))
    op.add_column(
        "jobs", sa.Column("is_backfill", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    is_scheduled = sa.text("schedule IS NOT NULL")
    op.create_index(
        "jobs_by_schedule",
        "jobs",
        ["schedule", "state"],
        sqlite_where=is_scheduled,
        postgresql_where=is_scheduled,
    )
    op.create_table(
        "schedules",
        sa.Column("name", _BYTEWISE, primary_key=True),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("revision", _BIG, nullable=False),
        sa.Column("next_slot", _BIG, nullable=False),
        sa.Column("due_at", _BIG, nullable=False),
        sa.Column("restored_at", _BIG),
        sa.Column("reason", sa.Text()),
        sa.Column("bundle", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
    )
    op.create_index("schedules_by_due", "schedules", ["due_at"])
    op.create_index("schedules_by_bundle", "schedules", ["bundle"])
    op.create_table(
        "slots",
        sa.Column("schedule", sa.Text(), primary_key=True),
        sa.Column("slot", _BIG, autoincrement=False, primary_key=True),
        sa.Column("job_id", sa.Text()),
        sa.Column("recorded_at", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "slot_events",
        sa.Column("id", _BIG, autoincrement=False, primary_key=True),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
    )
    _add_notifications()


def _add_notifications() -> None:
    op.add_column("events", sa.Column("notified_as", sa.Text()))
    is_notified = sa.text("notified_as IS NOT NULL")
    op.create_index(
        "events_notified", "events", ["id"], sqlite_where=is_notified, postgresql_where=is_notified
    )
    op.create_table(
        "receiver_cursors",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("receiver", "kind", "queue")),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("position", _BIG, nullable=False),
        sa.Column("announced_at", sa.Double()),
    )
