"""The config together with everything that is derived from it, as one object.

A request, a cycle of admission or a launch takes the current platform once, and uses it throughout.
So when the platform is replaced, nothing sees part of the old config beside part of the new.
"""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.backends.base import AttemptBlocked, Backend
from orchestrator.clusters.connections import Connections
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.config_changes import config_digest
from orchestrator.errors import BerthError, InvalidInput
from orchestrator.listeners import Listeners
from orchestrator.notifications.receivers import Receiver
from orchestrator.plan import Plan
from orchestrator.plan.simulation import queue_limit_fault, queue_rules
from orchestrator.records import AttemptRecord
from orchestrator.spec import Config
from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.admission import QueueRules

# Opens the target of the backend with this name.
OpenTarget = Callable[[str], Awaitable[Target]]


@dataclass(frozen=True, eq=False)
class Platform:
    config: Config
    config_digest: str
    queues: Mapping[str, QueueRules]
    target: Target  # Where new attempts run.
    placement: PlacementChecker
    inspected: ClusterView  # What checks and the list of nodes show: `--cluster`, or the target.
    _open_target: OpenTarget
    receivers: tuple[Receiver, ...] = ()  # Of notifications.

    @classmethod
    def of(
        cls,
        config: Config,
        target: Target,
        open_target: OpenTarget,
        snapshot: ClusterView | None = None,
    ) -> Platform:
        placement, inspected = PlacementChecker(config, target), snapshot or target.view
        for view in (target.view, inspected):  # They outlast a config, and keep caches by it.
            view.use_instance_types(config.catalogue)
        digest, queues = config_digest(config), queue_rules(config)
        return cls(config, digest, queues, target, placement, inspected, open_target)

    @classmethod
    async def open(
        cls, config: Config, connections: Connections, receivers: tuple[Receiver, ...] = ()
    ) -> Platform:
        """Connect to the config's target and derive the rest, or raise BerthError."""
        await asyncio.to_thread(lambda: config.catalogue)  # In case its file has not been read.
        open_target = functools.partial(connections.open_target, config)
        target = await open_target(config.backend)
        snapshot = None if config.backend == "simulated" else await connections.open_snapshot()
        return replace(cls.of(config, target, open_target, snapshot), receivers=receivers)

    async def validate(self, plan: Plan) -> None:
        """Raise InvalidInput if the backend could never run the plan, or its queue never admit it.

        A job must pass this to be accepted, and again to be launched.
        """
        await self.target.backend.validate(plan)
        if fault := queue_limit_fault(self.config, plan):
            raise InvalidInput([fault], code="queue_limit")

    def defaults(self) -> Cluster:
        """Return the LimitRanges that admission counts with, in a cluster that a thread may use."""
        cluster = self.target.view.cluster if self.config.placement == "enforce" else None
        return Cluster(policies=cluster.policies.copy()) if cluster else Cluster()

    async def backend_of(self, attempt: AttemptRecord) -> Backend:
        """Return the backend that an attempt was launched on, or raise AttemptBlocked."""
        if attempt.backend == self.config.backend:
            return self.target.backend
        try:
            return (await self._open_target(attempt.backend)).backend
        except BerthError as error:
            raise AttemptBlocked(
                f"It was launched on the `{attempt.backend}` backend, which this server cannot "
                f"open. {error.message}",
                remedy=f"{error.remedy} Or serve with that backend until its jobs end.",
                code="backend_unavailable",
            ) from None


class CurrentPlatform:
    """Holds the platform that is in force. It belongs to the event loop."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self.replacements = Listeners()

    def get(self) -> Platform:
        return self._platform

    def replace(self, platform: Platform) -> None:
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
