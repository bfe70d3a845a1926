"""Turns what a task was given into a job that is ready to send."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from orchestrator.bundles import pack_job
from orchestrator.client.requests import JobSource, to_json
from orchestrator.errors import InvalidInput
from orchestrator.job_files.reader import parse_one_job, read_job_data
from orchestrator.spec.assignments import assign, parse_path
from orchestrator.spec.fields import Json
from orchestrator.spec.job import is_shipped
from orchestrator.spec.read.documents import decode
from orchestrator.spec.read.job import JobDocument

# Takes a job file's text and its path, and returns the text to read.
Render = Callable[[str, str], str]


@dataclass(frozen=True)
class PreparedJob:
    content: Json  # With its paths in the bundle.
    archive: bytes | None
    document: JobDocument  # Points the faults that the server finds at what the user wrote.


def prepare_job(
    job: JobSource,
    folder: Path,
    *,
    base: str | os.PathLike[str] | None = None,
    args: Sequence[object] | None = None,
    overrides: Mapping[str, Any] | None = None,
    labels: Mapping[str, str],
    render: Render,
) -> PreparedJob:
    """Read a job, edit it and pack its code, or raise InvalidInput. This blocks.

    A relative `job` or `base` starts from `folder`. The job's own paths start from `base`, which
    is by default the job file's folder, or `folder` for a dict.
    """
    changes = _changes(args, overrides)

    def edit(content: Json) -> Json:
        for path, value in changes.items():
            assign(content, parse_path(path), value)
        if isinstance(own := content.get("labels") or {}, dict):  # Or the reader says what's wrong.
            content["labels"] = {**own, **labels}
        return content

    data, file = _read(job, folder, render)
    start = Path(file).parent if file and is_shipped(file) else folder
    start = start if base is None else folder / base
    document = parse_one_job(data, file, start, edit)
    with document.locating():
        packed, bundle = pack_job(document.job, start)
    return PreparedJob(packed.to_json(), bundle.data if bundle else None, document)


def _changes(args: Sequence[object] | None, overrides: Mapping[str, Any] | None) -> Json:
    """Return the new values by their paths, as plain JSON that shares nothing with the task."""
    if isinstance(args, str | bytes) or not isinstance(args, Sequence | None):
        raise InvalidInput.of("`args` is not a list.", 'Write it as ["--day", "{{ ds }}"].')
    if not isinstance(overrides, Mapping | None):
        raise InvalidInput.of(
            "`overrides` is not a dict.", 'Write it as {"executor.memory": "4g"}.'
        )
    given = {} if args is None else {"args": list(args)}
    return dict(orjson.loads(to_json({**given, **(overrides or {})})))


def _read(job: JobSource, folder: Path, render: Render) -> tuple[bytes, str | None]:
    """Return the job's document, and its file if it has one."""
    if isinstance(job, Mapping):
        return to_json(job), None
    if not isinstance(job, str | os.PathLike) or not (file := os.fspath(job)) or "\n" in file:
        fix = "Give the path of a job file, a manifest or a script, or the job as a dict."
        raise InvalidInput.of("`job` is neither a path nor a dict.", fix)
    file = str(folder / file) if is_shipped(file) else file
    data = read_job_data(file)
    try:
        text = decode(data)
    except InvalidInput:  # The reader says so again, with the file's name.
        return data, file
    return render(text, file).encode(), file
