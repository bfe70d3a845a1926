"""Keeps a trigger's place in a job's log, for the next triggerer that runs it.

It is an XCom, since a trigger can write nowhere else. Airflow deletes it when a new try starts.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from airflow.sdk.execution_time.xcom import XCom

from orchestrator.airflow.task_log import TaskLog
from orchestrator.workflows.following import Progress

_KEY = "log_progress"


class SavedProgress:
    """Loads and saves a job's progress. A failure only repeats lines, so it fails no task."""

    def __init__(self, ti: Any, job_id: str, log: TaskLog) -> None:
        self._ti, self._job_id, self._log, self._has_warned = ti, job_id, log, False

    async def load(self) -> Progress:
        saved = await self._call(XCom.get_one)
        if not saved or saved["job_id"] != self._job_id:
            return Progress()
        return Progress(saved["offset"], saved["state"])

    async def save(self, progress: Progress) -> None:
        await self._call(XCom.set, value={"job_id": self._job_id, **asdict(progress)})

    async def _call(self, method: Callable[..., Any], **arguments: Any) -> Any:
        if self._ti is None:  # Under `airflow dags test`, where no other triggerer can follow.
            return None
        ids = {it: getattr(self._ti, it) for it in ("dag_id", "task_id", "run_id", "map_index")}
        try:
            return await asyncio.to_thread(method, key=_KEY, **ids, **arguments)
        except Exception as error:  # An XCom backend may raise anything.
            if not self._has_warned:
                self._log.warn(f"A new triggerer may repeat lines, since XComs fail here: {error}")
            self._has_warned = True
            return None
