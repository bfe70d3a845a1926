"""Opens targets, and keeps what outlasts a config: API clients, watches and simulated pods.

Each of those is opened once, when a target first needs it, however many tasks ask at the same time.
Opening one of a config's `clusters` sends it nothing, so no outage can keep a config from loading.
Each backend is imported only when it is needed, so that a command starts quickly.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from orchestrator.backends.base import Backend, BundleSource
from orchestrator.backends.kubernetes.log_streams import LogStreams
from orchestrator.buckets import Buckets
from orchestrator.clock import Clock
from orchestrator.clusters.check_pool import CheckPool
from orchestrator.clusters.health import Health, ProbedHealth
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import InvalidInput
from orchestrator.plan.simulation import node_pools
from orchestrator.server_options import ServerOptions
from orchestrator.snapshots.reading import load_cluster
from orchestrator.spec import Config
from orchestrator.spec.read.clusters import naming_cluster
from orchestrator.store.node_shapes import NodeShapeStore
from orchestrator.telemetry.metrics import Metrics
from orchestrator.timing import wait_for

if TYPE_CHECKING:
    from orchestrator.backends.kubernetes.tracker import Tracker
    from orchestrator.backends.simulated import SimulatedCluster
    from orchestrator.kube import Kube

_CLOSING_SECONDS = 5  # For what still uses a retired connection to let go of it.


class _Source(NamedTuple):
    """Where a cluster is found. A connection lasts for as long as configs agree on this."""

    cluster: str | None
    kubeconfig: str | None
    context: str | None
    snapshot: Path | None


@dataclass
class _Connection:
    """What is open for one cluster. A change of its backend adds to it."""

    stack: contextlib.AsyncExitStack = field(default_factory=contextlib.AsyncExitStack)
    kubernetes: tuple[Kube, ClusterView, Health] | None = None
    trackers: dict[str, Tracker] = field(default_factory=dict)  # By backend.
    snapshot: ClusterView | None = None
    simulated: SimulatedCluster | None = None

    @property
    def address(self) -> str | None:
        return self.kubernetes[0].url if self.kubernetes else None


class Connections:
    def __init__(
        self,
        options: ServerOptions,
        bundles: BundleSource,
        metrics: Metrics,
        clock: Clock,
        shapes: NodeShapeStore | None = None,
    ) -> None:
        self._options, self._bundles, self._metrics, self._clock = options, bundles, metrics, clock
        self._shapes = shapes
        self._opening, self._is_closed = asyncio.Lock(), asyncio.Event()
        self._open: dict[_Source, _Connection] = {}
        self._closing: set[asyncio.Task[None]] = set()
        self._log_streams, self._checks = LogStreams(), CheckPool(metrics)
        metrics.logs_followed.set_function(lambda: self._log_streams.followed)
        metrics.watches_down.set_function(self._count_failing_watches)

    async def aclose(self) -> None:
        self._is_closed.set()
        await asyncio.gather(*self._closing, *(it.stack.aclose() for it in self._open.values()))

    async def open_target(self, config: Config, backend_name: str) -> Target:
        """Return that backend's target under the config of one cluster, or raise BerthError."""
        async with self._opening:
            with naming_cluster(config):
                if backend_name == "local":
                    return Target(config, self._local(config), ClusterView())
                if backend_name == "simulated":
                    return await self._simulated_target(config)
                return await self._kubernetes_target(config, backend_name)

    async def open_snapshot(self, config: Config) -> ClusterView | None:
        """Return a view of the cluster's snapshot, if any. It is read once, as it may be a pipe."""
        connection = self._connection(source := self._source_of(config))
        if source.snapshot and connection.snapshot is None:
            connection.snapshot = ClusterView(
                await asyncio.to_thread(load_cluster, source.snapshot)
            )
            connection.snapshot.checks = self._checks
        return connection.snapshot

    def keep_only(self, config: Config) -> None:
        """Close the connections to named clusters that this config does not have.

        The server's own goes too once a named cluster has its address, and so follows its jobs.
        """
        kept = {self._source_of(config.for_cluster(name)) for name in config.clusters}
        addresses = {it.address for source, it in self._open.items() if source in kept} - {None}
        for source, connection in list(self._open.items()):
            is_taken_over = connection.address in addresses and not source.snapshot
            if source in kept or not (source.cluster or is_taken_over):
                continue
            del self._open[source]
            if connection.kubernetes:
                connection.kubernetes[-1].retire()
            task = asyncio.create_task(self._close(connection))
            self._closing.add(task)
            task.add_done_callback(self._closing.discard)

    async def _close(self, connection: _Connection) -> None:
        await wait_for(self._is_closed, _CLOSING_SECONDS)
        await connection.stack.aclose()

    def _source_of(self, config: Config) -> _Source:
        options = self._options
        if not (name := config.cluster):
            return _Source(None, options.kubeconfig, options.context, options.snapshot)
        own = config.clusters[name]
        is_simulated = own.snapshot and config.backend == "simulated"
        snapshot = Path(str(own.snapshot)) if is_simulated else None
        return _Source(name, *own.login(options.kubeconfig, options.context), snapshot)

    def _connection(self, source: _Source) -> _Connection:
        return self._open.setdefault(source, _Connection())

    def _local(self, config: Config) -> Backend:
        from orchestrator.backends.local import LocalBackend

        options = self._options
        return LocalBackend(
            options.data_dir.resolve() / "attempts",
            self._bundles,
            Buckets(config.buckets),
            isolate=options.isolate,
            working_dir=options.working_dir,
            ends_with_server=options.is_temporary,
        )

    async def _simulated_target(self, config: Config) -> Target:
        from orchestrator.backends.simulated import SimulatedBackend, SimulatedCluster

        connection, view = (
            self._connection(self._source_of(config)),
            await self.open_snapshot(config),
        )
        if view is None or view.cluster is None:
            problem = "The `simulated` backend needs a cluster to place pods on."
            fix = "Give --cluster a snapshot, as `berth snapshot` prints."
            raise InvalidInput.of(problem, fix)
        connection.simulated = connection.simulated or SimulatedCluster(
            view.cluster, self._options.job_seconds, view.changes.notify
        )
        return Target(config, SimulatedBackend(connection.simulated, node_pools(config)), view)

    async def _kubernetes_target(self, config: Config, backend_name: str) -> Target:
        from orchestrator.backends.direct import DirectBackend
        from orchestrator.backends.kubernetes.fetch_secret import FetchSecretBuilder
        from orchestrator.backends.kubernetes.run import KubernetesContext
        from orchestrator.backends.kubernetes.tracker import Tracker
        from orchestrator.backends.operator.application import collection
        from orchestrator.backends.operator.backend import OperatorBackend

        connection = self._connection(source := self._source_of(config))
        if connection.kubernetes is None:
            connection.kubernetes = await self._connect(config, source, connection.stack)
        kube, view, health = connection.kubernetes
        is_direct = backend_name == "direct"
        if backend_name not in connection.trackers:
            tracker = Tracker(kube, self._metrics, self._clock, None if is_direct else collection)
            connection.stack.push_async_callback(tracker.aclose)
            connection.trackers[backend_name] = tracker
        context = KubernetesContext(
            kube,
            connection.trackers[backend_name],
            FetchSecretBuilder(self._bundles, Buckets(config.buckets), config.bundle_store),
            config.history_server_url,
            self._clock,
            self._log_streams,
        )
        backend = DirectBackend(context) if is_direct else OperatorBackend(context)
        return Target(config, backend, view, health, kube.url)

    async def _connect(
        self, config: Config, source: _Source, stack: contextlib.AsyncExitStack
    ) -> tuple[Kube, ClusterView, Health]:
        from orchestrator.clusters.live import LiveView
        from orchestrator.clusters.node_shapes import NodeShapes
        from orchestrator.kube import Kube

        announce, name = functools.partial(self._options.announce, config), source.cluster
        kube = await stack.enter_async_context(
            Kube.connect(source.kubeconfig, source.context, announce, logs_in_later=bool(name))
        )
        if self._options.is_temporary and not name:
            await kube.call("GET", "/version")  # Its user is waiting, so an outage is an error.
        shapes = NodeShapes(self._shapes, kube.url) if self._shapes else None
        view = LiveView(kube, self._clock, shapes)
        view.checks = self._checks
        await view.restore_shapes()
        stack.push_async_callback(view.aclose)
        if not name:
            return kube, view, Health()
        stack.push_async_callback((health := ProbedHealth(name, kube)).aclose)
        return kube, view, health

    def _count_failing_watches(self) -> int:
        trackers = (it for connection in self._open.values() for it in connection.trackers.values())
        return sum(tracker.count_failing_watches() for tracker in trackers)
