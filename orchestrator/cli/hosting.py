"""`serve`, and the private server of a `run` that was given none."""

from __future__ import annotations

import asyncio
import contextlib
import gc
import hashlib
import os
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace
from pathlib import Path

import platformdirs
import structlog

from orchestrator.api.guards import is_loopback
from orchestrator.backends.local.installation import NotInstalled, find_installation
from orchestrator.cli.loading import load_config
from orchestrator.cli.options import Serving
from orchestrator.cli.token_files import accept_token_files
from orchestrator.errors import InvalidInput
from orchestrator.server import ServerOptions, database_url, listen, serving
from orchestrator.spec import Config
from orchestrator.spec.config import Tls
from orchestrator.telemetry.logs import logging_to_stderr

_LONGEST_SOCKET_PATH = 100

log = structlog.get_logger()


def default_data_dir() -> Path:
    return platformdirs.user_data_path("berth")


@contextlib.contextmanager
def interruption() -> Iterator[asyncio.Future[int]]:
    """Yield a future of the first signal to stop. A second one ends the process at once."""
    loop = asyncio.get_running_loop()
    received: asyncio.Future[int] = loop.create_future()

    def on_signal(number: int) -> None:
        if received.done():
            os._exit(128 + number)
        received.set_result(number)

    # Under `nohup`, a hang-up is meant to be ignored.
    hangs_up = signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN
    numbers = (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hangs_up else []))
    for number in numbers:
        loop.add_signal_handler(number, on_signal, number)
    try:
        yield received
    finally:
        for number in numbers:
            loop.remove_signal_handler(number)


async def serve(options: Serving, host: str, port: int, cert: str | None, key: str | None) -> int:
    config = load_config(options)
    if bool(cert) != bool(key):
        raise InvalidInput.of("--tls-cert and --tls-key go together.", "Give both.")
    if cert and key:
        config = config.model_copy(update={"tls": Tls(cert=cert, key=key)})
    with logging_to_stderr(os.environ, is_server=True):
        await _serve(config, options, host, port)
    return 0


async def _serve(config: Config, options: Serving, host: str, port: int) -> None:
    listener = listen(host, port)
    scheme = "https" if config.tls else "http"
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    if config.backend == "local":
        try:
            find_installation(os.environ)
        except NotInstalled as error:
            log.warning(f"{error.message} Jobs will fail until then. {error.remedy}")
    site = _site(options, options.data_dir or default_data_dir())
    await accept_token_files(database_url(config, site.data_dir), os.environ)
    with interruption() as interrupted:
        async with serving(config, site, listener):
            if not (config.tls or is_loopback(host)):
                log.warning("With no TLS, tokens cross the network in the clear. Set `tls`.")
            _calm_the_collector()
            log.info(f"Berth is listening on {url}, with the {config.backend} backend.", url=url)
            await interrupted


@contextlib.asynccontextmanager
async def private_server(config: Config, options: Serving, key: str | None) -> AsyncIterator[str]:
    """Yield the address of a socket in a folder that no other user can open."""
    if config.backend == "local":
        find_installation(os.environ)
    data_dir = options.data_dir
    if data_dir is None and (config.database or key):  # A later run has to find this one's job.
        own = (
            "" if config.database else f"runs/{hashlib.sha256(str(key).encode()).hexdigest()[:16]}"
        )
        data_dir = default_data_dir() / own
    is_short = len(tempfile.gettempdir()) < _LONGEST_SOCKET_PATH - 30
    with (
        logging_to_stderr(os.environ, is_server=False),
        tempfile.TemporaryDirectory(prefix="berth-", dir=None if is_short else "/tmp") as folder,
    ):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(path := f"{folder}/socket")
        site = _site(options, data_dir or Path(folder))
        site = replace(site, working_dir=Path.cwd(), is_temporary=data_dir is None)
        async with serving(config, site, listener):
            yield f"unix:{path}"


def _calm_the_collector() -> None:
    """Most of what a server holds lives for hours, and each look at it stops the event loop."""
    gc.freeze()
    gc.set_threshold(10_000, 10, 50)


def _site(options: Serving, data_dir: Path) -> ServerOptions:
    return ServerOptions(
        data_dir, options.kubeconfig, options.cluster, options.job_seconds, options.isolate
    )
