"""The lease has a row of its own, signals can be polled, and restores are noticed and recorded."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "lease",
        sa.Column("id", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("epoch", _BIG, nullable=False),
        sa.Column("until", sa.Double(), nullable=False),
    )
    op.execute("INSERT INTO lease (id, epoch, until) VALUES (1, 0, 0)")
    op.create_table(
        "signals",
        sa.Column("slot", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("number", _BIG, nullable=False),
        sa.Column("payload", sa.Text(), nullable=False),
    )
    op.create_table(
        "origin",
        sa.Column("id", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("identity", sa.Text(), nullable=False),
    )
    op.create_table(
        "restores",
        sa.Column("last_job", _BIG, nullable=False),
        sa.Column("last_event", _BIG, nullable=False),
        sa.Column("resumed_at_event", _BIG, autoincrement=False, primary_key=True),
        sa.Column("are_jobs_held", sa.Boolean(), nullable=False),
    )
    op.add_column("ledger", sa.Column("probes", _BIG, server_default="0", nullable=False))
