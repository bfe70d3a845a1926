"""Makes jobs of a file, which may hold Berth's own documents and SparkApplications."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec.fields import Json
from orchestrator.spec.findings import Findings, describe, nearest
from orchestrator.spec.job import Job
from orchestrator.spec.layer_checks import check_job
from orchestrator.spec.read.documents import Document, parse_documents
from orchestrator.spec.read.spark_application import in_manifest_terms, read_manifest
from orchestrator.spec.spark_conf import DEPS_BY_KEY

Edit = Callable[[Json], Json]
MAX_VALUES = 5_000
_MANIFEST = "SparkApplication"


@dataclass(frozen=True)
class JobDocument:
    job: Job
    document: Document

    def locate(self, fault: Fault) -> Fault:
        """Point a fault in the job at the file, line and spelling that the user wrote."""
        is_manifest = self.document.content.get("kind") == _MANIFEST
        return self.document.locate(in_manifest_terms(fault) if is_manifest else fault)

    @contextlib.contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except InvalidInput as error:
            raise InvalidInput(map(self.locate, error.faults), code=error.code) from None


@dataclass(frozen=True)
class JobFile:
    documents: tuple[JobDocument, ...]
    warnings: tuple[Fault, ...]

    @property
    def jobs(self) -> tuple[Job, ...]:
        return tuple(each.job for each in self.documents)


def read_jobs(data: bytes, source: str | None = None, *, edit: Edit | None = None) -> JobFile:
    """Return at least one job, or raise InvalidInput with the faults of every document.

    `edit` changes each job, in Berth's own form, before it is checked.
    """
    jobs: list[JobDocument] = []
    found = Findings()
    for document in _unwrapped(parse_documents(data, source)):
        findings = Findings()
        if job := _read(document.content, edit, findings):
            jobs.append(JobDocument(job, document))
        found.faults += map(document.locate, findings.faults)
        found.warnings += map(document.locate, findings.warnings)
    if not jobs and not found.faults:
        fix = "Write at least `main: job.py`, or give a SparkApplication."
        found.faults += [*found.warnings, Fault((), "This holds no job.", fix, source)]
    if found.faults:
        raise InvalidInput(found.faults)
    return JobFile(tuple(jobs), tuple(found.warnings))


def _unwrapped(documents: list[Document]) -> Iterator[Document]:
    """Take jobs out of a JSON array, and out of the List that `kubectl get` prints."""
    for document in documents:
        content = document.content
        if isinstance(content, dict) and content.get("kind") in ("List", f"{_MANIFEST}List"):
            content = content.get("items") or []
        if isinstance(content, list):
            yield from (replace(document, content=item, lines={}) for item in content)
        else:
            yield document


def _read(content: Any, edit: Edit | None, findings: Findings) -> Job | None:
    if not isinstance(content, dict):
        fix = "Write `key: value` pairs, with at least `main: job.py`."
        findings.refuse((), f"Expected a job, but found {describe(content)}.", fix)
        return None
    if count_values(content) > MAX_VALUES:
        fix = "Put long lists in a file of the bundle."
        findings.refuse((), f"A job may hold {MAX_VALUES:,} values, and this holds more.", fix)
        return None
    if "kind" not in content and "apiVersion" not in content:
        return _checked(findings.validate(Job, edit(content) if edit else content), findings)
    if (kind := str(content.get("kind"))) != _MANIFEST:
        if "kind" not in content or nearest(kind, [_MANIFEST], cutoff=0.9):
            findings.refuse(("kind",), "This is missing or misspelt.", f"Write `{_MANIFEST}`.")
        else:
            problem = f"A {kind} is not a job, so it is left out."
            findings.warn(("kind",), problem, "If the job needs it, apply it with kubectl.")
        return None
    job, own = read_manifest(content, findings), Findings()
    if job and edit:
        job = findings.validate(Job, edit(job.to_json()))
    job = _checked(job, own)
    findings.faults += map(in_manifest_terms, own.faults)
    findings.warnings += map(in_manifest_terms, own.warnings)
    return job


def count_values(value: Any) -> int:
    if isinstance(value, dict):  # What kubectl prints beside a manifest is passed over.
        value = [item for key, item in value.items() if key not in ("managedFields", "status")]
    return 1 + sum(map(count_values, value)) if isinstance(value, list) else 1


def _checked(job: Job | None, findings: Findings) -> Job | None:
    if job is None:
        return None
    check_job(job, findings)
    if not DEPS_BY_KEY.keys() & job.spark_conf.keys():
        return job
    # Files named in the conf are shipped like any other.
    conf, deps = dict(job.spark_conf), {}
    for key, name in DEPS_BY_KEY.items():
        listed = filter(None, map(str.strip, conf.pop(key, "").split(",")))
        deps[name] = tuple(dict.fromkeys((*getattr(job.deps, name), *listed)))
    return job.model_copy(update={"spark_conf": conf, "deps": job.deps.model_copy(update=deps)})
