"""Reads and plans the jobs of a workload's entries, whether they are inline or in files."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import Config, Job
from orchestrator.spec.read.job import JobDocument, JobFile, JobReader
from orchestrator.spec.validation import FaultCollector
from orchestrator.workloads.job_files import find_job_files, read_job_file
from orchestrator.workloads.planning import plan_slot, plan_submission
from simulator.replay import Submission


@dataclass(frozen=True)
class EntryJob:
    """A job, with the path of the entry's `job` field that holds or names it."""

    document: JobDocument
    path: FieldPath

    @property
    def job(self) -> Job:
        return self.document.job

    @property
    def place(self) -> str:
        """Its entry and its file, for a message."""
        source = self.document.document.source
        return f"jobs[{self.path[1]}]" + (f" ({source})" if source else "")


class EntryJobs:
    """Reads and plans identical jobs once, and records their faults in a collector."""

    def __init__(self, config: Config, folder: Path, collector: FaultCollector) -> None:
        self._config, self._folder, self._collector = config, folder, collector
        self._files: dict[bytes | Path, JobFile] = {}
        self._plans: dict[tuple[int, datetime | None], Submission] = {}

    def read(self, given: Any, path: FieldPath) -> list[EntryJob]:
        """Return the jobs of an entry's `job`, without those of faulty files."""
        sources: list[bytes | Path] = []
        if isinstance(given, dict):
            sources.append(json.dumps(given).encode())
        elif isinstance(given, str) and given.strip():
            with self._collector.at(*path):
                sources += find_job_files(given.strip(), self._folder)
        jobs: list[EntryJob] = []
        for source in sources:
            with self._collecting(path):
                jobs += [EntryJob(it, path) for it in self._read_once(source, path).documents]
        return jobs

    def plan(self, job: EntryJob, slot: datetime | None = None) -> Submission | None:
        """Plan a job, or a schedule's job for a slot. Return None if it has faults."""
        if (key := (id(job.document), slot)) not in self._plans:  # `_files` keeps it alive.
            with self._collecting(job.path), job.document.locating():
                self._plans[key], warnings = (
                    plan_slot(self._config, job.job, slot)
                    if slot
                    else plan_submission(self._config, job.job)
                )
                self._collector.warnings += _placed(map(job.document.locate, warnings), job.path)
        return self._plans.get(key)

    def _read_once(self, source: bytes | Path, path: FieldPath) -> JobFile:
        if source not in self._files:
            if isinstance(source, Path):
                self._files[source] = read_job_file(source)
            else:
                self._files[source] = JobReader(source, wants_schedules=True).finish()
            self._collector.warnings += _placed(self._files[source].warnings, path)
        return self._files[source]

    @contextlib.contextmanager
    def _collecting(self, path: FieldPath) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            self._collector.faults += _placed(error.faults, path)


def _placed(faults: Iterable[Fault], path: FieldPath) -> list[Fault]:
    """Move the faults of an inline job to its place in the workload. A file's keep their own."""
    return [it if it.source else replace(it, path=(*path, *it.path), line=None) for it in faults]
