"""Puts new contents of the config's files, or of the certificate's, in force, and reports on it."""

from __future__ import annotations

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import structlog

from orchestrator.config_changes import changed_settings, needing_restart, without_restart
from orchestrator.errors import BerthError, InvalidInput
from orchestrator.reloading.config_source import ConfigSource, tls_files
from orchestrator.reloading.files import ChangeDetector, Contents, read_files, refuse_streams
from orchestrator.server import Server
from orchestrator.telemetry.metrics import ReloadMetrics

log = structlog.get_logger()


class Reloader(Protocol):
    async def poll(self) -> None:
        """Reload if the files have changed, and have since stayed the same for a few polls."""

    async def reload(self) -> None:
        """Reload the files as they are now, whether or not they have changed."""


@dataclass(frozen=True)
class NotReloadable:
    """Stands for what has no file to be read again, and answers a request with the reason."""

    reason: str

    async def poll(self) -> None:
        pass

    async def reload(self) -> None:
        log.warning(self.reason)


class FileReloader(ABC):
    """Reloads one thing. A failure is logged and counted, and leaves the old one in force."""

    def __init__(self, subject: str, metrics: ReloadMetrics, loaded: Contents) -> None:
        self._subject, self._metrics = subject, metrics
        self._changes = ChangeDetector(loaded)

    async def poll(self) -> None:
        if self._changes.has_settled_on(contents := await self._read()):
            await self._reload(contents)

    async def reload(self) -> None:
        await self._reload(await self._read())

    @abstractmethod
    async def _read(self) -> Contents: ...

    @abstractmethod
    async def _apply(self, contents: Contents) -> None:
        """Put the contents in force and log that, or raise BerthError."""

    async def _reload(self, contents: Contents) -> None:
        self._changes.mark_handled(contents)
        refused = f"The new {self._subject} is refused, and the old one stays."
        try:
            await self._apply(contents)
        except BerthError as error:
            log.error(f"{refused} {_describe(error)}", code=error.code)
            self._metrics.record(has_succeeded=False)
        except Exception:
            log.exception(f"{refused} Berth failed to load it. Report this.")
            self._metrics.record(has_succeeded=False)
        else:
            self._metrics.record(has_succeeded=True)


class ConfigReloader(FileReloader):
    def __init__(self, server: Server, source: ConfigSource, loaded: Contents) -> None:
        super().__init__("config", server.metrics.config_reloads, loaded)
        self._server, self._source, self._in_force = server, source, loaded

    async def _read(self) -> Contents:
        return await asyncio.to_thread(self._source.read, self._server.config.tls)

    async def _apply(self, contents: Contents) -> None:
        source, running = self._source, self._server.config
        was_empty = await asyncio.to_thread(source.is_empty, self._in_force)
        file = await asyncio.to_thread(source.parse, contents, may_be_empty=was_empty)
        config = without_restart(running, file.config)
        # Replacing a config restarts the clocks of held jobs, so it is not done for nothing.
        if changes := await asyncio.to_thread(changed_settings, running, config):
            await self._server.replace_config(config)
        self._in_force = contents

        for warning in file.warnings:
            log.warning(str(warning))
        if pending := needing_restart(running, file.config):
            log.warning(
                f"Restart the server to change {' and '.join(f'`{it}`' for it in pending)}. "
                "Until then it goes on as it was started.",
                restart_required=pending,
            )
        self._server.metrics.restart_required.set(bool(pending))
        said = "; ".join(f"{kind} {', '.join(names)}" for kind, names in changes.items())
        log.info(f"Reloaded the config: {said or 'nothing in force has changed'}.", **changes)


class CertificateReloader(FileReloader):
    def __init__(self, server: Server, loaded: Contents) -> None:
        super().__init__("TLS certificate", server.metrics.tls_reloads, loaded)
        self._server = server

    async def _read(self) -> Contents:
        return await asyncio.to_thread(read_files, tls_files(self._server.config.tls))

    async def _apply(self, contents: Contents) -> None:
        await asyncio.to_thread(refuse_streams, contents)
        await self._server.reload_certificate()
        log.info(f"Reloaded the TLS certificate from {' and '.join(map(str, contents))}.")


def _describe(error: BerthError) -> str:
    """Give each problem with its fix, as a command does."""
    if isinstance(error, InvalidInput):
        return "\n".join(map(str, error.faults))
    return f"{error.message} {error.remedy}"
