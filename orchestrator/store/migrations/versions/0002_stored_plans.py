"""Attempts store their plans, and a queued job can be parked until the config changes."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "plans",
        sa.Column("job", _BIG, autoincrement=False, nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=True),
        sa.Column("origins", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("job", "attempt"),
    )
    op.add_column(
        "jobs", sa.Column("is_parked", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
