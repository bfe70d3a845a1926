"""What a backend offers of its executors' output. Any server may ask, not only the leader."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Protocol

from orchestrator.errors import NotFound


class ExecutorLogs(Protocol):
    """The output of one attempt's executors, for as long as their pods or their files exist."""

    async def list_running(self) -> list[int]:
        """Return the ids of the executors that run now."""

    def read(
        self, executor: int, cursor: str = "", *, follow: bool = False, lines: int | None = None
    ) -> AsyncIterator[tuple[bytes, str]]:
        """Yield an executor's output after the cursor, each piece with the cursor that follows it.

        `lines` lets it leave out all but so many last lines. Raise NotFound if that executor has
        not started or is gone, and Unavailable if its output may be had later.
        """


class NoExecutorLogs:
    """For a backend that runs no executors."""

    async def list_running(self) -> list[int]:
        return []

    def read(
        self, executor: int, cursor: str = "", *, follow: bool = False, lines: int | None = None
    ) -> AsyncIterator[tuple[bytes, str]]:
        raise no_such_executor(executor)


def no_such_executor(executor: int) -> NotFound:
    return NotFound(f"There is no executor {executor}.", remedy="Name one that has started.")
