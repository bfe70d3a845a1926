"""The config together with everything that is derived from it, as one object.

A request, a cycle of admission or a launch takes the current platform once, and uses it throughout.
So when the platform is replaced, nothing sees part of the old config beside part of the new.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.access.privileges import permitted_clusters
from orchestrator.backends.base import AttemptBlocked, Backend
from orchestrator.clusters.connections import Connections
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.config_changes import config_digest
from orchestrator.errors import BerthError
from orchestrator.listeners import Listeners
from orchestrator.notifications.receivers import Receiver
from orchestrator.plan.simulation import queue_rules
from orchestrator.records import AttemptRecord
from orchestrator.spec import Config, Job
from orchestrator.spec.config import DEFAULT_CLUSTER
from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.admission import QueueRules

# Opens the target of the backend with this name, under the config of one cluster.
OpenTarget = Callable[[Config, str], Awaitable[Target]]


@dataclass(frozen=True, eq=False)
class Platform:
    config: Config
    config_digest: str
    queues: Mapping[str, QueueRules]
    targets: Mapping[str, Target]  # Where new attempts run, by name, in the config's order.
    _open_target: OpenTarget
    _snapshot: ClusterView | None = None  # That of `--cluster`, if jobs don't run on it.
    receivers: tuple[Receiver, ...] = ()  # Of notifications.

    @classmethod
    def of(cls, config: Config, targets: Iterable[Target], open_target: OpenTarget) -> Platform:
        by_name = {target.name: target for target in targets}
        return cls(config, config_digest(config), queue_rules(config), by_name, open_target)

    @classmethod
    async def open(
        cls, config: Config, connections: Connections, receivers: tuple[Receiver, ...] = ()
    ) -> Platform:
        """Connect to the config's clusters and derive the rest, or raise BerthError."""
        # In case the files of instance types have not been read.
        await asyncio.to_thread(
            lambda: [it.catalogue for it in (config, *config.clusters.values())]
        )
        configs = map(config.for_cluster, config.cluster_names)
        targets = [await connections.open_target(each, each.backend) for each in configs]
        is_inspected = not config.clusters and config.backend != "simulated"
        snapshot = await connections.open_snapshot(config) if is_inspected else None
        platform = cls.of(config, targets, connections.open_target)
        return replace(platform, _snapshot=snapshot, receivers=receivers)

    @property
    def max_running(self) -> int | None:
        """How many jobs may be live in all. A backend's own limit holds only for its cluster."""
        if self.config.clusters:
            return self.config.max_running
        return self.config.max_running or self.targets[DEFAULT_CLUSTER].backend.max_running

    def put_in_force(self) -> None:
        """Give the views their instance types. They outlast a config, and keep caches by it."""
        for target in self.targets.values():
            for view in (target.view, self.inspected(target)):
                view.use_instance_types(target.config.catalogue)

    def inspected(self, target: Target) -> ClusterView:
        """Return what checks and the list of nodes show of a target: `--cluster`, or its view."""
        return self._snapshot or target.view

    def targets_for(self, job: Job, of_token: Collection[str] = ()) -> list[Target]:
        """Return those that the job, its queue and its token allow, or raise BerthError if none."""
        names = permitted_clusters(self.config.clusters_of(job), of_token)
        return [self.targets[name] for name in names]

    def find_target(self, cluster: str | None, api_server: str | None) -> Target | None:
        """Return the cluster of an attempt with these two fields, if the config has it.

        One that was launched before the config had `clusters` is known by its address.
        """
        if cluster or not api_server or not self.config.clusters:
            return self.targets.get(cluster or DEFAULT_CLUSTER)
        return next((it for it in self.targets.values() if it.address == api_server), None)

    def defaults_of(self, attempt: AttemptRecord) -> Cluster:
        """Return the `Target.defaults` of an attempt's cluster."""
        target = self.find_target(attempt.cluster, attempt.api_server)
        return target.defaults() if target else Cluster()

    async def target_of(self, attempt: AttemptRecord) -> Target:
        """Return the cluster and the backend that an attempt began on, or raise AttemptBlocked."""
        target = self.find_target(attempt.cluster, attempt.api_server)
        if target and target.config.backend == attempt.backend:
            return target
        if attempt.cluster and not target:
            raise AttemptBlocked(
                f"It was launched on the cluster {attempt.cluster}, which the config lacks.",
                remedy=f"Put {attempt.cluster} back in `clusters`. Then drain it, or declare it "
                "lost, before you remove it.",
                code="cluster_removed",
            )
        config = target.config if target else self.config.model_copy(update={"clusters": {}})
        try:
            return await self._open_target(config, attempt.backend)
        except BerthError as error:
            raise AttemptBlocked(
                f"It was launched on the `{attempt.backend}` backend, which this server cannot "
                f"open. {error.message}",
                remedy=f"{error.remedy} Or serve with that backend until its jobs end.",
                code="backend_unavailable",
            ) from None

    async def backend_of(self, attempt: AttemptRecord) -> Backend:
        """Return the backend to ask about an attempt, or raise Unavailable."""
        target = await self.target_of(attempt)
        async with target.health.while_answering():
            return target.backend


class CurrentPlatform:
    """Holds the platform that is in force. It belongs to the event loop."""

    def __init__(self, platform: Platform) -> None:
        platform.put_in_force()
        self._platform = platform
        self.replacements = Listeners()

    def get(self) -> Platform:
        return self._platform

    def replace(self, platform: Platform) -> None:
        platform.put_in_force()
        self._platform = platform
        self.replacements.notify()

    async def run_with_each(self, work: Callable[[Platform], Coroutine[Any, Any, None]]) -> None:
        """Run endless work, and cancel and start it again whenever the platform is replaced."""
        stopped = asyncio.Event()
        with self.replacements.subscribed(stopped.set):
            while True:
                stopped.clear()
                running = asyncio.create_task(work(self._platform))
                running.add_done_callback(lambda _: stopped.set())
                try:
                    await stopped.wait()
                    if running.done():
                        return running.result()
                finally:
                    await cancel_all(running)
