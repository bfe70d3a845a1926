"""The `simulated` backend: the simulator places pods on a snapshot, and no Spark runs."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from orchestrator.backends.base import OnStray
from orchestrator.backends.driver_ui import NO_HEADERS, NoUi, UiResponse
from orchestrator.backends.executor_logs import NoExecutorLogs
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.pod_causes import explain_disruption
from orchestrator.diagnosis.pod_view import Disruption
from orchestrator.diagnosis.refusals import from_simulator
from orchestrator.diagnosis.unscheduled import UNSCHEDULABLE
from orchestrator.errors import Reason
from orchestrator.plan import Plan
from orchestrator.plan.simulation import gang_of
from orchestrator.records import AttemptRecord, Observation
from orchestrator.status import Executors, State
from simulator import Cluster, Gang, NodePool, UnknownPriorityClass, framework
from simulator.gang.autoscaler import Autoscaler
from simulator.model.pod import Candidate, Pod, PodKey
from simulator.preemption import Preemptor, can_preempt
from simulator.replay.consolidation import Consolidation
from simulator.replay.node_changes import add_node, remove_node
from simulator.rules.retries import Blame

# A driver asks for executors only once it is up. That gap is what lets a burst deadlock.
_START_UP_SHARE = 0.1
_BY_POLICY = "A quota or a LimitRange"
_PREEMPTION = Disruption("PreemptionByScheduler", "preempting to accommodate a higher priority pod")


class SimulatedCluster:
    """The nodes, and the attempts that have pods on them. It outlasts a change of config."""

    def __init__(self, cluster: Cluster, job_seconds: float, on_change: Callable[[], None]) -> None:
        self.cluster, self.job_seconds, self._on_change = cluster, job_seconds, on_change
        self.runs: dict[str, SimulatedRun] = {}
        self.pending: dict[SimulatedRun, None] = {}  # Those with pods to place, oldest first.
        self._is_due = False
        self._run_by_pod: dict[PodKey, SimulatedRun] = {}
        self._consolidation = Consolidation(cluster, (), _call_later, self._remove_node)
        self._consolidation.start_timers()

    def schedule_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._schedule)

    def bind(self, run: SimulatedRun, pod: Pod) -> None:
        assert pod.node
        self.cluster.state.add_pod(pod)
        self._run_by_pod[pod.namespace, pod.name] = run
        self._consolidation.pods_changed(pod.node)

    def delete(self, pod: Pod) -> None:
        if self._run_by_pod.pop((pod.namespace, pod.name), None) and pod.node:
            self.cluster.remove_pod(pod.namespace, pod.name)
            self._consolidation.pods_changed(pod.node)

    def nodes_for(self, pod: Candidate) -> Iterator[str]:
        """Yield a node that has room for one such pod after another, preempting where none has."""
        state, policies = self.cluster.state, self.cluster.policies
        yield from framework.best_nodes(state, pod)
        if not can_preempt(state, policies, pod):
            return
        preemptor = Preemptor(state, policies, pod)
        while preemption := preemptor.make_room():
            for victim in preemption.pods:
                if run := self._run_by_pod.pop((victim.namespace, victim.name), None):
                    asyncio.get_running_loop().call_soon(run.preempted, victim)
            yield preemption.node
            yield from framework.best_nodes(state, pod)

    def add_node(self, grown: Cluster, name: str) -> None:
        """Add a node that a pool has in a grown copy of the cluster, with its DaemonSet pods."""
        daemons = [pod for pod in grown.state.pods_on(name) if pod.is_permanent]
        add_node(self.cluster, grown.node(name), daemons)
        self._consolidation.node_added(grown.node(name))

    def _remove_node(self, name: str) -> None:
        remove_node(self.cluster, name)
        self.schedule_soon()

    def _schedule(self) -> None:
        self._is_due = False
        for run in list(self.pending):
            run.place_pods()
        self._consolidation.start_timers()
        self._on_change()


@dataclass(frozen=True)
class SimulatedBackend:
    simulation: SimulatedCluster
    pools: Sequence[NodePool]

    name = "simulated"
    max_running = None
    api_server = None

    async def validate(self, plan: Plan) -> None:
        """Accept any plan: nothing runs, so not even an image is needed."""

    def watching_strays(
        self, namespaces: Iterable[str], on_stray: OnStray
    ) -> AbstractContextManager[None]:
        """Report nothing, as only this server can start anything here."""
        return contextlib.nullcontext()

    @contextlib.asynccontextmanager
    async def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AsyncIterator[SimulatedRun]:
        new = SimulatedRun(self.simulation, self.pools, attempt.name)
        run = self.simulation.runs.setdefault(attempt.name, new)
        run.changed = changed
        yield run

    def executor_logs(self, job_id: str, attempt: AttemptRecord) -> NoExecutorLogs:
        return NoExecutorLogs()

    async def fetch_ui(
        self,
        job_id: str,
        attempt: AttemptRecord,
        target: str,
        headers: Mapping[str, str] = NO_HEADERS,
    ) -> UiResponse:
        message = "The `simulated` backend runs no Spark, so its jobs have no Spark UI."
        raise NoUi(message, remedy="Run the job on another backend.")


@dataclass(eq=False)
class SimulatedRun:
    simulation: SimulatedCluster
    pools: Sequence[NodePool]
    name: str
    changed: Callable[[], None] = lambda: None
    _plan: Plan | None = None
    _bound: dict[str, Pod] = field(default_factory=dict)  # By name. The driver is the first.
    _created: int = -1  # The number of the latest pod. The driver's is 0.
    _wanted: int = 0  # Executors that the driver has asked for.
    _stall: Reason | None = None
    _failure: Reason | None = None
    _timers: list[asyncio.TimerHandle] = field(default_factory=list)
    _is_working: bool = False
    _ended: asyncio.Event = field(default_factory=asyncio.Event)

    async def launch(self, plan: Plan, check_lease: Callable[[], None]) -> None:
        self._begin(plan)

    def _begin(self, plan: Plan) -> None:
        if self._plan is None:
            self._plan = plan
            self._ask_for(0)

    async def observe(self, log: DriverLog, plan: Plan) -> Observation:
        self._begin(plan)  # After a restart, the pods are placed anew: they were only in memory.
        if not self._bound:
            return Observation(State.STARTING, self._stall)
        driver_node, *executors = (str(pod.node) for pod in self._bound.values())
        nodes = dict(sorted(Counter(executors).items()))
        counts = Executors(
            wanted=plan.instances,
            pending=self._wanted - len(executors),
            running=len(executors),
            nodes=nodes,
        )
        if self._failure:
            return Observation(
                State.FAILED, self._failure, Blame.DISRUPTION, driver_node=driver_node
            )
        if self._ended.is_set():
            return Observation(
                State.SUCCEEDED, exit_code=0, driver_node=driver_node, executors=counts
            )
        starved = Blame.NO_ROOM if self._stall and not self._is_working else None
        return Observation(
            State.RUNNING, self._stall, driver_node=driver_node, executors=counts, starved=starved
        )

    async def lift_gates(self, allowance: int, check_lease: Callable[[], None]) -> None:
        """Do nothing, as executors here are a fixed number and have no gates."""

    async def delete_executors(self, plan: Plan, ids: Collection[int]) -> None:
        """Do nothing, as none is ever spent."""

    async def is_current(self) -> bool:
        return True

    async def confirm_removal(self) -> bool:
        return True

    async def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        await self._ended.wait()
        if self._bound and not cursor:
            lines = (f"{pod.name} on {pod.node}\n" for pod in self._bound.values())
            yield f"Simulated: no Spark ran.\n{''.join(lines)}".encode(), "end"

    async def shut_down(self, plan: Plan) -> None:
        """A simulated driver has nothing to save."""

    async def stop(self) -> None:
        self._stop_asking()
        for pod in self._bound.values():
            self.simulation.delete(pod)
        self.simulation.schedule_soon()
        self._ended.set()

    async def remove(self) -> None:
        self.simulation.runs.pop(self.name, None)

    def place_pods(self) -> None:
        assert self._plan
        plan, seconds = self._plan, self.simulation.job_seconds
        gang, had_driver, self._stall = gang_of(plan), bool(self._bound), None
        while len(self._bound) <= self._wanted and not self._stall:
            self._place_next(gang)
        if self._bound and not had_driver:
            self._after(seconds * _START_UP_SHARE, lambda: self._ask_for(plan.instances))
        if len(self._bound) > plan.min_instances and not self._is_working:
            self._is_working = True
            self._after(seconds * (1 - _START_UP_SHARE), self._finish)
        if not self._stall:
            del self.simulation.pending[self]
        self.changed()

    def preempted(self, pod: Pod) -> None:
        """Replace a preempted executor, or fail the attempt if the pod was its driver."""
        if self._ended.is_set() or self._bound.get(pod.name) is not pod:
            return
        if pod.name != next(iter(self._bound)):
            del self._bound[pod.name]
            self._ask_for(self._wanted)
            return
        self._failure, _ = explain_disruption("driver", pod.node, _PREEMPTION)
        self._stop_asking()
        self._finish()

    def _place_next(self, gang: Gang) -> None:
        """Place the driver or the missing executors, until a pool has to grow or they stall."""
        cluster, who = self.simulation.cluster, "an executor" if self._bound else "the driver"
        manifest = gang.executor if self._bound else gang.driver
        pod = cluster.candidate(manifest)
        missing = self._wanted + 1 - len(self._bound) if self._bound else 1
        allowance = cluster.policies.allowance(cluster.state, pod)
        if not (count := min(missing, allowance.pods)):
            refusal = allowance.refusals[0]
            by = "The API server" if isinstance(refusal, UnknownPriorityClass) else _BY_POLICY
            self._stall = from_simulator(refusal).reason(f"{by} refuses {who}.")
            return
        for node in itertools.islice(self.simulation.nodes_for(pod), count):
            number = self._created = self._created + 1
            name = f"{self.name}-exec-{number}" if self._bound else manifest["metadata"]["name"]
            self._bound[name] = pod.bound(name, node)
            self.simulation.bind(self, self._bound[name])
            count -= 1
        if count and not self._grow(gang, pod, count):
            message = f"No node takes {who}: {cluster.evaluate(manifest).message}"
            self._stall = Reason(UNSCHEDULABLE, message, "`berth check` says what to change.")

    def _grow(self, gang: Gang, pod: Candidate, count: int) -> bool:
        """Add a node at once for the first of `count` such pods, and return whether a pool did."""
        cluster = self.simulation.cluster
        autoscaler = Autoscaler(cluster, self.pools)
        if not autoscaler.can_grow:
            return False
        if not self._bound:  # The driver must not use up the pool that its executors need.
            whole = autoscaler.assign(gang.pods(cluster), gang.executors)
            if whole.driver_node and whole.driver_node not in cluster.state.nodes.rows:
                self.simulation.add_node(whole.cluster, whole.driver_node)
                return True
        if grown := autoscaler.grown_for(pod, count):
            self.simulation.add_node(grown, grown.nodes[-1].name)
        return grown is not None

    def _ask_for(self, executors: int) -> None:
        self._wanted = executors
        self.simulation.pending[self] = None
        self.simulation.schedule_soon()

    def _stop_asking(self) -> None:
        for timer in self._timers:
            timer.cancel()
        self.simulation.pending.pop(self, None)

    def _finish(self) -> None:
        self._ended.set()
        self.changed()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append(_call_later(seconds, action))


def _call_later(seconds: float, action: Callable[[], None]) -> asyncio.TimerHandle:
    return asyncio.get_running_loop().call_later(seconds, action)
