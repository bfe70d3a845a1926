"""Reads jobs from a path. Their settings may also come from flags and from other files."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import Fault, InvalidInput
from orchestrator.job_files.template_files import (
    TemplateFile,
    apply_template_file,
    take_template_files,
)
from orchestrator.spec.fields import Json
from orchestrator.spec.job import is_shipped, type_of
from orchestrator.spec.read.documents import read_file
from orchestrator.spec.read.job import Edit, JobDocument, JobFile, JobReader

Relocate = Callable[[Fault], Fault]


@dataclass(frozen=True, kw_only=True)
class _LocalJob(JobDocument):
    relocate: Relocate
    template_files: Sequence[TemplateFile]

    def locate(self, fault: Fault) -> Fault:
        in_files = filter(None, (file.locate(fault) for file in self.template_files))
        return next(in_files, None) or self.relocate(super().locate(fault))


class LocalJobReader(JobReader):
    """A JobReader that also reads each job's pod template files, with paths from `base`.

    `relocate` points a fault at the flag or the properties file that gave the faulty value.
    """

    def __init__(
        self,
        data: bytes,
        source: str | None,
        edit: Edit,
        base: Path,
        relocate: Relocate,
        *,
        wants_schedules: bool = False,
    ) -> None:
        files_by_job: list[list[TemplateFile]] = []

        def edit_and_take_files(job: Json) -> Json:
            job, files = take_template_files(edit(job), base)
            files_by_job.append(files)
            return job

        super().__init__(data, source, edit_and_take_files, wants_schedules=wants_schedules)
        self._relocate = relocate
        if len(files_by_job) != len(self.documents):  # A job was too faulty to be built.
            files_by_job = [[] for _ in self.documents]
        self.documents = tuple(map(self._with_files, self.documents, files_by_job))
        in_files = (it for files in files_by_job for file in files for it in file.warnings)
        self.warnings = (*map(relocate, self.warnings), *dict.fromkeys(in_files))

    def _with_files(self, read: JobDocument, files: list[TemplateFile]) -> JobDocument:
        job, warnings = read.job, tuple(map(self._relocate, read.warnings))
        for file in files:
            job, warnings = apply_template_file(job, file), warnings + file.warnings
        return _LocalJob(
            job, read.document, warnings, relocate=self._relocate, template_files=files
        )

    def finish(self) -> JobFile:
        try:
            return super().finish()
        except InvalidInput as error:
            raise InvalidInput(map(self._relocate, error.faults), code=error.code) from None


def read_job_data(file: str) -> bytes:
    """Return a job file's content. A script, a jar or a URL stands for a job with it as `main`."""
    if type_of(file) or not is_shipped(file):
        return json.dumps({"main": Path(file).name if is_shipped(file) else file}).encode()
    return read_file(Path(file))


def folder_of(file: str) -> Path:
    """Return the folder that the paths in a job file start from."""
    return Path(file).parent if is_shipped(file) else Path()


def read_one_job(file: str, base: Path, *, wants_schedules: bool = False) -> JobDocument:
    """Return the job of a file that has just one, or raise InvalidInput."""
    return parse_one_job(read_job_data(file), file, base, wants_schedules=wants_schedules)


def parse_one_job(
    data: bytes,
    source: str | None,
    base: Path,
    edit: Edit = lambda job: job,
    *,
    wants_schedules: bool = False,
) -> JobDocument:
    """Return the one job in a file's content, after an `edit` as in `read_jobs`."""
    reader = LocalJobReader(
        data, source, edit, base, lambda fault: fault, wants_schedules=wants_schedules
    )
    if len(documents := reader.finish().documents) > 1:
        fix = "Read it with `read_jobs`, and pass each job's `to_json()`."
        raise InvalidInput.of(f"This holds {len(documents)} jobs.", fix, source=source)
    return documents[0]
