"""What the live scheduler's admission costs under `placement: enforce`, with jobs that all differ.

It runs in-process. A second simulator stands in for kube-scheduler, outside the timed part. The
timed part is all that the server does: applying the watch's events, copying the cluster, deciding.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from benchmarks import fleet, jobs, load
from benchmarks.load import Json
from benchmarks.results import Row, WrongResult
from orchestrator.access.redaction import Redactor
from orchestrator.backends.simulated import SimulatedBackend, SimulatedCluster
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.clusters.watched_model import WatchedModel
from orchestrator.plan import predict_pod
from orchestrator.platform import Platform
from orchestrator.scheduler.admission import Admission
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.planning import PlannedJob, plan_next_attempt
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.fields import RoleName
from simulator import Cluster
from tests.simulator.objects import ZONE, away_from, node, pod
from tests.support.clocks import now
from tests.support.specs import begin_attempt, record_of

_CONFIG = Config.model_validate({"placement": "enforce", "defaults": load.PLATFORM})
_JOBS_ON_A_NODE = 4  # They take six of its 32 cores each, on average.
_STARTING_IN = 10  # One live job in this many has executors that are not bound yet.
_HELD = 20
_CHURN = 20  # Other tenants' pods that come, and as many that go, before each cycle.
_TURNOVER = 2  # Jobs that end, and as many that start their executors and that launch.
_BATCH = 20
_FULL_POOL = {"pool": "full"}

Step = Callable[[], Awaitable[None]]


async def admission_at_size(short: bool) -> list[Row]:
    live, few, burst, cycles = (100, 32, 200, 5) if short else (500, 128, 2000, 100)
    many, usual = await _compare([_steady(live * 10), _steady(live)], cycles)
    reserved, bound = await _compare([_idle(few, bound=False), _idle(few, bound=True)], cycles)
    late, early = await _burst(burst)
    return [
        Row(
            f"A cycle of admission with {live * 10:,} live unlike jobs, while other pods churn",
            "CPU ms",
            many,
            f"The same with {live:,}",
            usual,
            at_most=1.5,
        ),
        Row(
            f"A cycle that holds {few} jobs beside {few} live, half with rules, all pods reserved",
            "CPU ms",
            reserved,
            "The same with all pods bound",
            bound,
        ),
        Row(
            f"Admitting one of the last tenth of a burst of {burst:,} whose pods stay pending",
            "CPU ms",
            late,
            "One of the first tenth",
            early,
            at_most=1.5,
        ),
    ]


async def _compare(
    scenarios: Sequence[contextlib.AbstractAsyncContextManager[tuple[_Scenario, Step]]], cycles: int
) -> list[float]:
    """Return each scenario's milliseconds a cycle. They take turns, to meet the same noise."""
    async with contextlib.AsyncExitStack() as stack:
        started = [await stack.enter_async_context(each) for each in scenarios]
        for scenario, step in started:
            await step()
            scenario.seconds = 0
        with _without_old_garbage():
            for _, step in started * cycles:
                await step()
        return [scenario.seconds * 1000 / cycles for scenario, _ in started]


@contextlib.asynccontextmanager
async def _steady(live: int) -> AsyncIterator[tuple[_Scenario, Step]]:
    """Jobs end, start and launch in each cycle, on a cluster whose size follows their number."""
    with contextlib.closing(_Scenario(live // _JOBS_ON_A_NODE)) as scenario:
        starting = live // _STARTING_IN
        for first in range(0, live, _BATCH * 10):
            batch = scenario.submit(min(_BATCH * 10, live - first))
            launched = await scenario.admit(batch)
            scenario.bind(launched, "driver")
            scenario.bind(launched[: max(live - starting - first, 0)], "executor")
        held = scenario.submit(_HELD, _for_the_full_pool)

        async def step() -> None:
            scenario.churn()
            scenario.end(_TURNOVER)
            scenario.bind(scenario.starting()[:_TURNOVER], "executor")
            scenario.bind(await scenario.admit(scenario.submit(_TURNOVER), held), "driver")

        yield scenario, step


@contextlib.asynccontextmanager
async def _idle(live: int, *, bound: bool) -> AsyncIterator[tuple[_Scenario, Step]]:
    """Only other tenants' pods change, on 500 nodes. As many jobs are held as are live."""
    with contextlib.closing(_Scenario(500, rules_in=2)) as scenario:
        launched = await scenario.admit(scenario.submit(live, _with_50_executors))
        if bound:
            scenario.bind(launched, "driver")
            scenario.bind(launched, "executor")
        held = scenario.submit(live, _for_the_full_pool)

        async def step() -> None:
            scenario.churn()
            await scenario.admit([], held)

        yield scenario, step


async def _burst(size: int) -> tuple[float, float]:
    """Return the milliseconds a job at the end of a burst on 1,000 nodes, and at its start."""
    with contextlib.closing(_Scenario(1000)) as scenario:
        await scenario.admit(scenario.submit(1))  # The first cycle reads every pod.
        batches = [scenario.submit(_BATCH) for _ in range(size // _BATCH)]
        scenario.seconds, totals = 0, [0.0]
        with _without_old_garbage():
            for batch in batches:
                launched = await scenario.admit(batch)
                scenario.watch(it for job in launched for it in _pods(job, "driver"))
                totals.append(scenario.seconds * 1000)
    tenth = len(batches) // 10
    return (totals[-1] - totals[-1 - tenth]) / (size // 10), totals[tenth] / (size // 10)


@contextlib.contextmanager
def _without_old_garbage() -> Iterator[None]:
    """One full collection, mostly of the stand-in's objects, would swamp a figure."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def _for_the_full_pool(executor: Json) -> Json:
    return executor | {"nodeSelector": _FULL_POOL}


def _with_50_executors(executor: Json) -> Json:
    return executor | {"instances": 50}


def _pods(job: PlannedJob, role: RoleName) -> Iterator[Json]:
    (form,) = job.forms.values()
    template = predict_pod(form.plan, role)
    for index in range(1 if role == "driver" else form.plan.instances):
        name = f"{template['metadata']['name']}-{index}"
        yield template | {"metadata": template["metadata"] | {"name": name, "uid": name}}


def _tenant_pod(number: int) -> Json:
    """One in ten keeps away from the other pods of its app."""
    app, name = {"app": f"app-{number % 97}"}, f"tenant-{number}"
    rule = {"affinity": away_from(app)} if number % 10 == 0 else {}
    metadata = {"namespace": f"tenant-{number % 5}", "uid": name}
    cpu, memory = f"{100 + number % 400}m", f"{128 + number % 1000}Mi"
    made: Json = pod(name, cpu, memory, labels=app, metadata=metadata, **rule)
    return made


def _platform(cluster: Cluster) -> Platform:
    """Return a platform that sees the cluster. Admission never calls its backend."""
    backend = SimulatedBackend(SimulatedCluster(cluster, 0, lambda: None), pools=())
    target = Target(_CONFIG, backend, ClusterView(cluster))

    async def open_target(_config: Config, _backend: str) -> Target:
        return target

    return Platform.of(_CONFIG, [target], open_target)


@dataclass
class _LiveJob:
    planned: PlannedJob
    pods: list[Json] = field(default_factory=list)  # Those that are bound.


class _Scenario:
    """A cluster with two pods of other tenants for each node, and a pool that one has filled."""

    def __init__(self, nodes: int, rules_in: int = 4) -> None:
        self.seconds = 0.0
        self._job = functools.partial(jobs.unlike, rules_in=rules_in)
        self._model, self._admission = WatchedModel(), Admission()
        self._platform = _platform(self._model.cluster)
        self._job_numbers, self._pod_numbers = itertools.count(), itertools.count()
        self._live: dict[str, _LiveJob] = {}  # In launch order.
        self._dice = random.Random(0)
        zones = ({ZONE: f"zone-{index % 3}"} for index in range(nodes))
        objects = [node(f"node-{n}", 32, "128Gi", labels=zone) for n, zone in enumerate(zones)]
        objects.append(node("full", 32, "128Gi", labels=_FULL_POOL | {ZONE: "zone-0"}))
        objects.append(pod("filler", 32, nodeName="full"))
        for each in objects:
            self._model.add(each | {"metadata": each["metadata"] | {"uid": ""}})
        self._model.add_new_nodes()
        self._real = Cluster.from_objects(objects)
        self._tenants = self._schedule(self._tenant_pods(2 * nodes))

    def close(self) -> None:
        self._admission.close()

    def submit(self, count: int, executor: Callable[[Json], Json] = dict) -> list[PlannedJob]:
        planned = []
        for number in itertools.islice(self._job_numbers, count):
            manifest = orjson.loads(self._job(number))
            manifest["spec"]["executor"] = executor(manifest["spec"]["executor"])
            (job,) = read_jobs(orjson.dumps(manifest)).jobs
            record = record_of(f"j{number:07}", number=number)
            planned.append(plan_next_attempt(self._platform, record, job)[0])
        return planned

    async def admit(
        self, fitting: Sequence[PlannedJob], held: Sequence[PlannedJob] = ()
    ) -> Sequence[PlannedJob]:
        """Run a cycle, which must launch the `fitting` jobs and no others."""
        waiting = [*held, *fitting]
        with self._timing():
            decisions = await self._admission.decide(self._platform, waiting, len(waiting), now())
        expected = {it.record.id: "hold" for it in held}
        expected |= {it.record.id: "launch" for it in fitting}
        if wrong := [it for it in decisions if it.action != expected[it.id]]:
            raise WrongResult(f"The decision on {wrong[0].id} was to {wrong[0].action} it.")
        for job in fitting:
            (form,) = job.forms.values()
            record = begin_attempt(job.record, form.plan, _CONFIG)
            attempt = OpenAttempt(record, form.plan, form.gang, Redactor())
            self._live[record.id] = _LiveJob(job)
            with self._timing():
                self._admission.record_launch(attempt)
        return fitting

    def starting(self) -> list[PlannedJob]:
        """Return the live jobs that have only a driver."""
        return [it.planned for it in self._live.values() if len(it.pods) == 1]

    def bind(self, launched: Iterable[PlannedJob], role: RoleName) -> None:
        for job in launched:
            self._live[job.record.id].pods += self._schedule(_pods(job, role))

    def end(self, count: int) -> None:
        for job_id in list(itertools.islice(self._live, count)):
            self._delete(self._live.pop(job_id).pods)
            with self._timing():
                self._admission.record_end(job_id)

    def churn(self) -> None:
        self._dice.shuffle(self._tenants)
        self._delete(self._tenants[:_CHURN])
        self._tenants[:_CHURN] = self._schedule(self._tenant_pods(_CHURN))

    def watch(self, pods: Iterable[Json]) -> None:
        events = list(pods)
        with self._timing():
            for each in events:
                self._model.add(each)

    def _tenant_pods(self, count: int) -> Iterator[Json]:
        return map(_tenant_pod, itertools.islice(self._pod_numbers, count))

    def _schedule(self, pods: Iterable[Json]) -> list[Json]:
        """Create and bind the pods. The watch sees each twice: pending, and then on its node."""
        pending, bound = list(pods), []
        for each in pending:
            if not (name := self._real.schedule(each)):
                raise WrongResult(f"{each['metadata']['name']} has no place.")
            bound.append(each | {"spec": each["spec"] | {"nodeName": name}})
        fleet.require_no_overcommit(self._real)
        self.watch([*pending, *bound])
        return bound

    def _delete(self, pods: Sequence[Json]) -> None:
        for each in pods:
            self._real.remove(each)
        with self._timing():
            for each in pods:
                self._model.remove(each)

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds += time.process_time() - start
