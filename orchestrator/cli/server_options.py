"""Translates a command's flags into the options of the server that it starts."""

from __future__ import annotations

from pathlib import Path

from orchestrator.cli.options import ServeOptions
from orchestrator.server_options import ServerOptions


def to_server_options(options: ServeOptions, data_dir: Path) -> ServerOptions:
    return ServerOptions(
        data_dir,
        options.kubeconfig,
        options.cluster,
        options.job_seconds,
        options.isolate,
        context=options.context,
    )
