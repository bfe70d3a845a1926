"""`berth serve`: runs a server until a signal stops it."""

from __future__ import annotations

import gc
import os
from dataclasses import replace
from typing import TYPE_CHECKING

import structlog

from orchestrator.api.guards import is_loopback
from orchestrator.api.listening import listen
from orchestrator.backends.local.installation import NotInstalled, find_installation
from orchestrator.cli.cluster_notices import unused_flags_warning, using_text
from orchestrator.cli.config_file import config_flags, default_data_dir, load_config
from orchestrator.cli.options import ServeOptions
from orchestrator.cli.server_options import to_server_options
from orchestrator.cli.signals import reload_signal, stop_signal
from orchestrator.cli.token_files import register_token_files
from orchestrator.errors import InvalidInput
from orchestrator.reloading.config_source import ConfigSource, tls_files
from orchestrator.reloading.files import read_files
from orchestrator.reloading.task import ReloadTask
from orchestrator.server import database_url, serving
from orchestrator.spec import Config
from orchestrator.spec.config import Tls
from orchestrator.telemetry.logs import logging_to_stderr

if TYPE_CHECKING:
    from orchestrator.kube import KubeContext

log = structlog.get_logger()


async def serve(
    options: ServeOptions,
    host: str,
    port: int,
    ui_port: int | None,
    tls_cert: str | None,
    tls_key: str | None,
) -> int:
    if bool(tls_cert) != bool(tls_key):
        raise InvalidInput.of("--tls-cert and --tls-key go together.", "Give both.")
    flags = config_flags(options)
    if tls_cert and tls_key:
        flags["tls"] = Tls(cert=tls_cert, key=tls_key)
    with reload_signal() as requested:
        source = ConfigSource(options.config, flags, os.environ) if options.config else None
        config_files = source.read() if source else {}
        config = load_config(options).model_copy(update=flags)
        certificate_files = read_files(tls_files(config.tls))
        task = ReloadTask(source, config_files, certificate_files, requested)
        with logging_to_stderr(os.environ, is_server=True):
            await _serve(config, options, host, port, ui_port, task)
    return 0


async def _serve(
    config: Config,
    options: ServeOptions,
    host: str,
    port: int,
    ui_port: int | None,
    task: ReloadTask,
) -> None:
    listener = listen(host, port)
    scheme = "https" if config.tls else "http"
    url = f"{scheme}://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    if "local" in config.backends:
        try:
            find_installation(os.environ)
        except NotInstalled as error:
            log.warning(f"{error.message} Jobs will fail until then. {error.remedy}")
    if warning := unused_flags_warning(config, options):
        log.warning(warning)
    data_dir = options.data_dir or default_data_dir()
    server_options = replace(
        to_server_options(options, data_dir), announce=_log_cluster, ui_port=ui_port
    )
    await register_token_files(database_url(config, server_options.data_dir), os.environ)
    with stop_signal(on_hangup=False) as stopped:
        async with serving(config, server_options, listener) as server, task.running(server):
            if not (config.tls or is_loopback(host)):
                log.warning("With no TLS, tokens cross the network in the clear. Set `tls`.")
            _tune_garbage_collection()
            log.info(f"Berth is listening on {url}, with {_places_text(config)}.", url=url)
            await stopped


def _places_text(config: Config) -> str:
    if config.clusters:
        return f"the clusters {', '.join(config.clusters)}"
    return f"the {config.backend} backend"


def _log_cluster(config: Config, context: KubeContext) -> None:
    log.info(using_text(config, context), cluster=context.url, context=context.name)
    if warning := context.namespace_warning(config.namespace):
        log.warning(" ".join(warning))


def _tune_garbage_collection() -> None:
    """Exempt what start-up created from garbage collection, and collect the rest less often.

    A collection pauses the event loop, and most of a server's objects live for hours.
    """
    gc.freeze()
    gc.set_threshold(10_000, 10, 50)
