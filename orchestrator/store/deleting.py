"""Deletes any number of rows in steps. Each is a small transaction, and other writes go between."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import AsyncIterator
from typing import Any

import sqlalchemy as sa

from orchestrator.store.database import Database, Rows

STEP_ROWS = 2000
STEP_BYTES = 4 * 2**20

Condition = sa.ColumnElement[bool]
# The two columns of an index: what a row belongs to, and its place among that owner's rows.
Key = tuple[sa.Column[Any], sa.Column[Any]]


async def delete_in_steps(database: Database, key: Key, chosen: Condition) -> None:
    async for step in steps(database, key, chosen):
        await database.write(step)


async def steps(database: Database, key: Key, chosen: Condition) -> AsyncIterator[sa.Delete]:
    """Yield the statement of each step, for the caller to run.

    Rows go in the order of the key. `chosen` must hold for the first rows of an owner, or for all.
    """
    owner, place = key
    first = sa.select(*key, row_size(owner.table)).where(chosen).order_by(*key).limit(STEP_ROWS)
    while found := await database.rows(first):
        last_by_owner = {row[0]: row[1] for row in within_one_step(found)}
        ranges = ((owner == each) & (place <= last) for each, last in last_by_owner.items())
        yield owner.table.delete().where(sa.or_(*ranges))


def row_size(table: sa.Table) -> sa.ColumnElement[int]:
    """Return an expression for the size of a row's text and bytes."""
    large = (each for each in table.columns if isinstance(each.type, sa.Text | sa.LargeBinary))
    return sum((sa.func.coalesce(sa.func.length(each), 0) for each in large), sa.literal(0))


def within_one_step(rows: Rows) -> Rows:
    """Return the first rows that fit in a step, and at least one. Each row ends with its size."""
    totals = list(itertools.accumulate(row[-1] for row in rows))
    return rows[: max(1, bisect.bisect_right(totals, STEP_BYTES))]
