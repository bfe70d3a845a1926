"""The task that reloads a server's config and certificate. Every replica runs its own.

Guarantees:
- One reload runs at a time. A request that comes during one, or before the server has started, is
  followed by another.
- The files are read and parsed in threads.
- The config and the certificate succeed or fail apart, unless the config names other files for it.
"""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from orchestrator.leader.supervisor import BackgroundTask
from orchestrator.reloading.config_source import ConfigSource
from orchestrator.reloading.files import Contents, is_stream
from orchestrator.reloading.reloaders import (
    CertificateReloader,
    ConfigReloader,
    NotReloadable,
    Reloader,
)
from orchestrator.server import Server
from orchestrator.timing import wait_for

POLL_SECONDS = 1


@dataclass(frozen=True)
class ReloadTask:
    source: ConfigSource | None
    # Both were read before the server loaded them, so that an edit during its start is noticed.
    config_files: Contents
    certificate_files: Contents
    requested: asyncio.Event  # Set it to reload at once.

    def running(self, server: Server) -> AbstractAsyncContextManager[None]:
        """Keep the server's config and certificate current for as long as the block lasts."""
        reloaders = [self._config_reloader(server)]
        if self.certificate_files:
            reloaders.append(CertificateReloader(server, self.certificate_files))
        return server.supervisor.running([BackgroundTask("reload", lambda: self._run(reloaders))])

    def _config_reloader(self, server: Server) -> Reloader:
        if self.source is None:
            return NotReloadable("There is no config to reload: the server was given no --config.")
        if is_stream(self.source.path):
            return NotReloadable(
                f"The config is not reloaded: {self.source.path} is a pipe or a device, which can "
                "be read only once. Restart the server with a regular file."
            )
        return ConfigReloader(server, self.source, self.config_files)

    async def _run(self, reloaders: Sequence[Reloader]) -> None:
        while True:
            is_requested = await wait_for(self.requested, POLL_SECONDS)
            self.requested.clear()
            for reloader in reloaders:
                await (reloader.reload() if is_requested else reloader.poll())
