"""Reads a workload file into submissions and events that a replay can run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import Field

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.fields import Count, Json, Line, Model, Seconds
from orchestrator.spec.findings import Findings, describe, nearest
from orchestrator.spec.read.documents import parse_documents
from orchestrator.workloads.planning import plan_submission
from simulator import Cluster
from simulator.replay import NodeLoss, Settings, Submission

MAX_JOBS = 200_000
_EXAMPLE = "Write `jobs: [{at: 0s, count: 20, duration: 10m, job: {main: job.py}}]`."


class _Entry(Model):
    at: Seconds = 0
    count: Count = 1
    every: Seconds = 0
    duration: Seconds
    job: Json


class _Event(Model):
    at: Seconds
    remove_node: Line


class Delays(Model):
    driver: Seconds = Settings.driver_delay
    executors: Seconds = Settings.executor_delay
    node: Seconds = Settings.node_delay


class _Outline(Model):
    """Items are read one by one, so that a fault in one does not hide those in the next."""

    jobs: tuple[Any, ...] = ()
    events: tuple[Any, ...] = ()
    delays: Delays = Field(default_factory=Delays)


@dataclass(frozen=True)
class Workload:
    submissions: tuple[Submission, ...]
    losses: tuple[NodeLoss, ...]
    delays: Delays
    warnings: tuple[Fault, ...]


def read_workload(data: bytes, source: str, config: Config, cluster: Cluster) -> Workload:
    """Plan every job, or raise InvalidInput with all of the file's faults."""
    documents = parse_documents(data, source)
    if len(documents) != 1 or not isinstance(documents[0].content, dict):
        found = describe(documents[0].content if documents else None)
        found = f"{len(documents)} documents" if documents[1:] else found
        raise InvalidInput.of(f"Expected one workload, but found {found}.", _EXAMPLE, source=source)
    document, reader = documents[0], _Reader(config, cluster)
    findings = reader.findings
    outline = findings.validate(_Outline, document.content) or _Outline()
    if not document.content.get("jobs"):
        findings.refuse(("jobs",), "The workload has no jobs.", _EXAMPLE)
    submissions = [it for pair in enumerate(outline.jobs) for it in reader.entry(*pair)]
    losses = [it for pair in enumerate(outline.events) for it in reader.event(*pair)]
    if findings.faults:
        raise InvalidInput(map(document.locate, findings.faults))
    warnings = tuple(map(document.locate, findings.warnings))
    return Workload(tuple(submissions), tuple(losses), outline.delays, warnings)


class _Reader:
    def __init__(self, config: Config, cluster: Cluster) -> None:
        self.findings = Findings()
        self._config, self._cluster = config, cluster
        self._planned: dict[bytes, list[Submission]] = {}
        self._total = 0

    def entry(self, index: int, content: Any) -> Iterator[Submission]:
        entry = self.findings.validate(_Entry, content, ("jobs", index))
        job = content.get("job") if isinstance(content, dict) else None
        planned = self._plan(job, ("jobs", index, "job")) if isinstance(job, dict) else []
        if entry is None:
            return
        if self._total + entry.count * len(planned) > MAX_JOBS:
            problem = f"This takes the workload past {MAX_JOBS:,} jobs."
            self.findings.refuse(("jobs", index, "count"), problem, "Replay a part at a time.")
            return
        self._total += entry.count * len(planned)
        for number in range(entry.count):
            suffix = f"-{number + 1}" if entry.count > 1 else ""
            at = entry.at + number * entry.every
            for each in planned:
                yield replace(each, name=each.name + suffix, at=at, duration=entry.duration)

    def event(self, index: int, content: Any) -> Iterator[NodeLoss]:
        if not (event := self.findings.validate(_Event, content, ("events", index))):
            return
        name, known = event.remove_node, self._cluster.state.nodes.rows
        new_nodes = (f"{re.escape(pool.name)}-new-[1-9][0-9]*" for pool in self._config.node_pools)
        if name in known or any(re.fullmatch(pattern, name) for pattern in new_nodes):
            yield NodeLoss(event.at, name)
            return
        match = nearest(name, known)
        fix = f"Did you mean `{match}`?" if match else "Name one that it has, or POOL-new-1."
        problem = f"The snapshot has no node named {name!r}."
        self.findings.refuse(("events", index, "removeNode"), problem, fix)

    def _plan(self, content: Json, path: FieldPath) -> list[Submission]:
        def moved(fault: Fault) -> Fault:
            return replace(fault, path=(*path, *fault.path), source=None, line=None)

        if (text := json.dumps(content).encode()) not in self._planned:
            try:
                file, planned = read_jobs(text), []
                for document in file.documents:
                    with document.locating():
                        planned.append(plan_submission(self._config, document.job))
            except InvalidInput as error:
                self.findings.faults += map(moved, error.faults)
                return []
            self.findings.warnings += map(moved, file.warnings)
            self._planned[text] = planned
        return self._planned[text]
