"""Reads a workload file into submissions and events that a replay can run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import Field

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.plan.simulation import node_pools
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.fields import Count, Json, Line, Model, Seconds
from orchestrator.spec.messages import closest_match, describe_value
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.validation import FaultCollector
from orchestrator.workloads.planning import plan_submission
from simulator import Cluster
from simulator.gang.autoscaler import Autoscaler
from simulator.replay import NodeLoss, Settings, Submission

MAX_JOBS = 200_000
MAX_PODS = 5_000_000
_NEW_NODE = re.compile("(?P<pool>.+)-new-[1-9][0-9]*")
_EXAMPLE = "Write `jobs: [{at: 0s, count: 20, duration: 10m, job: {main: job.py}}]`."


class _JobEntry(Model):
    """An item of `jobs`: `count` copies of a job, one `every` so many seconds from `at`."""

    at: Seconds = 0
    count: Count = 1
    every: Seconds = 0
    duration: Seconds
    job: Json


class _Event(Model):
    at: Seconds
    remove_node: Line


class Delays(Model):
    """How long a driver, its executors and a new node each take to start."""

    driver: Seconds = Settings.driver_delay
    executors: Seconds = Settings.executor_delay
    node: Seconds = Settings.node_delay


class _WorkloadFile(Model):
    """The file's top level. Items are validated later, one by one, to report all their faults."""

    jobs: tuple[Any, ...] = ()
    events: tuple[Any, ...] = ()
    delays: Delays = Field(default_factory=Delays)


@dataclass(frozen=True)
class Workload:
    """A workload file, with its jobs planned and ready to replay."""

    submissions: tuple[Submission, ...]
    losses: tuple[NodeLoss, ...]
    delays: Delays
    warnings: tuple[Fault, ...]


def read_workload(data: bytes, source: str, config: Config, cluster: Cluster) -> Workload:
    """Read a workload file and plan its jobs, or raise InvalidInput with all of its faults."""
    documents = parse_documents(data, source)
    if len(documents) != 1 or not isinstance(documents[0].content, dict):
        found = describe_value(documents[0].content if documents else None)
        found = f"{len(documents)} documents" if documents[1:] else found
        raise InvalidInput.of(f"Expected one workload, but found {found}.", _EXAMPLE, source=source)
    document, reader = documents[0], _EntryReader(config, cluster)
    collector = reader.collector
    file = collector.validate(_WorkloadFile, document.content) or _WorkloadFile()
    if not document.content.get("jobs"):
        collector.refuse(("jobs",), "The workload has no jobs.", _EXAMPLE)
    submissions = [it for pair in enumerate(file.jobs) for it in reader.submissions(*pair)]
    losses = [it for pair in enumerate(file.events) for it in reader.node_losses(*pair)]
    if collector.faults:
        raise InvalidInput(map(document.locate, collector.faults))
    warnings = tuple(map(document.locate, collector.warnings))
    return Workload(tuple(submissions), tuple(losses), file.delays, warnings)


class _EntryReader:
    """Reads the items of `jobs` and `events`, and collects their faults in `collector`."""

    def __init__(self, config: Config, cluster: Cluster) -> None:
        self.collector = FaultCollector()
        self._config, self._cluster = config, cluster
        self._planned: dict[bytes, list[Submission]] = {}  # Identical jobs are planned once.
        self._jobs = self._pods = 0

    def submissions(self, index: int, content: Any) -> Iterator[Submission]:
        entry = self.collector.validate(_JobEntry, content, ("jobs", index))
        job = content.get("job") if isinstance(content, dict) else None
        planned = self._plan(job, ("jobs", index, "job")) if isinstance(job, dict) else []
        if entry is None:
            return
        jobs = self._jobs + entry.count * len(planned)
        pods = self._pods + entry.count * sum(1 + it.blueprint.gang.executors for it in planned)
        if jobs > MAX_JOBS or pods > MAX_PODS:
            limit = f"{MAX_JOBS:,} jobs" if jobs > MAX_JOBS else f"{MAX_PODS:,} pods"
            problem = f"This takes the workload past {limit}."
            self.collector.refuse(("jobs", index, "count"), problem, "Replay a part at a time.")
            return
        self._jobs, self._pods = jobs, pods
        for number in range(entry.count if planned else 0):
            suffix = f"-{number + 1}" if entry.count > 1 else ""
            at = entry.at + number * entry.every
            for each in planned:
                yield replace(each, name=each.name + suffix, at=at, duration=entry.duration)

    def node_losses(self, index: int, content: Any) -> Iterator[NodeLoss]:
        if not (event := self.collector.validate(_Event, content, ("events", index))):
            return
        name, known = event.remove_node, self._cluster.state.nodes.rows
        new_node = _NEW_NODE.fullmatch(name)
        if name in known or (new_node and new_node["pool"] in self._pools):
            yield NodeLoss(event.at, name)
            return
        match = closest_match(name, [*known, *(f"{pool}-new-1" for pool in self._pools)])
        fix = f"Did you mean `{match}`?" if match else "Name one that it has, or POOL-new-1."
        problem = f"The snapshot has no node named {name!r}."
        self.collector.refuse(("events", index, "removeNode"), problem, fix)

    @cached_property
    def _pools(self) -> list[str]:
        return [it.name for it in Autoscaler(self._cluster, node_pools(self._config)).statuses()]

    def _plan(self, content: Json, path: FieldPath) -> list[Submission]:
        def within_workload(fault: Fault) -> Fault:
            return replace(fault, path=(*path, *fault.path), source=None, line=None)

        if (text := json.dumps(content).encode()) not in self._planned:
            try:
                file, planned = read_jobs(text), []
                for document in file.documents:
                    with document.locating():
                        planned.append(plan_submission(self._config, document.job))
            except InvalidInput as error:
                self.collector.faults += map(within_workload, error.faults)
                return []
            self.collector.warnings += map(within_workload, file.warnings)
            self._planned[text] = planned
        return self._planned[text]
