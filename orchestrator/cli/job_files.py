"""Reads a command's job file, packs its code, and prints its warnings."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from orchestrator.bundles import Bundle, check_contents, pack_job
from orchestrator.cli.console import note, warn
from orchestrator.cli.options import STDIN, JobOverrides
from orchestrator.cli.overrides import apply_overrides, read_conf_files
from orchestrator.cli.properties_files import Property
from orchestrator.cli.yaml_output import to_yaml
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.errors import Fault, InvalidInput
from orchestrator.job_files.reader import LocalJobReader, folder_of, read_job_data
from orchestrator.plan.planner import import_roots
from orchestrator.spec import Job
from orchestrator.spec.read.documents import read_stream
from orchestrator.spec.read.job import JobDocument, JobFile, JobReader
from orchestrator.spec.schedules.slots import job_for_slot, slot_text

_SECRET = re.compile(r"secret|password|token|access[._]?key", re.IGNORECASE)


@dataclass(frozen=True)
class PackedJob:
    """One job of a file, with its code in a bundle, ready to submit."""

    document: JobDocument
    job: Job  # Its paths are relative to the bundle's root.
    bundle: Bundle | None
    warnings: tuple[Fault, ...]  # Already printed.


def read_job_file(
    file: str, args: Sequence[str], overrides: JobOverrides, *, wants_schedules: bool = False
) -> JobReader:
    """Read the jobs of a file or of stdin, with the command line's overrides applied.

    A script, a jar or a URL stands for a job that has it as its `main`.
    """
    is_stdin = file in (STDIN, "-")
    data = read_stream(sys.stdin.buffer, STDIN) if is_stdin else read_job_data(file)
    properties = read_conf_files(overrides)
    edit = functools.partial(apply_overrides, overrides=overrides, properties=properties, args=args)
    relocate = functools.partial(_at_properties_line, properties)
    reader = LocalJobReader(
        data, file, edit, _folder_of(file), relocate, wants_schedules=wants_schedules
    )
    report_reading(reader, is_verbose=overrides.verbose)
    return reader


def report_reading(reader: JobReader, *, is_verbose: bool) -> None:
    """Print the warnings of a file that has no faults and, if asked, its jobs."""
    if reader.has_faults:  # Without its faulty fields, a job may draw false warnings.
        return
    warn(*reader.warnings)
    if is_verbose:
        note(to_yaml([_redacted(each.job.to_json()) for each in reader.documents]).rstrip())


def pack_jobs(
    file: str,
    args: Sequence[str],
    overrides: JobOverrides,
    skip: Collection[Path] = (),
    *,
    wants_schedules: bool = False,
) -> list[PackedJob]:
    """Read a file's jobs, and pack the code of each, leaving out the paths in `skip`."""
    reader = read_job_file(file, args, overrides, wants_schedules=wants_schedules)
    return pack_read_jobs(reader.finish(), _folder_of(file), skip)


def for_a_slot_now(packed: PackedJob) -> PackedJob:
    """Turn a schedule into the job that it would run now, and say so. A job stays as it is."""
    if not packed.job.schedule:
        return packed
    slot = SYSTEM_CLOCK.now().replace(microsecond=0)
    note(f"{packed.job.title} is a schedule. This is its job for the slot {slot_text(slot)}.")
    return replace(packed, job=job_for_slot(packed.job, slot))


def pack_read_jobs(jobs: JobFile, base: Path, skip: Collection[Path]) -> list[PackedJob]:
    """Pack and check the code of each job. The faults of all the jobs are raised together."""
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


def _folder_of(file: str) -> Path:
    return Path() if file == STDIN else folder_of(file)


def _at_properties_line(properties: Mapping[str, Property], fault: Fault) -> Fault:
    if fault.path[-2:-1] == ("sparkConf",) and (entry := properties.get(str(fault.path[-1]))):
        return replace(fault, source=entry.source, line=entry.line)
    return fault


def _redacted(value: Any, key: str = "") -> Any:
    """Hide each text whose key or content suggests a secret, as spark-submit's `--verbose` does."""
    if isinstance(value, dict):  # A variable in a pod has its key in `name`.
        return {
            k: _redacted(v, str(value.get("name")) if k == "value" else k) for k, v in value.items()
        }
    if isinstance(value, list):  # An argument has it in the one before.
        return [_redacted(v, str(before)) for before, v in zip([key, *value], value, strict=False)]
    return "(redacted)" if _SECRET.search(f"{key} {value}") else value
