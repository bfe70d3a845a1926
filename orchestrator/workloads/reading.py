"""Reads a workload file into submissions and events that a replay can run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field

from orchestrator.check.formatting import format_names
from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec import Config
from orchestrator.spec.fields import Count, Line, Model, Seconds
from orchestrator.spec.messages import closest_match, describe_value
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.schedules.cron import EPOCH
from orchestrator.spec.schedules.model import Schedule, TimeZone
from orchestrator.spec.validation import FaultCollector, InvalidValue
from orchestrator.workloads.entry_jobs import EntryJob, EntryJobs
from orchestrator.workloads.events import read_events
from orchestrator.workloads.slots import ScheduleEntry, list_slots
from orchestrator.workloads.snapshots import Snapshots
from orchestrator.workloads.window import (
    DEFAULT_LENGTH,
    FROM_FLAG,
    TO_FLAG,
    Window,
    WindowFlags,
    read_window,
)
from simulator.replay import NodeLoss, Settings, Submission

MAX_JOBS = 200_000
MAX_PODS = 5_000_000
_EXAMPLE = "Write `jobs: [{at: 0s, count: 20, duration: 10m, job: {main: job.py}}]`."
_NO_FLAGS = WindowFlags()
_FIX_BY_ARRIVAL_FIELD = {
    "at": "Remove it. The workload's `start` says from when slots count.",
    "count": "Remove it. For several such schedules, list each under its own name.",
    "every": 'Remove it, or write `cron: "@every 10m"` in the schedule.',
}


def _job_or_path(value: Any) -> Any:
    if isinstance(value, dict) or (isinstance(value, str) and value.strip()):
        return value
    problem = f"Expected a job or a path, but found {describe_value(value)}."
    raise InvalidValue.of(problem, "Write `job: {main: job.py}`, `job: etl.yaml` or a folder.")


class _JobEntry(Model):
    """An item of `jobs`: `count` copies of a job, one `every` so many seconds from `at`.

    A job with a schedule arrives at its slots instead.
    """

    at: Seconds = 0
    count: Count = 1
    every: Seconds = 0
    duration: Seconds
    durations: dict[Line, Seconds] = Field(default_factory=dict)
    job: Annotated[Any, BeforeValidator(_job_or_path)]

    def duration_of(self, name: str) -> float:
        return self.durations.get(name, self.duration)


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
    start: Line | None = None
    length: Seconds = DEFAULT_LENGTH
    time_zone: TimeZone | None = None


@dataclass(frozen=True)
class Workload:
    """A workload file, with its jobs planned and ready to replay."""

    submissions: tuple[Submission, ...]
    losses: tuple[NodeLoss, ...]
    delays: Delays
    warnings: tuple[Fault, ...]
    schedules: Mapping[str, Schedule] = field(default_factory=dict)
    window: Window | None = None
    """None if there are no schedules."""


def read_workload(
    data: bytes,
    source: str,
    config: Config,
    snapshots: Snapshots,
    flags: WindowFlags = _NO_FLAGS,
    clock: Clock = SYSTEM_CLOCK,
) -> Workload:
    """Read a workload file and plan its jobs, or raise InvalidInput with all of its faults.

    The paths of job files start from the folder of `source`. A window with no start begins now.
    """
    documents = parse_documents(data, source)
    if len(documents) != 1 or not isinstance(documents[0].content, dict):
        found = describe_value(documents[0].content if documents else None)
        found = f"{len(documents)} documents" if documents[1:] else found
        raise InvalidInput.of(f"Expected one workload, but found {found}.", _EXAMPLE, source=source)
    if documents[0].content.keys() & {"main", "kind"}:
        fix = f"Name it in a workload, as in `jobs: [{{job: {Path(source).name}, duration: 30m}}]`."
        raise InvalidInput.of(
            "This is a job or a schedule, and not a workload.", fix, source=source
        )
    document, reader = documents[0], _EntryReader(config, Path(source).parent)
    collector = reader.collector
    file = collector.validate(_WorkloadFile, document.content) or _WorkloadFile()
    if not document.content.get("jobs"):
        collector.refuse(("jobs",), "The workload has no jobs.", _EXAMPLE)
    submissions = [it for pair in enumerate(file.jobs) for it in reader.submissions(*pair)]
    losses = list(read_events(file.events, config, snapshots, collector))
    schedules = {name: entry.schedule for name, entry in reader.schedules.items()}
    zone = _report_zone(file.time_zone, schedules)
    window = read_window(file.start, file.length, flags, zone, clock.now(), collector)
    if schedules:
        submissions += reader.slots(window, (TO_FLAG if flags.end else "length",))
    else:
        _warn_of_unused_window(file, flags, collector)

    def locate(fault: Fault) -> Fault:
        is_elsewhere = fault.source or fault.path in ((FROM_FLAG,), (TO_FLAG,))
        return fault if is_elsewhere else document.locate(fault)

    if collector.faults:
        raise InvalidInput(map(locate, collector.faults))
    warnings, window = tuple(map(locate, collector.warnings)), window if schedules else None
    return Workload(tuple(submissions), tuple(losses), file.delays, warnings, schedules, window)


def _report_zone(given: str | None, schedules: Mapping[str, Schedule]) -> ZoneInfo:
    """Return the workload's zone, or else the one that all its schedules have, or else UTC."""
    zones = {each.time_zone for each in schedules.values()}
    return ZoneInfo(given or (zones.pop() if len(zones) == 1 else "UTC"))


def _warn_of_unused_window(
    file: _WorkloadFile, flags: WindowFlags, collector: FaultCollector
) -> None:
    written = file.model_dump(
        by_alias=True, exclude_unset=True, exclude={"jobs", "events", "delays"}
    )
    for name, value in {**written, FROM_FLAG: flags.start, TO_FLAG: flags.end}.items():
        if value is not None:
            collector.warn((name,), "No job has a schedule, so this has no effect.", "Remove it.")


def _most_pods(job: Submission) -> int:
    """Count a job's pods on the cluster whose defaults give it the most."""
    forms = job.clusters.values() if job.clusters else [job]
    return 1 + max(it.blueprint.gang.executors for it in forms)


class _EntryReader:
    """Reads the items of `jobs`, and collects their faults in `collector`."""

    def __init__(self, config: Config, folder: Path) -> None:
        self.collector = FaultCollector()
        self.schedules: dict[str, ScheduleEntry] = {}
        self._entry_jobs = EntryJobs(config, folder, self.collector)
        self._jobs = self._pods = 0

    def submissions(self, index: int, content: Any) -> Iterator[Submission]:
        """Yield an entry's jobs that have no schedule, and add the others to `schedules`."""
        path, known = ("jobs", index), len(self.collector.faults)
        entry = self.collector.validate(_JobEntry, content, path)
        given = content.get("job") if isinstance(content, dict) else None
        jobs = self._entry_jobs.read(given, (*path, "job"))
        plans = (self._entry_jobs.plan(it) for it in jobs if not it.job.schedule)
        planned = list(filter(None, plans))
        if entry and not self.collector.faults[known:]:  # A faulty file's names are unknown.
            self._check_durations(entry, [it.job.title for it in jobs], path)
        self._add_schedules(entry, [it for it in jobs if it.job.schedule], path)
        if entry is None or not self._count(planned, entry.count, (*path, "count")):
            return
        for number in range(entry.count if planned else 0):
            suffix = f"-{number + 1}" if entry.count > 1 else ""
            at = entry.at + number * entry.every
            for each in planned:
                duration = entry.duration_of(each.name)
                yield replace(each, name=each.name + suffix, at=at, duration=duration)

    def slots(self, window: Window | None, length_path: FieldPath) -> list[Submission]:
        """Return a submission for each slot in the window. With none, only find the faults."""
        slots = list_slots(self.schedules, window, length_path, self.collector) if window else {}
        planned = []
        for name, entry in self.schedules.items():
            times = slots.get(name, ())
            first = window.moment(times[0]) if window and times else EPOCH
            plan = self._entry_jobs.plan(entry.job, first)
            if plan and self._count([plan], len(times), entry.job.path):
                planned.append((replace(plan, duration=entry.duration), times))
        if self.collector.faults:
            return []
        return [replace(plan, at=at) for plan, times in planned for at in times]

    def _add_schedules(
        self, entry: _JobEntry | None, jobs: list[EntryJob], path: FieldPath
    ) -> None:
        for name, fix in _FIX_BY_ARRIVAL_FIELD.items():
            if jobs and entry and name in entry.model_fields_set:
                problem = f"{jobs[0].job.title!r} has a schedule, which says when its jobs arrive."
                self.collector.refuse((*path, name), problem, fix)
        for each in jobs:
            name, schedule = each.job.title, each.job.schedule
            assert schedule
            if earlier := self.schedules.get(name):
                places = f"{earlier.job.place} and {each.place}"
                problem = f"There are two schedules named {name!r}, in {places}."
                fix = "Rename one, or list it once. Use `durations` to give it its own duration."
                self.collector.refuse(each.path, problem, fix)
            else:
                duration = entry.duration_of(name) if entry else 0
                self.schedules[name] = ScheduleEntry(each, schedule, duration)

    def _check_durations(self, entry: _JobEntry, names: list[str], path: FieldPath) -> None:
        for name in entry.durations:
            if name not in names:
                match = closest_match(name, names)
                fix = f"Did you mean `{match}`?" if match else f"Use one of: {format_names(names)}."
                problem = "This entry has no job of this name."
                self.collector.refuse((*path, "durations", name), problem, fix)

    def _count(self, planned: list[Submission], copies: int, path: FieldPath) -> bool:
        """Count jobs towards the workload's limits, or refuse them. Return whether they fit."""
        jobs = self._jobs + copies * len(planned)
        pods = self._pods + copies * sum(map(_most_pods, planned))
        if jobs > MAX_JOBS or pods > MAX_PODS:
            limit = f"{MAX_JOBS:,} jobs" if jobs > MAX_JOBS else f"{MAX_PODS:,} pods"
            problem = f"This takes the workload past {limit}."
            self.collector.refuse(path, problem, "Replay a part at a time.")
            return False
        self._jobs, self._pods = jobs, pods
        return True
