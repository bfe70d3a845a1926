"""Reads a command's job file, packs its code, and prints its warnings."""

from __future__ import annotations

import functools
import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.bundles import Bundle, check_contents, pack_job
from orchestrator.cli.console import warn
from orchestrator.cli.options import STDIN, JobOverrides
from orchestrator.cli.overrides import apply_overrides
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan.planner import import_roots
from orchestrator.spec import Job
from orchestrator.spec.job import is_shipped, type_of
from orchestrator.spec.read.documents import read_file, read_stream
from orchestrator.spec.read.job import JobDocument, JobReader


@dataclass(frozen=True)
class PackedJob:
    """One job of a file, with its code in a bundle, ready to submit."""

    document: JobDocument
    job: Job  # Its paths are relative to the bundle's root.
    bundle: Bundle | None
    warnings: tuple[Fault, ...]  # Already printed.


def read_job_file(file: str, args: Sequence[str], overrides: JobOverrides) -> JobReader:
    """Read the jobs of a file or of stdin, with the command line's overrides applied.

    A script, a jar or a URL stands for a job that has it as its `main`.
    """
    if type_of(file) or not is_shipped(file):
        data = json.dumps({"main": Path(file).name if is_shipped(file) else file}).encode()
    else:
        is_stdin = file in (STDIN, "-")
        data = read_stream(sys.stdin.buffer, STDIN) if is_stdin else read_file(Path(file))
    edit = functools.partial(apply_overrides, overrides=overrides, args=args)
    reader = JobReader(data, file, edit)
    if not reader.has_faults:  # Without its faulty fields, a job may draw false warnings.
        warn(*reader.warnings)
    return reader


def pack_jobs(
    file: str, args: Sequence[str], overrides: JobOverrides, skip: Collection[Path] = ()
) -> list[PackedJob]:
    """Read a file's jobs, and pack and check the code of each, leaving out the paths in `skip`.

    The faults of all the jobs are raised together.
    """
    jobs = read_job_file(file, args, overrides).finish()
    base = Path(file).parent if is_shipped(file) and file != STDIN else Path()
    packed, faults = [], list[Fault]()
    for document in jobs.documents:
        try:
            with document.locating():
                job, bundle = pack_job(document.job, base, skip)
                roots = import_roots(job, job.python_path)
                warnings = check_contents(job, roots, bundle.files) if bundle else []
        except InvalidInput as error:
            faults += error.faults
        else:
            warn(*map(document.locate, warnings))
            packed.append(PackedJob(document, job, bundle, (*jobs.warnings, *warnings)))
    if faults:
        raise InvalidInput(faults)
    return packed
