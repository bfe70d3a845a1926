"""What is stored of clusters: which are drained or lost, their live jobs, and their leftovers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

import orjson
import sqlalchemy as sa

from orchestrator.records import ACTIONS_KEPT, AttemptRecord, JobRecord
from orchestrator.status import Action
from orchestrator.store import rows, signals
from orchestrator.store.database import Database
from orchestrator.store.queues import ACTIONS, LIVE_ATTEMPTS
from orchestrator.store.schema import clusters, jobs, leftovers

ClusterState = Literal["open", "drained", "lost"]

CLOSED = sa.select(clusters.c.name).where(clusters.c.state != "open")

_ALL = sa.select(clusters.c.name, clusters.c.state, clusters.c.actions)
_IS_NAMED = clusters.c.name == sa.bindparam("cluster")
_LIVE = LIVE_ATTEMPTS.add_columns(jobs.c.id).order_by(jobs.c.number)
_IS_THERE = leftovers.c.cluster == sa.bindparam("cluster")
_LEFTOVERS = sa.select(leftovers.c.job_id, leftovers.c.status).where(_IS_THERE)
_LEFTOVER_COUNTS = sa.select(leftovers.c.cluster, sa.func.count()).group_by(leftovers.c.cluster)
_FORGET = leftovers.delete().where(
    _IS_THERE,
    leftovers.c.job_id == sa.bindparam("job"),
    leftovers.c.attempt == sa.bindparam("number"),
)


@dataclass(frozen=True)
class StoredCluster:
    state: ClusterState = "open"
    actions: tuple[Action, ...] = ()  # The last one gave it that state.


class LiveJob(NamedTuple):
    """A live job, and the two fields of its attempt that say where it is."""

    id: str
    cluster: str | None
    api_server: str | None


class ClusterStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get_all(self) -> dict[str, StoredCluster]:
        return {
            name: StoredCluster(state, ACTIONS.validate_json(actions))
            for name, state, actions in await self._database.rows(_ALL)
        }

    async def set_state(self, name: str, state: ClusterState, action: Action) -> None:
        """Give a cluster a state, unless it has it already. Draining a lost one changes nothing.

        This takes the lock of every write to a job, so no attempt begins after a drain returns.
        """
        topics = [signals.QUEUE, signals.STEERED]
        async with self._database.writing() as transaction:
            await transaction.run(rows.LOCK_COUNTERS)
            await transaction.run(self._database.insert_new(clusters), name=name)
            ((_, old, earlier),) = await transaction.run(_ALL.where(_IS_NAMED), cluster=name)
            if old == state or (old, state) == ("lost", "drained"):
                return
            actions = ACTIONS.dump_json((*ACTIONS.validate_json(earlier), action)[-ACTIONS_KEPT:])
            update = clusters.update().where(_IS_NAMED)
            await transaction.run(update, cluster=name, state=state, actions=actions.decode())
            await self._database.publish(transaction, topics)
        self._database.signals.send(topics)

    async def list_live_jobs(self) -> list[LiveJob]:
        """Return the jobs that are starting or running on any cluster, oldest first."""
        found = ((job_id, orjson.loads(it)) for _, it, job_id in await self._database.rows(_LIVE))
        return [LiveJob(job_id, it.get("cluster"), it.get("apiServer")) for job_id, it in found]

    async def add_leftover(self, cluster: str, job: JobRecord) -> None:
        """Note that the job's last attempt is to be removed there. Only the leader does this."""
        row = {"job_id": job.id, "attempt": job.attempt.number, "cluster": cluster}
        insert = self._database.insert_new(leftovers)
        await self._database.write(insert, **row, status=job.attempt.model_dump_json())
        self._database.signals.send([signals.LEFTOVERS])

    async def list_leftovers(self, cluster: str) -> list[tuple[str, AttemptRecord]]:
        """Return each with the id of its job."""
        found = await self._database.rows(_LEFTOVERS, cluster=cluster)
        return [(job_id, AttemptRecord.model_validate_json(status)) for job_id, status in found]

    async def count_leftovers(self) -> dict[str, int]:
        return {row[0]: row[1] for row in await self._database.rows(_LEFTOVER_COUNTS)}

    async def forget_leftover(self, cluster: str, job_id: str, attempt: int) -> None:
        await self._database.write(_FORGET, cluster=cluster, job=job_id, number=attempt)
