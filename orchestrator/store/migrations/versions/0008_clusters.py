"""The clusters that are drained or lost, and what lost ones have left."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "clusters",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False, server_default="open"),
        sa.Column("actions", sa.Text(), nullable=False, server_default="[]"),
    )
    op.create_table(
        "leftovers",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("job_id", sa.Text(), primary_key=True),
        sa.Column("attempt", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("status", sa.Text(), nullable=False),
    )
