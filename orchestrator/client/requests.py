"""Turns what a caller passes into the bodies, queries and headers of requests."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import orjson

from orchestrator.errors import InvalidInput

JobSource = Mapping[str, Any] | str | os.PathLike[str]
Time = datetime | date | str
Labels = Mapping[str, str] | Iterable[str]
Query = list[tuple[str, str]]


@dataclass(frozen=True)
class JobBody:
    """A job that is ready to send, and its bundle if it has one."""

    data: bytes
    name: str | None = None  # Of a job that has been read here.
    archive: bytes | None = None
    # Points the faults that the server finds at the lines of the job's file.
    locating: AbstractContextManager[None] = field(default_factory=contextlib.nullcontext)


def job_body(
    job: JobSource, base: str | Path | None, *, pack: bool = True, wants_schedules: bool = False
) -> JobBody:
    """Read a job, and pack its local files if it has a folder. This blocks."""
    from orchestrator.bundles import pack_job  # Slow to import, and most calls don't need these.
    from orchestrator.job_files.reader import folder_of, read_one_job
    from orchestrator.spec import read_jobs

    if not isinstance(job, str | os.PathLike):
        packed, bundle = pack_job(read_jobs(to_json(job)).jobs[0], Path(base or ""))
        return JobBody(to_json(packed.to_json()), packed.title, bundle.data if bundle else None)
    file = os.fspath(job)
    folder = folder_of(file) if base is None else Path(base)
    document = read_one_job(file, folder, wants_schedules=wants_schedules)
    with document.locating():
        packed, bundle = pack_job(document.job, folder) if pack else (document.job, None)
    data = to_json(packed.to_json())
    return JobBody(data, packed.title, bundle.data if bundle else None, document.locating())


def name_in(job: JobSource) -> str | None:
    """Return the name that a job or a manifest gives itself, without checking the rest."""
    if not isinstance(job, Mapping):
        return None
    named = job["metadata"] if isinstance(job.get("metadata"), Mapping) else job
    return None if named.get("name") is None else str(named["name"])


def to_json(content: Mapping[str, Any]) -> bytes:
    """Serialise a job. Values that JSON lacks, such as paths and decimals, become text."""
    try:
        return orjson.dumps(
            content, default=lambda it: dict(it) if isinstance(it, Mapping) else str(it)
        )
    except orjson.JSONEncodeError as error:
        raise InvalidInput.of(f"The job cannot be sent: {error}.", "Mend that value.") from None


def filter_query(
    states: Iterable[str] | None,
    labels: Labels | None,
    **others: Time | None,
) -> Query:
    """Return the parameters of a filter. A time with no zone is local, as Python takes it."""
    if isinstance(labels, Mapping):
        labels = [f"{key}={value}" for key, value in labels.items()]
    query = [("label", label) for label in _as_list(labels)]
    query += [(name, _text(value)) for name, value in others.items() if value is not None]
    for name, value in query:
        if value.encode(errors="ignore").decode() != value:  # A URL would drop that character.
            raise InvalidInput.of(f"{name}: This is not UTF-8 text.", "Remove that character.")
    return query + ([("state", ",".join(names))] if (names := _as_list(states)) else [])


def idempotency_header(key: object) -> dict[str, str]:
    """Return the header for a key, if there is one. Raise InvalidInput if HTTP cannot carry it."""
    return _key_header("Idempotency-Key", "idempotency key", key)


def retry_header(key: object) -> dict[str, str]:
    """Do the same for a retry key."""
    return _key_header("Berth-Retry-Key", "retry key", key)


def _key_header(header: str, kind: str, key: object) -> dict[str, str]:
    if not key:
        return {}
    text = str(key)  # It may be a UUID.
    if not (text.isascii() and text.isprintable()):
        raise InvalidInput.of(f"The {kind} is not ASCII text.", "Use letters and digits.")
    return {header: text}


def _as_list(items: Iterable[str] | None) -> list[str]:
    return [items] if isinstance(items, str) else list(items or ())


def _text(value: Time) -> str:
    if isinstance(value, date):
        moment = (
            value if isinstance(value, datetime) else datetime.combine(value, datetime.min.time())
        )
        return moment.astimezone().isoformat()
    return str(value)
