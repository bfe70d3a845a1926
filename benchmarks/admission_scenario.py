"""Clusters, jobs and other tenants' pods, on which the live scheduler's admission is timed.

It runs in-process. A second simulator stands in for kube-scheduler, outside the timed part. The
timed part is all that the server does: applying watches' events, copying the clusters, deciding.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import itertools
import random
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import orjson

from benchmarks import fleet, jobs, load
from benchmarks.load import Json
from benchmarks.results import WrongResult
from orchestrator.access.redaction import Redactor
from orchestrator.backends.simulated import SimulatedBackend, SimulatedCluster
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.clusters.watched_model import WatchedModel
from orchestrator.plan import Plan, predict_pod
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

_CHURN = 20  # Other tenants' pods that come, and as many that go, before each cycle.
_FULL_POOL = {"pool": "full"}

Step = Callable[[], Awaitable[None]]


async def compare(
    scenarios: Sequence[contextlib.AbstractAsyncContextManager[tuple[Scenario, Step]]], cycles: int
) -> list[float]:
    """Return each scenario's milliseconds a cycle. They take turns, to meet the same noise."""
    async with contextlib.AsyncExitStack() as stack:
        started = [await stack.enter_async_context(each) for each in scenarios]
        for scenario, step in started:
            await step()
            scenario.seconds = 0
        with without_old_garbage():
            for _, step in started * cycles:
                await step()
        return [scenario.seconds * 1000 / cycles for scenario, _ in started]


@contextlib.contextmanager
def without_old_garbage() -> Iterator[None]:
    """One full collection, mostly of the stand-in's objects, would swamp a figure."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def for_the_full_pool(executor: Json) -> Json:
    return executor | {"nodeSelector": _FULL_POOL}


def _tenant_pod(number: int) -> Json:
    """One in ten keeps away from the other pods of its app."""
    app, name = {"app": f"app-{number % 97}"}, f"tenant-{number}"
    rule = {"affinity": away_from(app)} if number % 10 == 0 else {}
    metadata = {"namespace": f"tenant-{number % 5}", "uid": name}
    cpu, memory = f"{100 + number % 400}m", f"{128 + number % 1000}Mi"
    made: Json = pod(name, cpu, memory, labels=app, metadata=metadata, **rule)
    return made


class _Site:
    """One cluster, as Berth's watches show it and as it is. A pod has filled one of its pools."""

    def __init__(self, config: Config, nodes: int) -> None:
        self.model = WatchedModel()
        zones = ({ZONE: f"zone-{index % 3}"} for index in range(nodes))
        objects = [node(f"node-{n}", 32, "128Gi", labels=zone) for n, zone in enumerate(zones)]
        objects.append(node("full", 32, "128Gi", labels=_FULL_POOL | {ZONE: "zone-0"}))
        objects.append(pod("filler", 32, nodeName="full"))
        for each in objects:
            self.model.add(each | {"metadata": each["metadata"] | {"uid": ""}})
        self.model.add_new_nodes()
        self.real = Cluster.from_objects(objects)
        simulated = SimulatedCluster(self.model.cluster, 0, lambda: None)  # It is never called.
        self.target = Target(
            config, SimulatedBackend(simulated, ()), ClusterView(self.model.cluster)
        )


@dataclass
class LiveJob:
    site: _Site
    plan: Plan
    pods: list[Json] = field(default_factory=list)  # Those that are bound.

    def new_pods(self, role: RoleName) -> Iterator[Json]:
        template = predict_pod(self.plan, role)
        for index in range(1 if role == "driver" else self.plan.instances):
            name = f"{template['metadata']['name']}-{index}"
            yield template | {"metadata": template["metadata"] | {"name": name, "uid": name}}


class Scenario:
    """Nodes with two pods of other tenants each: in one cluster, or split among `clusters`.

    Each of several has a label of its own among its defaults, so no two give a job the same plan.
    """

    def __init__(self, nodes: int, rules_in: int = 4, clusters: int = 0) -> None:
        self.seconds = self.planning_seconds = 0.0
        self._job = functools.partial(jobs.unlike, rules_in=rules_in)
        names = (f"cluster-{index}" for index in range(clusters))
        named = {name: {"defaults": {"labels": {"cluster": name}}} for name in names}
        config = Config.model_validate({"defaults": load.PLATFORM, "clusters": named})
        sites = [
            _Site(config.for_cluster(name), nodes // (clusters or 1))
            for name in config.cluster_names
        ]
        self._sites = {site.target.member_name: site for site in sites}
        self._platform = Platform.of(config, (site.target for site in sites), _open_no_target)
        self._admission = Admission()
        self._job_numbers, self._pod_numbers = itertools.count(), itertools.count()
        self._live: dict[str, LiveJob] = {}  # In launch order.
        self._dice = random.Random(0)
        self._tenants = [
            (site, each)
            for site in sites
            for each in self._schedule(site, self._tenant_pods(2 * nodes // len(sites)))
        ]

    def close(self) -> None:
        self._admission.close()

    def submit(self, count: int, executor: Callable[[Json], Json] = dict) -> list[PlannedJob]:
        planned = []
        for number in itertools.islice(self._job_numbers, count):
            manifest = orjson.loads(self._job(number))
            manifest["spec"]["executor"] = executor(manifest["spec"]["executor"])
            (job,) = read_jobs(orjson.dumps(manifest)).jobs
            record, start = record_of(f"j{number:07}", number=number), time.process_time()
            planned.append(plan_next_attempt(self._platform, record, job)[0])
            self.planning_seconds += time.process_time() - start
        return planned

    async def admit(
        self, fitting: Sequence[PlannedJob], held: Sequence[PlannedJob] = ()
    ) -> list[LiveJob]:
        """Run a cycle, which must launch the `fitting` jobs and no others."""
        waiting = [*held, *fitting]
        with self._timing():
            decisions = await self._admission.decide(self._platform, waiting, len(waiting), now())
        expected = {it.record.id: "hold" for it in held}
        expected |= {it.record.id: "launch" for it in fitting}
        if wrong := [it for it in decisions if it.action != expected[it.id]]:
            raise WrongResult(f"The decision on {wrong[0].id} was to {wrong[0].action} it.")
        chosen = {it.id: self._sites[it.cluster] for it in decisions}
        return [self._launch(job, chosen[job.record.id]) for job in fitting]

    def starting(self) -> list[LiveJob]:
        """Return the live jobs that have only a driver."""
        return [it for it in self._live.values() if len(it.pods) == 1]

    def bind(self, launched: Iterable[LiveJob], role: RoleName) -> None:
        for job in launched:
            job.pods += self._schedule(job.site, job.new_pods(role))

    def leave_pending(self, launched: Iterable[LiveJob], role: RoleName) -> None:
        for job in launched:
            self._watch(job.site, list(job.new_pods(role)))

    def end(self, count: int) -> None:
        for job_id in list(itertools.islice(self._live, count)):
            job = self._live.pop(job_id)
            self._delete(job.site, job.pods)
            with self._timing():
                self._admission.record_end(job_id)

    def churn(self) -> None:
        self._dice.shuffle(self._tenants)
        for index, (site, old) in enumerate(self._tenants[:_CHURN]):
            self._delete(site, [old])
            self._tenants[index] = site, self._schedule(site, self._tenant_pods(1))[0]

    def _launch(self, job: PlannedJob, site: _Site) -> LiveJob:
        target, form = site.target, job.forms[site.target]
        record = begin_attempt(job.record, form.plan, target.config)
        attempt = OpenAttempt(record, form.plan, form.gang, Redactor())
        with self._timing():
            self._admission.record_launch(attempt, target.member_name)
        return self._live.setdefault(record.id, LiveJob(site, form.plan))

    def _tenant_pods(self, count: int) -> Iterator[Json]:
        return map(_tenant_pod, itertools.islice(self._pod_numbers, count))

    def _schedule(self, site: _Site, pods: Iterable[Json]) -> list[Json]:
        """Create and bind the pods. The watch sees each twice: pending, and then on its node."""
        pending, bound = list(pods), []
        for each in pending:
            if not (name := site.real.schedule(each)):
                raise WrongResult(f"{each['metadata']['name']} has no place.")
            bound.append(each | {"spec": each["spec"] | {"nodeName": name}})
        fleet.require_no_overcommit(site.real)
        self._watch(site, [*pending, *bound])
        return bound

    def _watch(self, site: _Site, events: Sequence[Json]) -> None:
        with self._timing():
            for each in events:
                site.model.add(each)

    def _delete(self, site: _Site, pods: Sequence[Json]) -> None:
        for each in pods:
            site.real.remove(each)
        with self._timing():
            for each in pods:
                site.model.remove(each)

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds += time.process_time() - start


async def _open_no_target(config: Config, backend: str) -> Target:
    raise WrongResult("Admission has no need to open a cluster.")
