"""The in-process server that `berth run` starts when it is given no `--server`."""

from __future__ import annotations

import contextlib
import hashlib
import os
import socket
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from orchestrator.backends.local.installation import find_installation
from orchestrator.cli.cluster_notices import name_cluster_and_namespace
from orchestrator.cli.config_file import default_data_dir
from orchestrator.cli.options import ServeOptions
from orchestrator.cli.server_options import to_server_options
from orchestrator.server import serving
from orchestrator.spec import Config
from orchestrator.telemetry.logs import logging_to_stderr

_MAX_TEMP_DIR_LENGTH = 70  # The socket is below it, and a socket's path has about 100 bytes.


@contextlib.asynccontextmanager
async def private_server(
    config: Config, options: ServeOptions, idempotency_key: str | None
) -> AsyncIterator[str]:
    """Run a server, and yield its address: a Unix socket in a folder that only this user opens."""
    if "local" in config.backends:
        find_installation(os.environ)  # Without Spark or Java, fail before a job is submitted.
    data_dir = options.data_dir or _persistent_data_dir(config, idempotency_key)
    parent = None if len(tempfile.gettempdir()) < _MAX_TEMP_DIR_LENGTH else "/tmp"
    with (
        logging_to_stderr(os.environ, is_server=False),
        tempfile.TemporaryDirectory(prefix="berth-", dir=parent) as folder,
    ):
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(path := f"{folder}/socket")
        server_options = replace(
            to_server_options(options, data_dir or Path(folder)),
            working_dir=Path.cwd(),
            is_temporary=data_dir is None,
            announce=name_cluster_and_namespace,
        )
        async with serving(config, server_options, listener):
            yield f"unix:{path}"


def _persistent_data_dir(config: Config, idempotency_key: str | None) -> Path | None:
    """Return a folder that outlives the command, if a later run may have to find this one's job."""
    if config.database:
        return default_data_dir()
    if idempotency_key:
        digest = hashlib.sha256(idempotency_key.encode()).hexdigest()
        return default_data_dir() / "runs" / digest[:16]
    return None
