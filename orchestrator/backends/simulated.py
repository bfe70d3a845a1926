"""The `simulated` backend: the simulator places pods on a snapshot, and no Spark runs."""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from orchestrator.backends.base import OnStray
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.refusals import from_simulator
from orchestrator.diagnosis.stalls import UNSCHEDULABLE
from orchestrator.errors import Reason
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.simulation import gang_of
from orchestrator.records import AttemptRecord, Observation
from orchestrator.spec.fields import Json
from orchestrator.status import Executors, State
from simulator import Cluster, Gang, NodePool, place
from simulator.rules.retries import Blame

# A driver asks for executors only once it is up. That gap is what lets a burst deadlock.
_START_UP_SHARE = 0.1


class SimulatedCluster:
    """The nodes, and the attempts that have pods on them. It outlasts a change of config."""

    def __init__(self, cluster: Cluster, job_seconds: float, on_change: Callable[[], None]) -> None:
        self.cluster, self.job_seconds, self._on_change = cluster, job_seconds, on_change
        self.runs: dict[str, SimulatedRun] = {}
        self.pending: dict[SimulatedRun, None] = {}  # Those with pods to place, oldest first.
        self._is_due = False

    def schedule_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._schedule)

    def _schedule(self) -> None:
        self._is_due = False
        for run in list(self.pending):
            run.place_pods()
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


@dataclass(eq=False)
class SimulatedRun:
    simulation: SimulatedCluster
    pools: Sequence[NodePool]
    name: str
    changed: Callable[[], None] = lambda: None
    _plan: Plan | None = None
    _bound: list[tuple[Json, str]] = field(default_factory=list)  # The driver is the first.
    _wanted: int = 0  # Executors that the driver has asked for.
    _stall: Reason | None = None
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
        (_, driver_node), *executors = self._bound
        nodes = dict(sorted(Counter(node for _, node in executors).items()))
        counts = Executors(
            wanted=plan.instances,
            pending=self._wanted - len(executors),
            running=len(executors),
            nodes=nodes,
        )
        if self._ended.is_set():
            return Observation(
                State.SUCCEEDED, exit_code=0, driver_node=driver_node, executors=counts
            )
        starved = Blame.NO_ROOM if self._stall and not self._is_working else None
        return Observation(
            State.RUNNING, self._stall, driver_node=driver_node, executors=counts, starved=starved
        )

    async def is_current(self) -> bool:
        return True

    async def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        await self._ended.wait()
        if self._bound and not cursor:
            lines = (f"{pod['metadata']['name']} on {node}\n" for pod, node in self._bound)
            yield f"Simulated: no Spark ran.\n{''.join(lines)}".encode(), "end"

    async def stop(self) -> None:
        for timer in self._timers:
            timer.cancel()
        for pod, _ in self._bound:
            self.simulation.cluster.remove(pod)
        self.simulation.pending.pop(self, None)
        self.simulation.schedule_soon()
        self._ended.set()

    async def remove(self) -> None:
        self.simulation.runs.pop(self.name, None)

    def place_pods(self) -> None:
        assert self._plan
        plan, seconds = self._plan, self.simulation.job_seconds
        had_driver, self._stall = bool(self._bound), None
        while len(self._bound) <= self._wanted and not self._stall:
            self._place_next(plan)
        if self._bound and not had_driver:
            self._after(seconds * _START_UP_SHARE, lambda: self._ask_for(plan.instances))
        if len(self._bound) > plan.min_instances and not self._is_working:
            self._is_working = True
            self._after(seconds * (1 - _START_UP_SHARE), self._finish)
        if not self._stall:
            del self.simulation.pending[self]
        self.changed()

    def _place_next(self, plan: Plan) -> None:
        cluster, who = self.simulation.cluster, "an executor" if self._bound else "the driver"
        pod = predict_pod(plan, "executor" if self._bound else "driver")
        if self._bound:
            pod["metadata"]["name"] = f"{plan.name}-exec-{len(self._bound)}"
        if refusals := cluster.refusals(pod):
            message = f"A quota or a LimitRange refuses {who}."
            self._stall = from_simulator(refusals[0]).reason(message)
            return
        if not self._bound and self.pools:  # Pools grow at once.
            cluster.add_nodes(place(cluster, gang_of(plan), self.pools).new_nodes)
        if node := cluster.schedule(pod) or self._on_a_new_node(pod):
            self._bound.append((pod, node))
        else:
            message = f"No node takes {who}: {cluster.evaluate(pod).message}"
            self._stall = Reason(UNSCHEDULABLE, message, "`berth check` says what to change.")

    def _on_a_new_node(self, pod: Json) -> str | None:
        if not self.pools:
            return None
        cluster, alone = self.simulation.cluster, Gang(pod, pod, executors=0, min_executors=0)
        cluster.add_nodes(place(cluster, alone, self.pools).new_nodes)
        return cluster.schedule(pod)

    def _ask_for(self, executors: int) -> None:
        self._wanted = executors
        self.simulation.pending[self] = None
        self.simulation.schedule_soon()

    def _finish(self) -> None:
        self._ended.set()
        self.changed()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append(asyncio.get_running_loop().call_later(seconds, action))
