"""Puts the live queue to the simulator's admission policy, the same one that replay uses.

The policy runs on a thread of its own, so no other work can delay it, and only that thread touches
the ledger. Launches and ends are noted on the event loop, and reach the ledger with the next
decision, together with the copy of the cluster that was taken at the same moment.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from orchestrator.platform import Platform
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.planning import PlannedJob
from simulator.admission import Decision, Ledger, Live, Waiting, decide


class Admission:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="admission")
        self._ledger = Ledger()
        self._changes: dict[str, Live | None] = {}  # Since the last decision. None is an end.

    def close(self) -> None:
        self._thread.shutdown(wait=False)

    def record_launch(self, attempt: OpenAttempt) -> None:
        job = attempt.job
        self._changes.pop(job.id, None)  # The ledger takes jobs in the order of their launch.
        self._changes[job.id] = Live(
            job.id, job.queue, attempt.gang, attempt.plan.shape, endless=job.retries is None
        )

    def record_end(self, job_id: str) -> None:
        self._changes[job_id] = None

    async def decide(
        self, platform: Platform, due: Sequence[PlannedJob], slots: int, now: datetime
    ) -> list[Decision]:
        """Choose up to `slots` jobs to launch, and say why those that are passed over wait.

        Raise Unavailable while the cluster can't be seen, rather than launch blind.
        """
        cluster, target = None, platform.target
        if platform.config.placement == "enforce":
            cluster = await target.cluster_for_placement()
            if outage := target.view.outage:
                raise outage
        changes, self._changes = self._changes, {}

        def choose() -> list[Decision]:
            for job_id, live in changes.items():
                if live:
                    self._ledger.add(live)
                else:
                    self._ledger.remove(job_id)
            return decide(
                cluster,
                [_as_waiting(each) for each in due],
                self._ledger,
                queues=platform.queues,
                pools=target.pools,
                slots=slots,
                now=now.timestamp(),
            )

        return await asyncio.get_running_loop().run_in_executor(self._thread, choose)


def _as_waiting(planned: PlannedJob) -> Waiting:
    record = planned.record
    return Waiting(
        id=record.id,
        queue=record.queue,
        priority=record.priority,
        number=record.number,
        since=planned.queued_at.timestamp(),
        gang=planned.gang,
        shape=planned.plan.shape,
    )
