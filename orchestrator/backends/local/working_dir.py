"""Puts a job's dependencies in its driver's working directory, by name, as Spark does in a pod."""

from __future__ import annotations

import contextlib
import shutil
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from orchestrator.plan.staging import CODE


@dataclass(frozen=True)
class NamedFile:
    name: str
    path: Path
    is_archive: bool


def place_files(files: Iterable[NamedFile], folder: Path) -> None:
    """Link each file, and unpack each archive. Spark itself reports one that is missing or bad."""
    for file in files:
        target = folder / file.name
        is_free = target.parent == folder and file.name != CODE and not target.exists()
        if not is_free or not file.path.is_file():
            continue
        name = file.path.name.lower()
        with contextlib.suppress(shutil.ReadError, tarfile.TarError, EOFError):
            if file.is_archive and name.endswith((".zip", ".jar")):
                shutil.unpack_archive(file.path, target, "zip")
            elif file.is_archive and name.endswith((".tar", ".tar.gz", ".tgz")):
                shutil.unpack_archive(file.path, target, "tar", filter="tar")
            else:
                target.symlink_to(file.path)
