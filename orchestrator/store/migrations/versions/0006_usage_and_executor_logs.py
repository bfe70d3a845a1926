"""What attempts requested and used, and the last output of executors that failed."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_FIGURES = (
    *("started_at", "ended_at"),
    *("cores_requested", "cores_used", "gib_requested", "gib_used", "gib_measured"),
)


def upgrade() -> None:
    op.create_table(
        "usage",
        sa.Column("job", _BIG, autoincrement=False, primary_key=True),
        sa.Column("attempt", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text()),
        sa.Column("labels", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in _FIGURES),
    )
    op.create_index("usage_by_end", "usage", ["ended_at"])
    op.create_table(
        "executor_logs",
        sa.Column("job", _BIG, autoincrement=False, primary_key=True),
        sa.Column("number", sa.Integer(), autoincrement=False, primary_key=True),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("executor", sa.Integer(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
