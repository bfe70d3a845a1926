"""Opens targets, and keeps what outlasts a config: the API client, watches and simulated pods.

Each of those is opened once, when a target first needs it, however many tasks ask at the same time.
Each backend is imported only then too, so that a command starts quickly.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from typing import TYPE_CHECKING

from orchestrator.backends.base import Backend, BundleSource
from orchestrator.backends.kubernetes.log_streams import LogStreams
from orchestrator.buckets import Buckets
from orchestrator.clock import Clock
from orchestrator.clusters.check_pool import CheckPool
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import InvalidInput
from orchestrator.plan.simulation import node_pools
from orchestrator.server_options import ServerOptions
from orchestrator.snapshots.reading import load_cluster
from orchestrator.spec import Config
from orchestrator.store.node_shapes import NodeShapeStore
from orchestrator.telemetry.metrics import Metrics
from simulator import NodePool

if TYPE_CHECKING:
    from orchestrator.backends.kubernetes.tracker import Tracker
    from orchestrator.backends.simulated import SimulatedCluster
    from orchestrator.kube import Kube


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
        self._opening = asyncio.Lock()
        self._stack = contextlib.AsyncExitStack()
        self._kubernetes: tuple[Kube, ClusterView] | None = None
        self._trackers: dict[str, Tracker] = {}  # By backend.
        self._simulated: tuple[SimulatedCluster, ClusterView] | None = None
        self._snapshot: ClusterView | None = None
        self._log_streams, self._checks = LogStreams(), CheckPool(metrics)
        metrics.logs_followed.set_function(lambda: self._log_streams.followed)
        metrics.watches_down.set_function(self._count_failing_watches)

    async def aclose(self) -> None:
        await self._stack.aclose()

    async def open_target(self, config: Config, backend_name: str) -> Target:
        """Return that backend's target under the config, or raise BerthError."""
        pools = node_pools(config)
        async with self._opening:
            if backend_name == "local":
                return Target(self._local(config), ClusterView(), pools)
            if backend_name == "simulated":
                return await self._simulated_target(pools)
            return await self._kubernetes_target(config, backend_name, pools)

    async def open_snapshot(self) -> ClusterView | None:
        """Return a view of the `--cluster` file, if any. It is read once, as it may be a pipe."""
        if (file := self._options.snapshot) and self._snapshot is None:
            self._snapshot = ClusterView(await asyncio.to_thread(load_cluster, file))
            self._snapshot.checks = self._checks
        return self._snapshot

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

    async def _simulated_target(self, pools: tuple[NodePool, ...]) -> Target:
        from orchestrator.backends.simulated import SimulatedBackend, SimulatedCluster

        if self._simulated is None:
            opened = await self.open_snapshot()
            if opened is None or opened.cluster is None:
                problem = "The `simulated` backend needs a cluster to place pods on."
                fix = "Give --cluster a snapshot, as `berth snapshot` prints."
                raise InvalidInput.of(problem, fix)
            seconds = self._options.job_seconds
            self._simulated = (
                SimulatedCluster(opened.cluster, seconds, opened.changes.notify),
                opened,
            )
        simulated, view = self._simulated
        return Target(SimulatedBackend(simulated, pools), view, pools)

    async def _kubernetes_target(
        self, config: Config, backend_name: str, pools: tuple[NodePool, ...]
    ) -> Target:
        from orchestrator.backends.direct import DirectBackend
        from orchestrator.backends.kubernetes.fetch_secret import FetchSecretBuilder
        from orchestrator.backends.kubernetes.run import KubernetesContext
        from orchestrator.backends.kubernetes.tracker import Tracker
        from orchestrator.backends.operator.application import collection
        from orchestrator.backends.operator.backend import OperatorBackend

        kube, view = self._kubernetes = self._kubernetes or await self._connect(config)
        is_direct = backend_name == "direct"
        if backend_name not in self._trackers:
            tracker = Tracker(kube, self._metrics, self._clock, None if is_direct else collection)
            self._stack.push_async_callback(tracker.aclose)
            self._trackers[backend_name] = tracker
        context = KubernetesContext(
            kube,
            self._trackers[backend_name],
            FetchSecretBuilder(self._bundles, Buckets(config.buckets), config.bundle_store),
            config.history_server_url,
            self._clock,
            self._log_streams,
        )
        backend = DirectBackend(context) if is_direct else OperatorBackend(context)
        return Target(backend, view, pools)

    async def _connect(self, config: Config) -> tuple[Kube, ClusterView]:
        from orchestrator.clusters.live import LiveView
        from orchestrator.clusters.node_shapes import NodeShapes
        from orchestrator.kube import Kube

        options = self._options
        announce = functools.partial(options.announce, config)
        connecting = Kube.connect(options.kubeconfig, options.context, announce)
        kube = await self._stack.enter_async_context(connecting)
        if options.is_temporary:  # Its user is waiting, so an outage is an error.
            await kube.call("GET", "/version")
        shapes = NodeShapes(self._shapes, kube.url) if self._shapes else None
        view = LiveView(kube, self._clock, shapes)
        view.checks = self._checks
        await view.restore_shapes()
        return kube, await self._stack.enter_async_context(contextlib.aclosing(view))

    def _count_failing_watches(self) -> int:
        return sum(tracker.count_failing_watches() for tracker in self._trackers.values())
