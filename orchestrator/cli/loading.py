"""Reads the files that a command is given, and prints their warnings."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import orjson

from orchestrator.bundles import Bundle, check_contents, pack_job
from orchestrator.cli.console import warn
from orchestrator.cli.edits import edit_job
from orchestrator.cli.options import STDIN, Changes, Platform
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan.planner import import_roots
from orchestrator.spec import Config, Job, read_config, read_jobs
from orchestrator.spec.job import is_shipped, type_of
from orchestrator.spec.read.documents import read_file
from orchestrator.spec.read.job import JobDocument, JobFile


@dataclass(frozen=True)
class Packed:
    document: JobDocument
    job: Job  # With its paths as they are in the bundle.
    bundle: Bundle | None
    warnings: tuple[Fault, ...]  # They have been printed.


def load_config(platform: Platform) -> Config:
    config = Config()
    if platform.config:
        file = read_config(read_file(platform.config), str(platform.config), environ=os.environ)
        warn(*file.warnings)
        config = file.config
    flags = {"backend": platform.backend, "database": platform.database}
    return config.model_copy(update={name: value for name, value in flags.items() if value})


def load_jobs(file: str, args: Sequence[str], changes: Changes) -> JobFile:
    if type_of(file) or not is_shipped(file):
        data = orjson.dumps({"main": Path(file).name if is_shipped(file) else file})
    else:
        data = sys.stdin.buffer.read() if file in (STDIN, "-") else read_file(Path(file))
    jobs = read_jobs(data, file, edit=functools.partial(edit_job, changes=changes, args=args))
    warn(*jobs.warnings)
    return jobs


def pack_jobs(
    file: str, args: Sequence[str], changes: Changes, skip: Collection[Path] = ()
) -> list[Packed]:
    """Raise the faults of all of a file's jobs before any of them is sent."""
    jobs = load_jobs(file, args, changes)
    base = Path(file).parent if is_shipped(file) and file != STDIN else Path()
    packed, faults = [], list[Fault]()
    for document in jobs.documents:
        try:
            with document.locating():
                job, bundle = pack_job(document.job, base, skip)
                roots = import_roots(job, job.python_path)
                found = check_contents(job, roots, bundle.files) if bundle else []
        except InvalidInput as error:
            faults += error.faults
        else:
            warn(*map(document.locate, found))
            packed.append(Packed(document, job, bundle, (*jobs.warnings, *found)))
    if faults:
        raise InvalidInput(faults)
    return packed
