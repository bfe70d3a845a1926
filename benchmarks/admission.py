"""What the live scheduler's admission costs with `placement: enforce`, as the cluster grows.

It runs in-process, and the simulator stands in for kube-scheduler, outside the timed part.
"""

from __future__ import annotations

import contextlib
import gc
import itertools
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from benchmarks import fleet, load
from benchmarks.load import Json
from benchmarks.results import Row, WrongResult
from orchestrator.access.redaction import Redactor
from orchestrator.backends.simulated import SimulatedBackend, SimulatedCluster
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.plan import Attempt, predict_pod
from orchestrator.platform import Platform
from orchestrator.scheduler.admission import Admission
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.planning import PlannedJob, read_spec
from orchestrator.scheduler.queue_front import NEW_JOBS_A_CYCLE
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, RoleName
from simulator import Cluster
from simulator.model.labels import ROLE_LABEL
from tests.simulator.objects import node
from tests.support.clocks import now
from tests.support.specs import begin_attempt, record_of

_SHAPES = 6
_JOBS_ON_A_NODE = 8  # They take four cores each, on average.
_BATCH = 20


Step = Callable[[], Awaitable[object]]


async def admission_at_size(short: bool) -> list[Row]:
    live, steps = (50, 4) if short else (1000, 40)
    burst, small_burst = 2 * live, max(live // 5, _BATCH)
    cases = (
        ("with room, with {:,} live", "{:,} live", _with_room, live * 10, live, steps),
        ("on a full cluster, with {:,} live", "{:,} live", _when_full, live * 10, live, steps * 10),
        (
            "in a burst of {:,} that start no executor",
            "Bursts of {:,}",
            _in_bursts,
            burst,
            small_burst,
            burst // _BATCH,
        ),
    )
    rows = []
    for work, baseline, scenario, large, usual, count in cases:
        ours, theirs = await _compare(scenario, (large, usual), count)
        work = f"An admission {work.format(large)}"
        rows.append(Row(work, "CPU ms", ours, baseline.format(usual), theirs, at_most=1.5))
    return rows


async def _compare(
    scenario: Callable[[int, _Meter], Awaitable[Step]], sizes: Sequence[int], count: int
) -> list[float]:
    """The sizes take turns, so that both meet the same noise."""
    meters = [_Meter() for _ in sizes]
    steps = [await scenario(size, meter) for size, meter in zip(sizes, meters, strict=True)]
    for meter in meters:
        meter.seconds = meter.launches = 0
    gc.freeze()  # One full collection, mostly of the stand-in's objects, would swamp a figure.
    try:
        for step in steps * count:
            await step()
    finally:
        gc.unfreeze()
    if not all(meter.launches for meter in meters):
        raise WrongResult("No job was launched.")
    return [meter.seconds * 1000 / meter.launches for meter in meters]


async def _with_room(live: int, meter: _Meter) -> Step:
    """Jobs end and others take their places, a batch at a time."""
    scenario = _Scenario(meter, _roomy(live))
    await scenario.fill(live)

    async def step() -> None:
        scenario.end(_BATCH)
        await scenario.fill(live)

    return step


async def _when_full(live: int, meter: _Meter) -> Step:
    """Two hundred overdue jobs wait, and each cycle follows the end of one job."""
    scenario = _Scenario(meter, live // _JOBS_ON_A_NODE)
    await scenario.fill(live * 4 // 5)
    waiting = scenario.submit(NEW_JOBS_A_CYCLE)

    async def step(ends: int = 1) -> int:
        scenario.end(ends)
        launched = await scenario.admit(waiting)
        waiting[:] = [it for it in waiting if it.record.id not in launched]
        waiting.extend(scenario.submit(len(launched)))
        return len(launched)

    while await step(ends=0):
        pass
    return step


async def _in_bursts(size: int, meter: _Meter) -> Step:
    """With no kubelet, drivers are bound and every executor stays reserved."""

    def batches() -> Iterator[Awaitable[None]]:
        while True:
            scenario = _Scenario(meter, _roomy(size), roles=("driver",))
            yield from map(scenario.fill, range(_BATCH, size + 1, _BATCH))

    return batches().__next__


@dataclass
class _Meter:
    seconds: float = 0
    launches: int = 0

    @contextlib.contextmanager
    def timing(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds += time.process_time() - start


def _roomy(jobs: int) -> int:
    return math.ceil(1.25 * jobs / _JOBS_ON_A_NODE)


def _pods(job: PlannedJob, role: RoleName) -> Iterator[Json]:
    pod = predict_pod(job.plan, role)
    for index in range(1 if role == "driver" else job.plan.instances):
        yield pod | {"metadata": pod["metadata"] | {"name": f"{pod['metadata']['name']}-{index}"}}


def _platform(config: Config, cluster: Cluster) -> Platform:
    """Return a platform that sees the cluster. Admission never calls its backend."""
    backend = SimulatedBackend(SimulatedCluster(cluster, 0, lambda: None), pools=())
    target = Target(backend, ClusterView(cluster), pools=())

    async def open_target(_backend: str) -> Target:
        return target

    return Platform.of(config, target, open_target)


class _Scenario:
    def __init__(self, meter: _Meter, nodes: int, roles: Sequence[RoleName] = ROLES) -> None:
        objects = [node(f"node-{index}", 32, "128Gi") for index in range(nodes)]
        self._real, self._model = Cluster.from_objects(objects), Cluster.from_objects(objects)
        self._config = Config.model_validate({"placement": "enforce", "defaults": load.PLATFORM})
        self._platform, self._admission = _platform(self._config, self._model), Admission()
        self._roles = roles
        self._numbers = itertools.count()
        self._pods: dict[str, list[Json]] = {}  # Of live jobs, in launch order.
        self._pending: list[tuple[str, Json]] = []
        self._meter = meter

    def submit(self, count: int) -> list[PlannedJob]:
        long_ago, jobs = now() - timedelta(hours=1), []
        for number in itertools.islice(self._numbers, count):
            record = record_of(f"j{number:07}", number=number, not_before=long_ago)
            job = read_spec(self._config, record, load.job(number, _SHAPES).decode())
            jobs.append(PlannedJob.of(self._config, record, job, Attempt(record.id)))
        return jobs

    async def fill(self, count: int) -> None:
        while missing := count - len(self._pods):
            if not await self.admit(self.submit(min(missing, NEW_JOBS_A_CYCLE))):
                raise WrongResult("Every job was held, though the cluster had room.")

    async def admit(self, waiting: Sequence[PlannedJob]) -> set[str]:
        by_id, pods = {it.record.id: it for it in waiting}, self._bind()
        with self._meter.timing():
            for pod in pods:
                self._model.add(pod)
            decisions = await self._admission.decide(self._platform, waiting, len(waiting), now())
            launches = [it for it in decisions if it.action == "launch"]
        jobs = [
            by_id[it.id].preferring(self._config, it.driver_node)
            if it.driver_node
            else by_id[it.id]
            for it in launches
        ]
        for job in jobs:
            self._pods[job.record.id] = []
        for role in self._roles:
            self._pending += [(job.record.id, pod) for job in jobs for pod in _pods(job, role)]
        pods = self._bind()
        records = [begin_attempt(job.record, job.plan, self._config) for job in jobs]
        with self._meter.timing():
            for job, record in zip(jobs, records, strict=True):
                self._admission.record_launch(OpenAttempt(record, job.plan, job.gang, Redactor()))
            for pod in pods:
                self._model.add(pod)
        self._meter.launches += len(jobs)
        fleet.require_no_overcommit(self._real)
        return {it.id for it in launches}

    def end(self, count: int) -> None:
        for job_id in list(itertools.islice(self._pods, count)):
            pods = self._pods.pop(job_id)
            self._pending = [it for it in self._pending if it[0] != job_id]
            for pod in pods:
                self._real.remove(pod)
            with self._meter.timing():
                self._admission.record_end(job_id)
                for pod in pods:
                    self._model.remove(pod)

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
