"""Reads like jobs once. Most of a busy queue differs only in names and arguments."""

from __future__ import annotations

import contextlib
import functools

import orjson
from pydantic import ValidationError

from orchestrator.spec.documents import Document, parse_documents
from orchestrator.spec.findings import Findings
from orchestrator.spec.job import OWN_FIELDS, Job, OwnFields
from orchestrator.spec.job_reader import JobDocument, JobFile, jobs_in, read_job

_KEPT = 256
_LARGEST_KEPT = 8 * 1024  # Too small to hold more values than a job may.


class JobReader:
    """Gives what `read_jobs` gives, but the maps in like jobs are shared, and only to be read."""

    def __init__(self) -> None:
        self._faultless = functools.lru_cache(_KEPT)(_if_faultless)

    def read(self, data: bytes) -> JobFile:
        documents = parse_documents(data)
        if len(documents) == 1 and (job := self._from_memory(documents[0])):
            return JobFile((JobDocument(job, documents[0]),), ())
        return jobs_in(documents)  # Whatever is to be said of a job is said with its lines.

    def _from_memory(self, document: Document) -> Job | None:
        if not isinstance(document.content, dict) or "kind" in document.content:
            return None
        settings = dict(document.content)
        own = {name: settings.pop(name) for name in OWN_FIELDS if name in settings}
        with contextlib.suppress(orjson.JSONEncodeError, ValidationError):
            is_small = len(orjson.dumps(document.content)) <= _LARGEST_KEPT
            if is_small and (like := self._faultless(orjson.dumps(settings))):
                return like.model_copy(update=vars(OwnFields.model_validate(own)))
        return None


def _if_faultless(settings: bytes) -> Job | None:
    job = read_job(orjson.loads(settings), None, findings := Findings())
    return None if findings.faults or findings.warnings else job
