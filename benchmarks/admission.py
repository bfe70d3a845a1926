"""What the live scheduler's admission costs with `placement: enforce`, as the cluster grows.

It runs in-process, and the simulator stands in for kube-scheduler, outside the timed part.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from benchmarks import fleet, load
from benchmarks.load import Json
from benchmarks.results import Row, WrongResult
from orchestrator.placement.advisor import Advisor
from orchestrator.placement.view import ClusterView
from orchestrator.plan import Attempt, predict_pod
from orchestrator.plan.patterns import Planner
from orchestrator.records import now
from orchestrator.scheduler.admission import Admission, Planned
from orchestrator.scheduler.scheduler import LOOK_AHEAD
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, RoleName
from simulator import Cluster
from simulator.admission.jobs import ROLE_LABEL
from tests.simulator.objects import node
from tests.support.specs import record_of

_SHAPES = 6
_JOBS_ON_A_NODE = 8  # They take four cores each, on average.
_BATCH = 20


async def admission_at_size(short: bool) -> list[Row]:
    live, sample = (50, 40) if short else (1000, 400)
    rows = []
    for work, measure in (("with room", _with_room), ("on a full cluster", _when_full)):
        usual, large = [await measure(count, sample) for count in (live, live * 10)]
        name = f"An admission {work}, with {live * 10:,} live"
        rows.append(Row(name, "CPU ms", large, f"{live:,} live", usual, at_most=1.5))
    small, large = [await _burst(count) for count in (live * 2 // 5, live * 2)]
    name = f"An admission in a burst of {live * 2:,} whose executors never appear"
    return [*rows, Row(name, "CPU ms", large, f"A burst of {live * 2 // 5:,}", small, at_most=1.5)]


async def _with_room(live: int, sample: int) -> float:
    """Jobs end and others take their places, a batch at a time."""
    site = _Site(nodes=_roomy(live))
    await site.fill(live)
    with site.sampling():
        for _ in range(sample // _BATCH):
            site.end(_BATCH)
            if len(await site.admit(site.submit(_BATCH))) != _BATCH:
                raise WrongResult("A job was held, though the cluster had room.")
    return site.milliseconds_each()


async def _when_full(live: int, sample: int) -> float:
    """A window of overdue jobs waits, and each cycle follows the end of one job."""
    site = _Site(nodes=live // _JOBS_ON_A_NODE)
    await site.fill(live * 9 // 10)
    waiting = site.submit(LOOK_AHEAD)

    async def cycle() -> int:
        launched = await site.admit(waiting)
        waiting[:] = [it for it in waiting if it.record.id not in launched]
        waiting.extend(site.submit(len(launched)))
        return len(launched)

    while await cycle():
        pass
    with site.sampling():
        for _ in range(sample):
            site.end(1)
            await cycle()
    return site.milliseconds_each()


async def _burst(count: int) -> float:
    """With no kubelet, drivers are bound and every executor stays reserved."""
    site = _Site(nodes=_roomy(count), roles=("driver",))
    with site.sampling():
        await site.fill(count, _BATCH)
    return site.milliseconds_each()


def _roomy(jobs: int) -> int:
    return math.ceil(1.25 * jobs / _JOBS_ON_A_NODE)


def _pods(job: Planned, role: RoleName) -> Iterator[Json]:
    pod = predict_pod(job.plan, role)
    for index in range(1 if role == "driver" else job.plan.instances):
        yield pod | {"metadata": pod["metadata"] | {"name": f"{pod['metadata']['name']}-{index}"}}


class _Site:
    def __init__(self, nodes: int, roles: Sequence[RoleName] = ROLES) -> None:
        objects = [node(f"node-{index}", 32, "128Gi") for index in range(nodes)]
        self._real, self._picture = Cluster.from_objects(objects), Cluster.from_objects(objects)
        self._config = Config.model_validate({"placement": "enforce", "defaults": load.PLATFORM})
        self._admission = Admission(self._config, Advisor(self._config, ClusterView(self._picture)))
        self._planner, self._roles = Planner(self._config), roles
        self._numbers = itertools.count()
        self._pods: dict[str, list[Json]] = {}  # Of live jobs, in launch order.
        self._pending: list[tuple[str, Json]] = []
        self._seconds, self._launches = 0.0, 0

    def submit(self, count: int) -> list[Planned]:
        long_ago, jobs = now() - timedelta(hours=1), []
        for number in itertools.islice(self._numbers, count):
            record = record_of(f"j{number:07}", number=number, not_before=long_ago)
            spec = load.job(number, _SHAPES).decode()
            jobs.append(Planned.of(self._planner, record, spec, Attempt(record.id)))
        return jobs

    async def fill(self, count: int, batch: int = LOOK_AHEAD) -> None:
        while missing := count - len(self._pods):
            if not await self.admit(self.submit(min(missing, batch))):
                raise WrongResult("Every job was held, though the cluster had room.")

    async def admit(self, waiting: Sequence[Planned]) -> set[str]:
        by_id, pods = {it.record.id: it for it in waiting}, self._bind()
        with self._timed():
            for pod in pods:
                self._picture.add(pod)
            decisions = await self._admission.decide(waiting, len(waiting), now())
            launches = [it for it in decisions if it.action == "launch"]
        jobs = [
            by_id[it.id].preferring(self._planner, it.driver_node)
            if it.driver_node
            else by_id[it.id]
            for it in launches
        ]
        for job in jobs:
            self._pods[job.record.id] = []
        for role in self._roles:
            self._pending += [(job.record.id, pod) for job in jobs for pod in _pods(job, role)]
        pods = self._bind()
        with self._timed():
            for job in jobs:
                self._admission.launched(job)
            for pod in pods:
                self._picture.add(pod)
        self._launches += len(jobs)
        return {it.id for it in launches}

    def end(self, count: int) -> None:
        for job_id in list(itertools.islice(self._pods, count)):
            pods = self._pods.pop(job_id)
            self._pending = [it for it in self._pending if it[0] != job_id]
            for pod in pods:
                self._real.remove(pod)
            with self._timed():
                self._admission.ended(job_id)
                for pod in pods:
                    self._picture.remove(pod)

    @contextlib.contextmanager
    def sampling(self) -> Iterator[None]:
        """The collector is spared what came before, most of which is the stand-in's."""
        self._seconds, self._launches = 0.0, 0
        gc.freeze()
        try:
            yield
        finally:
            gc.unfreeze()

    def milliseconds_each(self) -> float:
        fleet.require_no_overcommit(self._picture)
        if not self._launches:
            raise WrongResult("No job was launched.")
        return self._seconds * 1000 / self._launches

    def _bind(self) -> list[Json]:
        """As kube-scheduler would, oldest first."""
        bound, pending, self._pending = [], self._pending, []
        for job_id, pod in pending:
            if node := self._real.schedule(pod):
                self._pods[job_id].append(pod)
                bound.append(pod | {"spec": pod["spec"] | {"nodeName": node}})
            elif pod["metadata"]["labels"][ROLE_LABEL] == "driver":
                raise WrongResult(f"{job_id} was launched, and its driver has no place.")
            else:
                self._pending.append((job_id, pod))
        return bound

    @contextlib.contextmanager
    def _timed(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self._seconds += time.process_time() - start
