"""Puts the store, a backend, the scheduler and the API together."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import os
import socket
import ssl
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from aiohttp import web

from orchestrator.api import make_app, make_bundle_app
from orchestrator.api.guards import is_loopback
from orchestrator.backends.base import Backend
from orchestrator.buckets import Buckets
from orchestrator.check import load_cluster
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import InvalidInput
from orchestrator.intake import Intake
from orchestrator.leader.election import campaigning
from orchestrator.scheduler.context import Context
from orchestrator.spec import Config
from orchestrator.store import Store
from orchestrator.telemetry.logs import log_change
from orchestrator.telemetry.metrics import Metrics


@dataclass(frozen=True)
class ServerOptions:
    """What the config file doesn't say: where this process runs."""

    data_dir: Path
    kubeconfig: str | None = None
    snapshot: Path | None = None
    job_seconds: float = 1
    isolate: bool = False
    working_dir: Path | None = None
    is_temporary: bool = False  # Nothing will ever open this data again.


def listen(host: str, port: int) -> socket.socket:
    return _bind(host, port, "Choose another with --port.")


@contextlib.asynccontextmanager
async def serving(
    config: Config, site: ServerOptions, listener: socket.socket
) -> AsyncIterator[None]:
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(listener)
        tls, is_private = _tls(config), listener.family == socket.AF_UNIX
        metrics, url = Metrics(), database_url(config, site.data_dir)
        store = await stack.enter_async_context(Store.open(url, metrics.note, log_change))
        if not is_private and not is_loopback(host := listener.getsockname()[0]):
            await _require_tokens(store, host)
        backend, view = await _open_backend(config, site, store, metrics, stack)
        advisor = checker = PlacementChecker(config, view)
        if site.snapshot and config.backend != "simulated":  # Real jobs don't run on a snapshot.
            checker = PlacementChecker(config, ClusterView(load_cluster(site.snapshot)))
        if (address := urlsplit(config.bundle_store or "")).scheme == "http":
            await _serve(make_bundle_app(store), _bundle_listener(address), stack)
        context_for = functools.partial(Context, config, store, backend, advisor, metrics)
        await stack.enter_async_context(campaigning(store, context_for))
        app = make_app(
            store, Intake(config, store, backend, advisor), checker, metrics, is_private=is_private
        )
        await _serve(app, listener, stack, None if is_private else tls)
        yield


def database_url(config: Config, data_dir: Path) -> str:
    return config.database or f"sqlite:///{data_dir / 'berth.db'}"


async def _require_tokens(store: Store, host: str) -> None:
    if not await store.tokens.exist():
        problem = f"There are no tokens, so anyone who reached {host} could run code."
        fix = "Run `berth token create USER --role admin` first, or use --host 127.0.0.1."
        raise InvalidInput.of(problem, fix)


def _tls(config: Config) -> ssl.SSLContext | None:
    if config.tls is None:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(config.tls.cert, config.tls.key)
    except OSError as error:
        problem = f"Cannot load {config.tls.cert} and {config.tls.key}: {error.strerror}."
        fix = "Give a PEM certificate and its key."
        raise InvalidInput.of(problem, fix, path=("tls",)) from None
    return context


async def _open_backend(
    config: Config,
    site: ServerOptions,
    store: Store,
    metrics: Metrics,
    stack: contextlib.AsyncExitStack,
) -> tuple[Backend, ClusterView]:
    """Each is imported only if chosen: the Kubernetes library alone takes half a second."""
    buckets = Buckets(config.buckets)
    if config.backend == "simulated":
        from orchestrator.backends.simulated import SimulatedBackend

        if site.snapshot is None:
            problem = "The `simulated` backend needs a cluster to place pods on."
            raise InvalidInput.of(problem, "Give --cluster a snapshot, as `berth snapshot` prints.")
        shown = ClusterView(nodes := load_cluster(site.snapshot))
        return SimulatedBackend(config, nodes, site.job_seconds, lambda: shown.on_change()), shown
    if config.backend == "local":
        from orchestrator.backends.local import LocalBackend

        folder = site.data_dir.resolve() / "attempts"
        options = site.isolate, site.working_dir, site.is_temporary
        return LocalBackend(folder, store.bundles, buckets, *options), ClusterView()

    from orchestrator.backends.direct import DirectBackend
    from orchestrator.backends.kubernetes.fetch_secret import Shipper
    from orchestrator.backends.kubernetes.run import Cluster
    from orchestrator.backends.kubernetes.tracker import Tracker
    from orchestrator.backends.operator.application import collection
    from orchestrator.backends.operator.backend import OperatorBackend
    from orchestrator.clusters.live import LiveView
    from orchestrator.kube import Kube

    kube = await stack.enter_async_context(Kube.connect(site.kubeconfig))
    if site.is_temporary:  # A server rides out an outage, but someone is waiting for this one.
        await kube.call("GET", "/version")
    is_direct = config.backend == "direct"
    tracker = Tracker(kube, metrics, None if is_direct else collection)
    stack.push_async_callback(tracker.aclose)
    shipper = Shipper(store.bundles, buckets, config.bundle_store)
    cluster = Cluster(kube, tracker, shipper, config.history_server_url)
    view = await stack.enter_async_context(contextlib.aclosing(LiveView(kube)))
    return DirectBackend(cluster) if is_direct else OperatorBackend(cluster), view


async def _serve(
    app: web.Application,
    listener: socket.socket,
    stack: contextlib.AsyncExitStack,
    tls: ssl.SSLContext | None = None,
) -> None:
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=2)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener, backlog=1024, ssl_context=tls).start()


def _bundle_listener(address: SplitResult) -> socket.socket:
    """Take the URL's own address if it is this machine's. A Service's name is not."""
    port, fix = address.port or 80, "Change the port in `bundleStore`."
    try:
        return _bind(str(ipaddress.ip_address(address.hostname or "")), port, fix)
    except (ValueError, InvalidInput):
        return _bind("", port, fix)


def _bind(host: str, port: int, fix: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise InvalidInput.of(f"Cannot listen on {host}:{port}: {cause}.", fix) from None
