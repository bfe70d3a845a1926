"""A node of each node group is kept, since a group that has none shows no shape."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "node_shapes",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("node_group", sa.Text(), primary_key=True),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
    )
