"""Disk space that is set aside, to be given up when PostgreSQL's disk is full.

SQL cannot ask how much of a disk is free. So the reserve is also the test: the disk has room if the
table can grow. A table that is short of its size tells every server that the disk has been full.

Half of it goes each time a write fails, since another program may take what has been given up.
"""

from __future__ import annotations

import sqlalchemy as sa

from orchestrator.store.database import Transaction

PAGES, _PAGE_BYTES, _ROWS_A_PAGE = 512, 8192, 8

# Its pages are mostly empty and never logged, so it weighs little in the WAL and in a backup. It
# has no index and no TOAST table, for which a TRUNCATE would need room.
TABLE = "berth_reserve"  # It is emptied, so its name must be no other program's.
CREATE = f"CREATE UNLOGGED TABLE {TABLE} (filler name) WITH (fillfactor = 10)"
_SIZE = sa.text(f"SELECT pg_relation_size('{TABLE}') / {_PAGE_BYTES}")
_GROW = sa.text(f"INSERT INTO {TABLE} SELECT '' FROM generate_series(1, :pages * {_ROWS_A_PAGE})")
_TRUNCATE = sa.text(f"TRUNCATE {TABLE}")
# A backup holds a lock on every table for as long as it takes, and writers must not wait for that.
_DO_NOT_WAIT = sa.text("SET LOCAL lock_timeout = '200ms'")


async def size(transaction: Transaction) -> int:
    """Return how many pages it has."""
    return int((await transaction.run(_SIZE))[0][0])


async def grow(transaction: Transaction, pages: int) -> None:
    await transaction.run(_GROW, pages=pages)


async def empty(transaction: Transaction) -> None:
    """Give all of it up, which takes effect at the commit."""
    await transaction.run(_DO_NOT_WAIT)
    await transaction.run(_TRUNCATE)


async def fill(transaction: Transaction) -> None:
    """Set the space aside. It fails unless as much again is free, or the disk would soon refill."""
    for pages in (2 * PAGES, PAGES):
        await empty(transaction)
        await grow(transaction, pages)
