"""The `simulated` backend: the simulator places pods on a snapshot, and no Spark runs."""

from __future__ import annotations

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field, replace

from orchestrator.backends.base import PlanSource
from orchestrator.check import place_plan
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.pod_causes import UNSCHEDULABLE
from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.errors import Reason
from orchestrator.plan import Plan, predict_pod
from orchestrator.records import AttemptRecord, Observation
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, Json
from orchestrator.status import Executors, State
from simulator import Cluster
from simulator.rules.retries import Blame

# A driver asks for executors only once it is up. That gap is what lets a burst deadlock.
_START_UP_SHARE = 0.1


class SimulatedBackend:
    name = "simulated"
    max_running = None

    def __init__(
        self, config: Config, cluster: Cluster, job_seconds: float, on_change: Callable[[], None]
    ) -> None:
        self.config, self.cluster, self.job_seconds = config, cluster, job_seconds
        self._on_change = on_change
        self.runs: dict[str, SimulatedRun] = {}
        self.pending: dict[SimulatedRun, None] = {}  # Those with pods to place, oldest first.
        self._is_due = False

    async def validate(self, plan: Plan) -> None:
        """Nothing runs, so nothing is needed: not even an image."""

    def report_strays(self, namespaces: Iterable[str], to: Callable[[str, int], None]) -> None:
        """Only this server can start anything here."""

    @contextlib.asynccontextmanager
    async def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AsyncIterator[SimulatedRun]:
        run = self.runs.setdefault(attempt.name, SimulatedRun(self, attempt.name))
        run.changed = changed
        yield run

    def schedule_soon(self) -> None:
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._schedule)

    def _schedule(self) -> None:
        self._is_due = False
        for run in list(self.pending):
            run.place_pods()
        self._on_change()


@dataclass(eq=False)
class SimulatedRun:
    backend: SimulatedBackend
    name: str
    changed: Callable[[], None] = lambda: None
    _plan: Plan | None = None
    _bound: list[tuple[Json, str]] = field(default_factory=list)  # The driver is the first.
    _wanted: int = 0  # Executors that the driver has asked for.
    _stall: Reason | None = None
    _timers: list[asyncio.TimerHandle] = field(default_factory=list)
    _is_working: bool = False
    _ended: asyncio.Event = field(default_factory=asyncio.Event)

    async def launch(self, plan: Plan, may_act: Callable[[], None]) -> None:
        self._begin(plan)

    def _begin(self, plan: Plan) -> None:
        if self._plan is None:
            self._plan = plan
            self._ask_for(0)

    async def observe(self, log: DriverLog, plan: PlanSource) -> Observation:
        if self._plan is None and (asked := plan()):
            self._begin(asked)  # The pods lived in the last server's memory: place them anew.
        if self._plan is None:
            message = "The simulated pods went with the last server, and the config has changed."
            return Observation(State.FAILED, Reason("pod_deleted", message, "Submit it again."))
        if not self._bound:
            return Observation(State.STARTING, self._stall)
        (_, driver_node), *executors = self._bound
        nodes = dict(sorted(Counter(node for _, node in executors).items()))
        counts = Executors(
            wanted=self._plan.instances,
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

    async def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        await self._ended.wait()
        if self._bound and not cursor:
            lines = (f"{pod['metadata']['name']} on {node}\n" for pod, node in self._bound)
            yield f"Simulated: no Spark ran.\n{''.join(lines)}".encode(), "end"

    async def stop(self) -> None:
        for timer in self._timers:
            timer.cancel()
        for pod, _ in self._bound:
            self.backend.cluster.remove(pod)
        self.backend.pending.pop(self, None)
        self.backend.schedule_soon()
        self._ended.set()

    async def remove(self) -> None:
        self.backend.runs.pop(self.name, None)

    def place_pods(self) -> None:
        assert self._plan
        plan, seconds = self._plan, self.backend.job_seconds
        had_driver, self._stall = bool(self._bound), None
        while len(self._bound) <= self._wanted and not self._stall:
            self._place_next(plan)
        if self._bound and not had_driver:
            self._after(seconds * _START_UP_SHARE, lambda: self._ask_for(plan.instances))
        if len(self._bound) > plan.min_instances and not self._is_working:
            self._is_working = True
            self._after(seconds * (1 - _START_UP_SHARE), self._finish)
        if not self._stall:
            del self.backend.pending[self]
        self.changed()

    def _place_next(self, plan: Plan) -> None:
        cluster, who = self.backend.cluster, "an executor" if self._bound else "the driver"
        pod = predict_pod(plan, "executor" if self._bound else "driver")
        if self._bound:
            pod["metadata"]["name"] = f"{plan.name}-exec-{len(self._bound)}"
        if cluster.refusals(pod):
            self._stall = explain_refusal(who, "it exceeded quota, or is outside a LimitRange")
            return
        if not self._bound and self.backend.config.node_pools:  # Pools grow at once.
            cluster.add_nodes(place_plan(self.backend.config, plan, cluster).new_nodes)
        if node := cluster.schedule(pod) or self._on_a_new_node(plan, pod):
            self._bound.append((pod, node))
        else:
            message = f"No node takes {who}: {cluster.evaluate(pod).message}"
            self._stall = Reason(UNSCHEDULABLE, message, "`berth check` says what to change.")

    def _on_a_new_node(self, plan: Plan, pod: Json) -> str | None:
        config, cluster = self.backend.config, self.backend.cluster
        if not config.node_pools:
            return None
        alone = replace(plan, instances=0, min_instances=0)
        cluster.add_nodes(place_plan(config, alone, cluster, dict.fromkeys(ROLES, pod)).new_nodes)
        return cluster.schedule(pod)

    def _ask_for(self, executors: int) -> None:
        self._wanted = executors
        self.backend.pending[self] = None
        self.backend.schedule_soon()

    def _finish(self) -> None:
        self._ended.set()
        self.changed()

    def _after(self, seconds: float, action: Callable[[], None]) -> None:
        self._timers.append(asyncio.get_running_loop().call_later(seconds, action))
