"""Reads a job file, which may hold Berth's own jobs and the operator's manifests."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.errors import Fault, FieldPath, InvalidInput
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.job import Job
from orchestrator.spec.messages import closest_match, describe_value
from orchestrator.spec.read import kubectl, scheduled_application
from orchestrator.spec.read.consistency import check_job_fields
from orchestrator.spec.read.dependent_faults import may_follow
from orchestrator.spec.read.documents import (
    Document,
    find_bad_text,
    parse_leniently,
    refuse_malformed,
)
from orchestrator.spec.read.manifest_faults import in_manifest, mount_clashes
from orchestrator.spec.read.spark_application import read_manifest
from orchestrator.spec.schedules.model import Schedule
from orchestrator.spec.spark_conf import DEPS_BY_KEY
from orchestrator.spec.validation import FaultCollector

Edit = Callable[[Json], Json]
_KINDS = (kubectl.KIND, scheduled_application.KIND)
_LISTS = ("List", *(f"{kind}List" for kind in _KINDS))
MAX_JOB_VALUES = 5_000
MAX_JOB_BYTES = 2**20  # As a request's body, so that aliases give a job no more room.


@dataclass(frozen=True)
class JobDocument:
    """A job, with the document that it was read from, so that faults can point at their lines.

    `warnings` are about the job, and about the objects in its file that are not jobs.
    """

    job: Job
    document: Document
    warnings: tuple[Fault, ...] = ()

    def locate(self, fault: Fault) -> Fault:
        """Return a fault in the job with the file, line and field name that the user wrote."""
        content = self.document.content
        if content.get("kind") == kubectl.KIND:
            return self.document.locate(in_manifest(fault, self.job, content))
        if content.get("kind") == scheduled_application.KIND:
            fault = in_manifest(fault, self.job, scheduled_application.as_application(content))
            return self.document.locate(scheduled_application.in_scheduled(fault))
        for role in ROLES:  # A role's merged template may be written once, for both.
            if fault.path == (role, "podTemplate") and not self.job.role(role).pod_template:
                fault = replace(fault, path=fault.path[1:]) if "podTemplate" in content else fault
        return self.document.locate(fault)

    @contextlib.contextmanager
    def locating(self) -> Iterator[None]:
        """Apply `locate` to the faults of any InvalidInput that the block raises."""
        try:
            yield
        except InvalidInput as error:
            faults = self.document.in_order(map(self.locate, error.faults))
            raise InvalidInput(faults, code=error.code) from None


@dataclass(frozen=True)
class JobFile:
    """What `read_jobs` returns: a file's jobs, and warnings about settings that may be mistakes."""

    documents: tuple[JobDocument, ...]
    warnings: tuple[Fault, ...]

    @property
    def jobs(self) -> tuple[Job, ...]:
        """The jobs, in the order of the file. There is at least one."""
        return tuple(each.job for each in self.documents)


def read_jobs(data: bytes, source: str | None = None, *, edit: Edit | None = None) -> JobFile:
    """Read the jobs in the bytes of a YAML or JSON file.

    Each document is a Berth job, a SparkApplication, or a list of them. Other Kubernetes objects
    are skipped with a warning. Raise InvalidInput with the faults of every document, or if the file
    holds no job.

    A job with a `schedule`, and a ScheduledSparkApplication, is read as a job that has that field.
    Beside jobs that have none, it is skipped with a warning.

    `source` is the file's name, for faults and warnings. `edit` gets each job as a document with
    Berth's field names, before it is checked, and returns the document to use in its place.
    """
    return JobReader(data, source, edit).finish()


class JobReader:
    """Reads a file as `read_jobs` does, but holds its faults back so that planning can add more.

    Until `finish` has returned, the jobs in `documents` may lack fields that were faulty. Of a
    file that holds both jobs and schedules, `wants_schedules` says which are read.
    """

    def __init__(
        self,
        data: bytes,
        source: str | None = None,
        edit: Edit | None = None,
        *,
        wants_schedules: bool = False,
    ) -> None:
        self._faults: dict[Document, list[Fault]] = {}
        self._code: str | None = None
        jobs, about_others, warnings = [], list[Fault](), list[Fault]()
        documents = list(_expand_lists(parsed := parse_leniently(data, source)))
        unreadable = (fault for each in parsed for fault in each.unreadable)
        # In a manifest a repeated key is only a warning, since kubectl takes it.
        repeats = (it for each in documents if not _is_object(each.content) for it in each.repeats)
        refuse_malformed([*unreadable, *repeats])
        is_mixed = {True, False} <= {_is_schedule(each.content) for each in documents}
        for document in documents:
            job, collector = None, FaultCollector()
            if is_mixed and _is_schedule(document.content) is (not wants_schedules):
                collector.warnings.append(_left_out(is_schedule=not wants_schedules))
            else:
                job = _read_document(document.content, edit, collector)
            if job and _is_object(document.content):
                collector.warnings += kubectl.repeat_warnings(document.repeats)
                collector.warnings += document.before_merge
            self._faults[document] = list(map(document.locate, collector.faults))
            warnings += (own := document.in_order(map(document.locate, collector.warnings)))
            if job:
                jobs.append(JobDocument(job, document, tuple(own)))
            else:
                about_others += own
        if not jobs and not self.has_faults:
            fix = "Write at least `main: job.py`, or give a SparkApplication."
            raise InvalidInput([*warnings, Fault((), "This holds no job.", fix, source)])
        self.documents = tuple(replace(it, warnings=(*it.warnings, *about_others)) for it in jobs)
        self.warnings = tuple(warnings)

    @property
    def has_faults(self) -> bool:
        return any(self._faults.values())

    @contextlib.contextmanager
    def collecting(self, job: JobDocument) -> Iterator[None]:
        """Add the faults of any InvalidInput that the block raises to those of the file."""
        earlier = self._faults[job.document]
        try:
            with job.locating():
                yield
        except InvalidInput as error:
            self._code = None if self.has_faults else error.code
            earlier += [each for each in error.faults if not may_follow(each, earlier)]
        except Exception:
            # What the block does may rely on a valid job, and the faults are the better answer.
            if not self.has_faults:
                raise

    def finish(self) -> JobFile:
        """Return the file's jobs, or raise InvalidInput with all its faults, in its order."""
        if self.has_faults:
            faults = (it for each, found in self._faults.items() for it in each.in_order(found))
            raise InvalidInput(faults, code=self._code)
        return JobFile(self.documents, self.warnings)


def _expand_lists(documents: Iterable[Document]) -> Iterator[Document]:
    """Yield the items of an array, or of the List that `kubectl get` prints, as documents."""
    for document in documents:
        content = document.content
        root: FieldPath = ()
        if isinstance(content, dict) and content.get("kind") in _LISTS:
            content, root = [] if (items := content.get("items")) is None else items, ("items",)
        if isinstance(content, list):
            for index, item in enumerate(content):
                yield document.part(item, (*root, index))
        else:
            yield document


def _is_object(content: Any) -> bool:
    """Tell a Kubernetes object from a job in Berth's own form."""
    return isinstance(content, dict) and ("kind" in content or "apiVersion" in content)


def _is_schedule(content: Any) -> bool | None:
    """Tell a schedule from a job. For a document that is neither, return None."""
    if _is_object(content):
        return content["kind"] != kubectl.KIND if content.get("kind") in _KINDS else None
    return content.get("schedule") is not None if isinstance(content, dict) else None


def _left_out(*, is_schedule: bool) -> Fault:
    if is_schedule:
        return Fault((), "This is a schedule, so it is left out.", "Use `berth schedule apply`.")
    return Fault((), "This job has no schedule, so it is left out.", "Use `berth submit`.")


def _read_document(content: Any, edit: Edit | None, collector: FaultCollector) -> Job | None:
    if not isinstance(content, dict):
        fix = "Write `key: value` pairs, with at least `main: job.py`."
        collector.refuse((), f"Expected a job, but found {describe_value(content)}.", fix)
        return None
    if faults := list(_size_faults(content)):
        collector.faults += faults
        return None
    if not _is_object(content):
        job = _edited(content, edit, collector) if edit else _validated(content, collector)
        return _check_and_normalise(job, collector)
    if (kind := str(content.get("kind", ""))) not in _KINDS:
        if meant := closest_match(kind or kubectl.KIND, _KINDS, cutoff=0.9):
            collector.refuse(("kind",), "This is missing or misspelt.", f"Write `{meant}`.")
        else:
            problem = f"A {kind} is not a job, so it is left out."
            collector.warn(("kind",), problem, "If the job needs it, apply it with kubectl.")
        return None
    if fault := kubectl.other_api_fault(content):
        collector.faults.append(fault)
        return None
    read = _read_manifest if kind == kubectl.KIND else _read_scheduled
    return read(content, edit, collector)


def _read_scheduled(content: Json, edit: Edit | None, collector: FaultCollector) -> Job | None:
    schedule = scheduled_application.read_schedule(content, collector)
    application, own = scheduled_application.as_application(content), FaultCollector()
    if not isinstance(application["spec"], dict):  # Reading the schedule has reported that.
        return None
    job = _read_manifest(application, edit, own, schedule)
    collector.faults += map(scheduled_application.in_scheduled, own.faults)
    collector.warnings += map(scheduled_application.in_scheduled, own.warnings)
    return job


def _read_manifest(
    content: Json, edit: Edit | None, collector: FaultCollector, schedule: Schedule | None = None
) -> Job | None:
    job = read_manifest(applied := kubectl.as_applied(content, collector), collector)
    if job and schedule:
        job = job.model_copy(update={"schedule": schedule})
    if not collector.faults:
        collector.faults += mount_clashes(applied)
    if job and edit:
        job = _edited(job.to_json(), edit, collector)
    if job := _check_and_normalise(job, in_job := FaultCollector()):
        # Both roles may mount one volume, whose fault is then found twice.
        collector.faults += dict.fromkeys(in_manifest(it, job, content) for it in in_job.faults)
        collector.warnings += (in_manifest(it, job, content) for it in in_job.warnings)
    return job


def _edited(content: Json, edit: Edit, collector: FaultCollector) -> Job | None:
    """Apply the edit, and hold what it adds to the limits of a file."""
    content = edit(content)
    if faults := [*find_bad_text(content), *_size_faults(content)]:
        collector.faults += faults
        return None
    return _validated(content, collector)


def _validated(content: Json, collector: FaultCollector) -> Job | None:
    """Build the job. A faulty `main` is recorded and replaced, so that the rest is checked too."""
    job = collector.validate(Job, content)
    return job or FaultCollector().validate(Job, content | {"main": "local:///main.py"})


def _size_faults(content: Json) -> Iterator[Fault]:
    if _count_values(content) > MAX_JOB_VALUES:
        problem = f"A job may hold {MAX_JOB_VALUES:,} values, and this holds more."
        yield Fault((), problem, "Put long lists in a file of the bundle.")
    elif _count_bytes(content) > MAX_JOB_BYTES:
        problem = f"A job may hold {MAX_JOB_BYTES >> 20} MiB of text, and this expands to more."
        yield Fault((), problem, "Put long text in a file of the bundle, or use fewer aliases.")


def _count_values(content: Json) -> int:
    values: list[Any] = [content]
    for value in values:
        if isinstance(value, dict):  # The reader ignores what `kubectl get` adds to a manifest.
            values += [it for key, it in value.items() if key not in ("managedFields", "status")]
        elif isinstance(value, list):
            values += value
    return len(values)


def _count_bytes(content: Json) -> int:
    count, values = 0, list[Any]([content])
    for value in values:
        if isinstance(value, str):
            count += len(value.encode(errors="replace"))
        elif isinstance(value, dict):
            values += [*value, *value.values()]
        elif isinstance(value, list):
            values += value
    return count


def _check_and_normalise(job: Job | None, collector: FaultCollector) -> Job | None:
    if job is None:
        return None
    check_job_fields(job, collector)
    return _move_conf_files_to_deps(job)


def _move_conf_files_to_deps(job: Job) -> Job:
    """Move the items of keys such as `spark.jars` into `deps`, so that they are shipped too."""
    if not DEPS_BY_KEY.keys() & job.spark_conf.keys():
        return job
    conf, deps = dict(job.spark_conf), {}
    for key, name in DEPS_BY_KEY.items():
        listed = filter(None, map(str.strip, conf.pop(key, "").split(",")))
        deps[name] = tuple(dict.fromkeys((*getattr(job.deps, name), *listed)))
    return job.model_copy(update={"spark_conf": conf, "deps": job.deps.model_copy(update=deps)})
