"""Finds the newest jobs that match a filter, at a cost that does not grow with the number stored.

Each part of a filter has an index that lists its jobs by number, so the search goes down the
numbers in steps. At each step it asks how far down the next few entries of each index reach, reads
the index that reaches furthest, and checks those jobs against the rest of the filter. A database's
own planner would choose by statistics, which know nothing of one rare name or label.

A step reads a bounded number of rows, so no search holds a connection or the event loop for long.
"""

from __future__ import annotations

import fnmatch
import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.records import JobRecord
from orchestrator.status import State
from orchestrator.store import rows
from orchestrator.store.database import Database
from orchestrator.store.indexing import BLOCK_JOBS, LONGEST_TERM, NAME, terms_of
from orchestrator.store.schema import job_blocks, job_terms, jobs
from orchestrator.store.statements import Query

_FIRST_STEP, _LONGEST_STEP, _GROWTH = 128, 8192, 4
_MOST_NAMES = 1000  # A pattern that matches more is checked against each job instead.
_WILDCARD = re.compile(r"[*?[]")
_LAST_CHARACTER = "\U0010ffff"

_FLOOR, _CEILING = (sa.bindparam(name, type_=sa.BigInteger) for name in ("floor", "ceiling"))
_STEP = sa.bindparam("step", type_=sa.Integer)
_SINCE, _UNTIL = (sa.bindparam(name, type_=sa.Double) for name in ("since", "until"))
_IN_QUEUE = jobs.c.queue == sa.bindparam("queue")
_BY_NUMBERS = rows.select_jobs(
    rows.JOBS.where(jobs.c.number.in_(sa.bindparam("numbers", expanding=True)))
)
_ALL_NUMBERS = sa.select(
    *(sa.select(end(jobs.c.number)).scalar_subquery() for end in (sa.func.min, sa.func.max))
)
_NUMBERS_OF_TIME = sa.select(
    sa.func.min(job_blocks.c.block) * BLOCK_JOBS, (sa.func.max(job_blocks.c.block) + 1) * BLOCK_JOBS
).where(job_blocks.c.latest >= _SINCE, job_blocks.c.earliest < _UNTIL)
# Skips from one distinct term to the next, however many jobs each has.
_TERMS_BETWEEN = sa.text("""
    WITH RECURSIVE found(term) AS (
        SELECT min(term) FROM job_terms WHERE term > :after
        UNION ALL
        SELECT (SELECT min(term) FROM job_terms WHERE term > found.term)
        FROM found WHERE found.term < :end
    )
    SELECT term FROM found WHERE term < :end LIMIT :step
""")


@dataclass(frozen=True)
class JobFilter:
    """What a job must have to be listed. Every part that is given must hold."""

    states: frozenset[State] = frozenset()
    queue: str | None = None
    name: str | None = None  # A glob.
    user: str | None = None
    labels: tuple[tuple[str, str], ...] = ()
    since: datetime | None = None  # Submitted at or after this.
    until: datetime | None = None  # Submitted before this.

    @property
    def needs_index(self) -> bool:
        """Whether it could miss a job from an older Berth that has not been indexed yet."""
        return any((self.name, self.user, self.labels, self.since, self.until))


EVERY_JOB = JobFilter()


@dataclass(frozen=True)
class _Index:
    """The entries of an index that one part of a filter selects, as two queries."""

    reach: Query  # The highest number at which one of its ranges has had `step` entries.
    numbers: Query  # Its jobs from `floor` up to, but not including, `ceiling`.
    parameters: dict[str, Any] = field(default_factory=dict)
    ranges: int = 1


class _Pattern:
    """A glob with wildcards, and the names that it matches once they have all been read."""

    def __init__(self, glob: str) -> None:
        self._glob, self._matches = glob, re.compile(fnmatch.translate(glob)).match
        prefix = (NAME + _WILDCARD.split(glob)[0])[:LONGEST_TERM]
        self._after: str | None = prefix
        self._end = prefix + _LAST_CHARACTER
        self._terms = [prefix] if self.matches(prefix.removeprefix(NAME)) else []

    def matches(self, name: str) -> bool:
        return name == self._glob or bool(self._matches(name))  # A name may hold brackets.

    async def read_more_names(self, database: Database, count: int) -> list[str] | None:
        """Return the terms of the names that match when the last is read, and otherwise None."""
        if self._after is None:
            return None
        found = await database.rows(_TERMS_BETWEEN, after=self._after, end=self._end, step=count)
        self._terms += (
            term
            for (term,) in found
            if len(term) > LONGEST_TERM or self.matches(term.removeprefix(NAME))
        )
        is_whole, is_useful = len(found) < count, len(self._terms) <= _MOST_NAMES
        self._after = found[-1][0] if is_useful and not is_whole else None
        return self._terms if is_whole and is_useful else None


class JobSearch:
    def __init__(self, database: Database) -> None:
        self._database = database
        terms = database.texts_in(sa.bindparam("json", type_=sa.Text))
        reach = _reach(job_terms.c.job, job_terms.c.term == terms.c.value).correlate(terms)
        self._reach_of_terms = sa.select(sa.func.max(reach)).select_from(terms)

    async def find(self, wanted: JobFilter, limit: int, before: int | None) -> list[JobRecord]:
        """Return the newest jobs that match, and that have a number below `before`."""
        floor, ceiling = await self._bounds(wanted, before)
        pattern = _Pattern(wanted.name) if wanted.name and _WILDCARD.search(wanted.name) else None
        terms = terms_of(None if pattern else wanted.name, wanted.user, wanted.labels)
        indexes = [self._index_of_terms([term]) for term in terms]
        if wanted.states or wanted.queue:
            queries = _queries_of_states(wanted.states, by_queue=bool(wanted.queue))
            indexes.append(_Index(*queries, ranges=len(wanted.states or State)))
        found, step = list[JobRecord](), max(limit, _FIRST_STEP)
        while ceiling > floor and len(found) < limit:
            names = await pattern.read_more_names(self._database, step) if pattern else None
            if names is not None:
                indexes.append(self._index_of_terms(names))
            index, reach = await self._furthest(indexes, wanted, floor, ceiling, step)
            named = await self._matching(index, wanted, terms, reach, ceiling)
            numbers = [number for number, name in named if not pattern or pattern.matches(name)]
            taken = numbers[: limit - len(found)]
            found += await self._load(taken, wanted)
            ceiling = reach if taken == numbers else taken[-1]
            step = min(step * _GROWTH, _LONGEST_STEP)
        return found

    async def _bounds(self, wanted: JobFilter, before: int | None) -> tuple[int, int]:
        """Return a range of numbers that holds every match."""
        if wanted.since or wanted.until:
            ((first, last),) = await self._database.rows(_NUMBERS_OF_TIME, **_times(wanted))
        else:
            ((first, last),) = await self._database.rows(_ALL_NUMBERS)
        return (0, 0) if first is None else (first, min(last + 1, before or last + 1))

    async def _furthest(
        self, indexes: Sequence[_Index], wanted: JobFilter, floor: int, ceiling: int, step: int
    ) -> tuple[_Index, int]:
        """Return the index whose next `step` entries reach furthest, and the number they reach."""
        best, furthest = _Index(*_QUERIES_OF_EVERY_JOB), None
        for index in indexes or [best]:
            parameters = {"queue": wanted.queue, "ceiling": ceiling, **index.parameters}
            each_range = math.ceil(step / max(1, index.ranges))
            ((reach,),) = await self._database.rows(index.reach, step=each_range, **parameters)
            if reach is None or reach <= floor:
                return index, floor
            if furthest is None or reach < furthest:
                best, furthest = index, reach
        return best, furthest or floor

    async def _matching(
        self, index: _Index, wanted: JobFilter, terms: Sequence[str], floor: int, ceiling: int
    ) -> Sequence[Sequence[Any]]:
        """Return the number and name of the index's jobs that match, the glob apart."""
        by_time = bool(wanted.since or wanted.until)
        query = _checked(index.numbers, wanted.states, bool(wanted.queue), by_time, len(terms))
        parameters = {f"term{number}": term for number, term in enumerate(terms)}
        parameters |= index.parameters | _times(wanted)
        return await self._database.rows(
            query, queue=wanted.queue, floor=floor, ceiling=ceiling, **parameters
        )

    async def _load(self, numbers: Sequence[int], wanted: JobFilter) -> list[JobRecord]:
        found = await self._database.rows(_BY_NUMBERS, numbers=numbers) if numbers else ()
        records = sorted(rows.to_records(found), key=lambda job: -job.number)
        return [job for job in records if job.state in (wanted.states or State)]  # As it is now.

    def _index_of_terms(self, terms: Sequence[str]) -> _Index:
        parameters = {"terms": terms, "json": orjson.dumps(terms).decode()}
        return _Index(self._reach_of_terms, _NUMBERS_OF_TERMS, parameters, len(terms))


def _times(wanted: JobFilter) -> dict[str, Any]:
    return {
        "since": wanted.since.timestamp() if wanted.since else -math.inf,
        "until": wanted.until.timestamp() if wanted.until else math.inf,
    }


def _reach(number: sa.Column[int], *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    below = sa.select(number).where(*conditions, number < _CEILING).order_by(number.desc())
    return below.offset(_STEP).limit(1).scalar_subquery()


def _numbers(number: sa.Column[int], *conditions: sa.ColumnElement[bool]) -> Query:
    return sa.select(number.label("number")).where(*conditions, number >= _FLOOR, number < _CEILING)


_QUERIES_OF_EVERY_JOB = sa.select(_reach(jobs.c.number)), _numbers(jobs.c.number)
_NUMBERS_OF_TERMS = _numbers(
    job_terms.c.job, job_terms.c.term.in_(sa.bindparam("terms", expanding=True))
)


@functools.cache
def _queries_of_states(states: frozenset[State], *, by_queue: bool) -> tuple[Query, Query]:
    in_queue, names = [_IN_QUEUE] if by_queue else [], [it.value for it in states or State]
    reaches = (_reach(jobs.c.number, jobs.c.state == name, *in_queue) for name in names)
    each = sa.union_all(*(sa.select(reach.label("reach")) for reach in reaches)).subquery()
    numbers = _numbers(jobs.c.number, jobs.c.state.in_(names), *in_queue)
    return sa.select(sa.func.max(each.c.reach)), numbers


@functools.lru_cache(maxsize=256)
def _checked(
    numbers: Query, states: frozenset[State], by_queue: bool, by_time: bool, terms: int
) -> Query:
    """Select those of the jobs that meet a filter of this form, newest first, with their names.

    Every check is a scalar subquery, which no planner turns into a join that starts elsewhere.
    """
    number = numbers.subquery().c.number
    checks: list[sa.ColumnElement[bool]] = [rows.IS_KEPT]
    checks += [jobs.c.state.in_([state.value for state in states])] if states else []
    checks += [_IN_QUEUE] if by_queue else []
    checks += [jobs.c.submitted_at >= _SINCE, jobs.c.submitted_at < _UNTIL] if by_time else []
    if_met = sa.case((sa.and_(*checks), jobs.c.name))
    name = sa.select(if_met).where(jobs.c.number == number).scalar_subquery()
    has_terms = (
        sa.select(job_terms.c.job)
        .where(job_terms.c.term == sa.bindparam(f"term{index}"), job_terms.c.job == number)
        .scalar_subquery()
        .is_not(None)
        for index in range(terms)
    )
    return sa.select(number, name).where(*has_terms, name.is_not(None)).order_by(number.desc())
