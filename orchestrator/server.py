"""Puts a server together: the store, the platform, the election and the API.

They start in that order and stop in the reverse, so no request or task outlives what it uses.
"""

from __future__ import annotations

import asyncio
import contextlib
import ipaddress
import os
import socket
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator import open_files
from orchestrator.api import make_app
from orchestrator.api.app import make_ui_app
from orchestrator.api.bundle_ports import BundlePorts
from orchestrator.api.guards import is_loopback
from orchestrator.api.listening import serving_app, ui_listener
from orchestrator.api.spark_ui.routes import SparkUiRoutes
from orchestrator.api.tls import ReplaceableContext, load_certificate
from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.cluster_changes import (
    require_clusters_kept,
    require_live_jobs_followed,
    warn_about_clusters,
)
from orchestrator.clusters.connections import Connections
from orchestrator.config_changes import without_restart
from orchestrator.errors import InvalidInput
from orchestrator.leader.election import run_election
from orchestrator.leader.restored import watch_for_restores
from orchestrator.leader.supervisor import BackgroundTask, Supervisor
from orchestrator.leader.tasks import running_leader_tasks
from orchestrator.notifications.receivers import Receiver, resolve_receivers
from orchestrator.platform import CurrentPlatform, Platform
from orchestrator.scheduler.context import LeaderContext
from orchestrator.server_options import ServerOptions
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.store.leases import Lease
from orchestrator.telemetry.logs import log_change
from orchestrator.telemetry.metrics import Metrics

_DEFAULT_DATABASE = "berth.db"


@dataclass(frozen=True)
class Server:
    """A server that is running."""

    metrics: Metrics
    supervisor: Supervisor
    _platform: CurrentPlatform
    _connections: Connections
    _bundle_ports: BundlePorts
    _tls: ReplaceableContext | None
    _store: Store
    _own_url: str | None

    @property
    def config(self) -> Config:
        """The config that is in force."""
        return self._platform.get().config

    async def replace_config(self, config: Config) -> None:
        """Put a config in force, whole, or raise BerthError and keep the old one.

        The database, and whether there is TLS, stay as they were at the start. Calls to this and
        to `reload_certificate` must not overlap.
        """
        config, certificate = without_restart(self.config, config), None
        receivers = _receivers_of(config, self._own_url)
        if config.tls and config.tls != self.config.tls:
            certificate = await asyncio.to_thread(load_certificate, config.tls)
        try:
            async with self._bundle_ports.opening(config):
                platform = await Platform.open(config, self._connections, receivers)
                await require_clusters_kept(self._store, self._platform.get(), platform)
                await warn_about_clusters(self._store, platform)
                if receivers != self._platform.get().receivers:
                    await self._store.notifications.announce(receivers)
            if self._tls and certificate:
                self._tls.current = certificate
            self._platform.replace(platform)
        finally:
            self._connections.keep_only(self.config)

    async def reload_certificate(self) -> None:
        """Give new connections the certificate in the TLS files, or raise and keep the old one."""
        if self._tls and self.config.tls:
            self._tls.current = await asyncio.to_thread(load_certificate, self.config.tls)


@contextlib.asynccontextmanager
async def serving(
    config: Config, options: ServerOptions, listener: socket.socket, clock: Clock = SYSTEM_CLOCK
) -> AsyncIterator[Server]:
    """Serve on the socket for as long as the block lasts."""
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(listener)
        if for_ui := ui_listener(listener, options.ui_port):
            stack.enter_context(for_ui)
        is_private, tls = listener.family == socket.AF_UNIX, None
        if config.tls:
            tls = ReplaceableContext.of(load_certificate(config.tls, may_prompt=True))
        own_url = None if is_private else _url_of(listener, is_secure=bool(tls))
        receivers = _receivers_of(config, own_url)
        metrics, url = Metrics(), database_url(config, options.data_dir)
        store = await stack.enter_async_context(
            Store.open(
                url, metrics.record_change, log_change, data_dir=options.data_dir, clock=clock
            )
        )
        await store.restores.check()
        if not is_private and not is_loopback(host := listener.getsockname()[0]):
            await _require_tokens(store, host)

        connections = Connections(options, store.bundles, metrics, clock, store.node_shapes)
        stack.push_async_callback(connections.aclose)
        bundle_ports = await stack.enter_async_context(contextlib.aclosing(BundlePorts(store)))
        async with bundle_ports.opening(config):
            platform = CurrentPlatform(await Platform.open(config, connections, receivers))
        await require_live_jobs_followed(store, platform.get())
        await warn_about_clusters(store, platform.get())
        await store.notifications.announce(receivers)  # Before any job can move.

        @contextlib.asynccontextmanager
        async def leading(lease: Lease) -> AsyncIterator[None]:
            context = LeaderContext(platform, store, clock, lease)
            async with running_leader_tasks(context, supervisor, metrics, is_private=is_private):
                with metrics.leader.track_inprogress():
                    yield

        supervisor = Supervisor(metrics)
        election = BackgroundTask("election", lambda: run_election(store, leading), True)
        restores = BackgroundTask("restores", lambda: watch_for_restores(store))
        files = BackgroundTask("open_files", open_files.warn_when_near)
        await stack.enter_async_context(supervisor.running([election, restores, files]))

        ui_port = for_ui.getsockname()[1] if for_ui else None
        spark_ui = SparkUiRoutes(store, platform, clock, ui_port)
        if for_ui:
            await stack.enter_async_context(serving_app(make_ui_app(spark_ui), for_ui, tls))
        app = make_app(store, platform, supervisor, metrics, clock, spark_ui, is_private=is_private)
        await stack.enter_async_context(serving_app(app, listener, None if is_private else tls))
        yield Server(metrics, supervisor, platform, connections, bundle_ports, tls, store, own_url)


def database_url(config: Config, data_dir: Path) -> str:
    return config.database or f"sqlite:///{data_dir / _DEFAULT_DATABASE}"


def existing_database_url(config: Config, data_dir: Path) -> str | None:
    """Return the database's URL, unless it is the default one and no server has made that."""
    is_there = config.database or (data_dir / _DEFAULT_DATABASE).exists()
    return database_url(config, data_dir) if is_there else None


def _receivers_of(config: Config, own_url: str | None) -> tuple[Receiver, ...]:
    """The server of `berth run`, which has no URL and ends with its job, notifies no one."""
    return resolve_receivers(config, os.environ, own_url) if own_url else ()


def _url_of(listener: socket.socket, *, is_secure: bool) -> str:
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        host = socket.gethostname()
    return f"{'https' if is_secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


async def _require_tokens(store: Store, host: str) -> None:
    if not await store.tokens.exist():
        problem = f"There are no tokens, so anyone who reached {host} could run code."
        fix = "Run `berth token create USER --role admin` first, or use --host 127.0.0.1."
        raise InvalidInput.of(problem, fix)
