"""Finds and reads the job files that an entry of a workload names."""

from __future__ import annotations

import glob
from pathlib import Path

from orchestrator.job_files.folders import job_files_in
from orchestrator.job_files.reader import LocalJobReader
from orchestrator.spec.read.documents import read_file
from orchestrator.spec.read.job import JobFile
from orchestrator.spec.validation import InvalidValue


def find_job_files(name: str, base: Path) -> list[Path]:
    """Return the files that a path, a folder or a glob stands for, from `base` and in order."""
    # The name is tried as it stands first, since it may have a bracket in it.
    found = _matches(glob.escape(name), base) or _matches(name, base)
    files = {it for path in found for it in (job_files_in(path) if path.is_dir() else [path])}
    if not files:
        problem = f"There is no job file at {str(base / name)!r}."
        fix = (
            "Give a file, a folder of .yaml or .json files, or a glob, from the workload's folder."
        )
        raise InvalidValue.of(problem, fix)
    return sorted(files)


def read_job_file(path: Path) -> JobFile:
    """Read a file as `berth schedule apply` does. One with no schedule gives its jobs."""
    reader = LocalJobReader(
        read_file(path),
        str(path),
        lambda job: job,
        path.parent,
        lambda fault: fault,
        wants_schedules=True,
    )
    return reader.finish()


def _matches(pattern: str, folder: Path) -> list[Path]:
    # Path.glob takes no absolute pattern, and its `*` finds hidden files, such as editors' locks.
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    return [folder / it for it in found]
