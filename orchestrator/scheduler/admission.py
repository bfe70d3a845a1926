"""Puts the live queue to the simulator's admission policy, the same one that replay uses."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import orjson

from orchestrator.clusters.placement import PlacementChecker
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.simulation import gang_of
from orchestrator.records import JobRecord
from orchestrator.spec import Config, Job
from simulator import Gang, NodePool
from simulator.admission import Decision, Ledger, Live, QueueRules, Waiting, decide, exceeds_limits


@dataclass
class Planned:
    """A job, and the plan of one of its attempts."""

    record: JobRecord
    spec: str
    job: Job
    plan: Plan

    @classmethod
    def of(cls, config: Config, record: JobRecord, spec: str, attempt: Attempt) -> Planned:
        job = Job.model_validate(orjson.loads(spec))
        return cls(record, spec, job, make_plan(config, job, attempt))

    def preferring(self, config: Config, node: str) -> Planned:
        attempt = replace(self.plan.attempt, driver_node=node)
        return Planned.of(config, self.record, self.spec, attempt)

    @cached_property
    def gang(self) -> Gang:
        return gang_of(self.plan)

    @property
    def waiting_since(self) -> datetime:
        return self.record.not_before or self.record.submitted_at


def check_queue_limits(config: Config, plan: Plan) -> None:
    queue = config.queues.get(plan.policy.queue)
    if not (queue and queue.limits):
        return
    if excess := exceeds_limits(gang_of(plan), QueueRules(queue.weight, queue.limits)):
        fix = f"Ask for less, use another queue, or raise `queues.{plan.policy.queue}.limits`."
        raise InvalidInput([Fault(("queue",), excess, fix)], code="queue_limit")


class Admission:
    def __init__(self, config: Config, advisor: PlacementChecker) -> None:
        self._advisor = advisor
        self._queues = {name: QueueRules(q.weight, q.limits) for name, q in config.queues.items()}
        self._pools = [NodePool.parse(pool.to_json()) for pool in config.node_pools]
        self._ledger = Ledger()  # Only the thread that decides may touch it.
        self._news: dict[str, Live | None] = {}  # Launches and ends that it has yet to hear of.
        self.places = config.placement == "enforce" and advisor.view.cluster is not None
        # With one queue and no cluster to look at, the order of the line is all that there is.
        self.is_plain = not (self.places or self._queues)

    def launched(self, planned: Planned) -> None:
        if not self.is_plain:
            record = planned.record
            gang, shape, is_endless = planned.gang, planned.plan.shape, record.retries is None
            self._news.pop(record.id, None)
            self._news[record.id] = Live(record.id, record.queue, gang, shape, is_endless)

    def ended(self, job_id: str) -> None:
        if not self.is_plain:
            self._news[job_id] = None

    async def decide(self, due: Sequence[Planned], slots: int, now: datetime) -> list[Decision]:
        """Raise Unavailable while the cluster can't be seen, rather than launch blind."""
        if self.is_plain:
            in_order = sorted(due, key=lambda each: (-each.record.priority, each.record.number))
            return [Decision(each.record.id, "launch", "", None, "") for each in in_order[:slots]]
        cluster = await self._advisor.cluster() if self.places else None
        if self.places and (outage := self._advisor.view.outage):
            raise outage
        news, self._news = self._news, {}  # Taken with the cluster, before anything else can run.

        def choose() -> list[Decision]:
            live = self._ledger
            for job_id, job in news.items():
                if job:
                    live.add(job)
                else:
                    live.remove(job_id)
            waiting = [_waiting(each) for each in due]
            queues, pools, at = self._queues, self._pools, now.timestamp()
            return decide(cluster, waiting, live, queues=queues, pools=pools, slots=slots, now=at)

        return await asyncio.to_thread(choose)


def _waiting(planned: Planned) -> Waiting:
    record, since = planned.record, planned.waiting_since.timestamp()
    return Waiting(
        record.id,
        record.queue,
        record.priority,
        record.number,
        since,
        planned.gang,
        planned.plan.shape,
    )
