"""Shares the answers to questions about placement, for as long as they hold."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from orchestrator.clusters.view import ClusterView
from orchestrator.timing import shared_task

T = TypeVar("T")
_MOST_ANSWERS = 1024


@dataclass(frozen=True)
class _Answer:
    task: asyncio.Task[Any]
    asked_at: float
    version: object

    @property
    def is_void(self) -> bool:
        """It failed, or there was no cluster to be seen, which may mend with no change to it."""
        task = self.task
        return task.done() and (task.cancelled() or bool(task.exception()) or task.result() is None)


class Answers:
    def __init__(self, view: ClusterView) -> None:
        self._view = view
        self._answers: dict[Hashable, _Answer] = {}

    async def get(
        self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, T]], *, max_age: float = 0
    ) -> T:
        """Ask, unless the cluster is as it was last time, or that was under `max_age` s ago."""
        moment, version = time.monotonic(), self._view.version
        known = self._answers.get(key)
        is_current = (
            known and version is not None and known.version is version and not known.is_void
        )
        if not (known and (is_current or moment - known.asked_at < max_age)):
            if len(self._answers) >= _MOST_ANSWERS:
                self._answers.clear()
            known = self._answers[key] = _Answer(shared_task(ask()), moment, version)
        answer: T = known.task.result() if known.task.done() else await asyncio.shield(known.task)
        return answer
