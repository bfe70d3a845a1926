"""Disk space that is set aside, to be given up when PostgreSQL's disk is full.

SQL cannot ask how much of a disk is free. So the reserve is also the test: the disk has room if the
table can grow. An empty table tells every server that the disk has been full.
"""

from __future__ import annotations

import sqlalchemy as sa

from orchestrator.store.database import Transaction

_PAGES, _PAGE_BYTES, _ROWS_A_PAGE = 512, 8192, 8

# Its pages are mostly empty and never logged, so it weighs little in the WAL and in a backup. It
# has no index and no TOAST table, for which a TRUNCATE would need room.
CREATE = "CREATE UNLOGGED TABLE IF NOT EXISTS reserve (filler name) WITH (fillfactor = 10)"
PAGES = sa.text(f"SELECT pg_relation_size('reserve') / {_PAGE_BYTES}")
_GROW = sa.text(f"INSERT INTO reserve SELECT '' FROM generate_series(1, :pages * {_ROWS_A_PAGE})")
_TRUNCATE = sa.text("TRUNCATE reserve")
# A backup holds a lock on every table for as long as it takes, and writers must not wait for that.
_DO_NOT_WAIT = sa.text("SET LOCAL lock_timeout = '200ms'")


async def grow(transaction: Transaction) -> bool:
    """Add a page, which fails on a full disk. Return whether it is time to `fill` it afresh."""
    await transaction.run(_GROW, pages=1)
    ((pages,),) = await transaction.run(PAGES)
    return bool(pages > 2 * _PAGES)


async def fill(transaction: Transaction) -> None:
    """Set the space aside. It fails unless as much again is free, or the disk would soon refill."""
    for pages in (2 * _PAGES, _PAGES):
        await give_up(transaction)
        await transaction.run(_GROW, pages=pages)


async def give_up(transaction: Transaction) -> None:
    await transaction.run(_DO_NOT_WAIT)
    await transaction.run(_TRUNCATE)
