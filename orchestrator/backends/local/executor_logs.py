"""Reads the output of executors that have processes of their own, as under `--isolate`."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from orchestrator.backends.executor_logs import no_such_executor
from orchestrator.backends.local import wrapper
from orchestrator.backends.local.command import Layout
from orchestrator.backends.local.process import read_piece


@dataclass(frozen=True)
class ExecutorFiles:
    layout: Layout

    async def list_running(self) -> list[int]:
        return await asyncio.to_thread(self._running)

    async def read(
        self, executor: int, cursor: str = "", *, follow: bool = False, lines: int | None = None
    ) -> AsyncIterator[tuple[bytes, str]]:
        """Yield what there is now of its stderr, where Spark logs and Python's workers print."""
        if (file := await asyncio.to_thread(self._file_of, executor)) is None:
            raise no_such_executor(executor)
        offset = int(cursor or 0)
        while data := await asyncio.to_thread(read_piece, file, offset):
            offset += len(data)
            yield data, str(offset)

    def _file_of(self, executor: int) -> Path | None:
        return max(self.layout.spark_home.glob(f"work/app-*/{executor}/stderr"), default=None)

    def _running(self) -> list[int]:
        found = set()
        for process in wrapper.marked_processes(str(self.layout.root)):
            with contextlib.suppress(psutil.Error, ValueError, IndexError):
                arguments = process.cmdline()
                found.add(int(arguments[arguments.index("--executor-id") + 1]))
        return sorted(found)
