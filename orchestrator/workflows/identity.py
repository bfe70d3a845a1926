"""Names a try of an Airflow task, for its job's retry key and labels."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import datetime

KEY_LABEL = "airflow-key"
TRY_LABEL = "airflow-try"

_LABEL_LENGTH = 63
_SUFFIX_LENGTH = 8


@dataclass(frozen=True, kw_only=True)
class TaskTry:
    dag_id: str
    task_id: str
    run_id: str
    run_started_at: datetime | None
    map_index: int  # Negative if the task is not mapped.
    try_number: int
    max_tries: int

    @property
    def key(self) -> str:
        """The retry key, which a task keeps over its retries, and which changes when it is cleared.

        Airflow raises `max_tries` on a clear, and at no other time. The run's start tells it from
        a deleted run of the same id, and from the same run in another installation.
        """
        started = self.run_started_at and self.run_started_at.timestamp()
        parts = self.dag_id, self.task_id, self.run_id, started, self.map_index, self.max_tries
        return _digest(json.dumps(parts))[:32]

    @property
    def labels(self) -> dict[str, str]:
        mapped = {"airflow-map-index": str(self.map_index)} if self.map_index >= 0 else {}
        return {
            "airflow-dag": label_value(self.dag_id),
            "airflow-task": label_value(self.task_id),
            "airflow-run": label_value(self.run_id),
            **mapped,
            TRY_LABEL: str(self.try_number),
            KEY_LABEL: self.key,
        }


def label_value(text: str) -> str:
    """Return an id as it is if a label can hold it, or else what it can hold of it, and a hash."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("_.-")
    if safe == text and len(text) <= _LABEL_LENGTH:
        return text
    start = safe[: _LABEL_LENGTH - _SUFFIX_LENGTH - 1]
    return f"{start}-{_digest(text)[:_SUFFIX_LENGTH]}".lstrip("-")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
