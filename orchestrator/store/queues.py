"""What is stored of queues: whether each is paused and by whom, and what their jobs add up to."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson
import sqlalchemy as sa
from pydantic import TypeAdapter

from orchestrator.records import ACTIONS_KEPT
from orchestrator.status import Action, State
from orchestrator.store import rows, signals
from orchestrator.store.database import Database
from orchestrator.store.schema import attempts, jobs, queues

PAUSED = sa.select(queues.c.name, queues.c.actions).where(queues.c.is_paused == sa.true())

ACTIONS = TypeAdapter(tuple[Action, ...])
_ALL = sa.select(queues.c.name, queues.c.is_configured, queues.c.is_paused, queues.c.actions)
_IS_NAMED = queues.c.name == sa.bindparam("queue")
_UPDATE = queues.update().where(_IS_NAMED)
_IN_QUEUE = jobs.c.queue == sa.bindparam("queue")
_IS_QUEUED = jobs.c.state == State.QUEUED.value
_IS_LIVE = jobs.c.state.in_([state.value for state in State if state.is_live])
_HAS_JOBS = sa.select(sa.func.min(jobs.c.queue)).where(jobs.c.queue >= sa.bindparam("queue"))
_LIVE_COUNTS = sa.select(jobs.c.state, sa.func.count()).where(_IS_LIVE).group_by(jobs.c.state)
LIVE_ATTEMPTS = (
    sa.select(jobs.c.queue, attempts.c.status)
    .join(attempts, (attempts.c.job == jobs.c.number) & (attempts.c.number == jobs.c.last_attempt))
    .where(_IS_LIVE)
)
# A job that is to be tried again has waited only since the end of its backoff.
_OLDEST = sa.select(
    sa.select(jobs.c.submitted_at)
    .where(_IS_QUEUED, _IN_QUEUE, jobs.c.not_before.is_(None))
    .order_by(jobs.c.number)
    .limit(1)
    .scalar_subquery(),
    sa.select(sa.func.min(jobs.c.not_before))
    .where(_IN_QUEUE, jobs.c.not_before.is_not(None))
    .scalar_subquery(),
)


@dataclass(frozen=True)
class StoredQueue:
    is_configured: bool = False  # The config of the latest leader has it.
    is_paused: bool = False
    actions: tuple[Action, ...] = ()


class QueueStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get_all(self) -> dict[str, StoredQueue]:
        return {
            name: StoredQueue(bool(is_configured), bool(is_paused), ACTIONS.validate_json(actions))
            for name, is_configured, is_paused, actions in await self._database.rows(_ALL)
        }

    async def get_pauses(self) -> dict[str, Action]:
        """Return who paused each queue that is paused, and when."""
        found = await self._database.rows(PAUSED)
        return {name: ACTIONS.validate_json(actions)[-1] for name, actions in found}

    async def set_paused(self, name: str, action: Action, *, is_paused: bool) -> None:
        """Pause or resume a queue, unless it is so already.

        This takes the lock of every write to a job, so no attempt begins after a pause returns.
        """
        async with self._database.writing() as transaction:
            await transaction.run(rows.LOCK_COUNTERS)
            await transaction.run(self._database.insert_new(queues), name=name)
            ((_, _, was_paused, earlier),) = await transaction.run(
                _ALL.where(_IS_NAMED), queue=name
            )
            if was_paused == is_paused:
                return
            actions = ACTIONS.dump_json((*ACTIONS.validate_json(earlier), action)[-ACTIONS_KEPT:])
            await transaction.run(
                _UPDATE, queue=name, is_paused=is_paused, actions=actions.decode()
            )
            await self._database.publish(transaction, [signals.QUEUE, signals.STEERED])
        self._database.signals.send([signals.QUEUE, signals.STEERED])

    async def set_configured(self, names: Collection[str]) -> None:
        """Record the config's queues, for commands that have the database but not the config."""
        if {name for name, it in (await self.get_all()).items() if it.is_configured} == set(names):
            return
        async with self._database.writing() as transaction:
            await transaction.run(rows.LOCK_COUNTERS)
            insert = self._database.insert_new(queues)
            await transaction.run_for_each(insert, [{"name": name} for name in names])
            await transaction.run(queues.update().values(is_configured=queues.c.name.in_(names)))

    async def has_jobs(self, name: str) -> bool:
        """Tell whether any stored job, in any state, is in this queue."""
        return bool((await self._database.rows(_HAS_JOBS, queue=name))[0][0] == name)

    async def count_live(self) -> Counter[State]:
        found = await self._database.rows(_LIVE_COUNTS)
        return Counter({State(state): count for state, count in found})

    async def sum_requests(self) -> dict[str, Counter[str]]:
        """Return what the live jobs of each queue count for against its limits."""
        totals = defaultdict[str, Counter[str]](Counter)
        for queue, attempt in await self._database.rows(LIVE_ATTEMPTS):
            totals[queue].update(orjson.loads(attempt).get("requests", {}))
        return dict(totals)

    async def waiting_since(self, name: str) -> datetime | None:
        """Return when the job that has waited longest in a queue began to wait."""
        (times,) = await self._database.rows(_OLDEST, queue=name)
        oldest = min(filter(None, times), default=None)
        return datetime.fromtimestamp(oldest, UTC) if oldest else None
