"""Packs a job's local files into a bundle, and rewrites its paths to point into the bundle."""

from __future__ import annotations

import glob
import itertools
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from orchestrator.bundles.archive import MAX_FILES, Bundle, pack
from orchestrator.bundles.selection import is_secret, select_files
from orchestrator.errors import FieldPath, InvalidInput
from orchestrator.spec import Job
from orchestrator.spec.job import Deps, has_wildcard, is_shipped
from orchestrator.spec.messages import closest_match
from orchestrator.spec.validation import FaultCollector

_EXTERNAL_FILES = ".berth"  # The bundle's folder for dependencies from outside `code`.
_MOST_SIBLINGS = 5000  # That are searched for the name that was meant.


def pack_job(job: Job, base: Path, skip: Collection[Path] = ()) -> tuple[Job, Bundle | None]:
    """Return the job with its paths in the bundle, and the bundle, if the job needs a new one.

    The job's paths are relative to `base`. Paths in `skip`, such as Berth's data, are left out.
    """
    if job.bundle or not job.ships_code:
        return job, None
    collector = FaultCollector()
    job = _with_patterns_expanded(job, base)
    named = {field: _absolute_path(location, base) for field, location in job.shipped_files()}
    root = _absolute_path(job.code, base) if job.code else None
    if is_shipped(job.main):
        root = root or named["main",].parent
    for field, path in named.items():
        _check_file(field, path, root, collector)
    if job.code and root and not root.is_dir():
        collector.refuse(("code",), f"There is no folder {root}.", "Check the path.")
    roots = [_import_root(entry, root, base) for entry in job.python_path]
    if collector.faults:
        raise InvalidInput(collector.faults)

    document = job.to_json()
    try:
        chosen = select_files(root, skip) if root else {}
        files = {name: Path(path) for name, path in chosen.items()}
        for number, (field, path) in enumerate(named.items()):
            is_inside = root is not None and path.is_relative_to(root)
            inside = path.relative_to(root).as_posix() if root and is_inside else None
            name = inside or f"{_EXTERNAL_FILES}/{number}/{path.name}"
            if field[:2] == ("deps", "files") and (alias := _alias(job.deps.files[int(field[2])])):
                name = f"{_EXTERNAL_FILES}/{number}/{alias}"  # Only YARN would rename it.
            files[name] = path  # The job names it, so it ships even if it is ignored.
            _set_file_name(document, field, name)
        bundle = pack(files)
    except OSError as error:
        problem = f"Cannot ship {error.filename}: {error.strerror}."
        raise InvalidInput.of(problem, "Mend that, or list it in .berthignore.") from None
    document |= {"code": None, "bundle": bundle.digest, "pythonPath": roots}
    return Job.model_validate(document), bundle


def _with_patterns_expanded(job: Job, base: Path) -> Job:
    """Replace each pattern in `deps`, such as `lib/*.jar`, with the files that match it."""

    def expand(location: str) -> list[str]:
        pattern, mark, alias = location.partition("#")
        if not (is_shipped(location) and has_wildcard(pattern)):
            return [location]
        if os.path.isfile(_absolute_path(pattern, base)):  # noqa: PTH113
            return [location]
        absolute = _absolute_path(pattern, Path(glob.escape(str(base.absolute()))))
        found = itertools.islice(glob.iglob(str(absolute)), MAX_FILES + 1)  # noqa: PTH207
        files = sorted(filter(os.path.isfile, found))
        return [f"{file}{mark}{alias}" for file in files] or [location]

    lists = {
        name: tuple(each for item in items for each in expand(item))
        for name in Deps.FILE_LISTS
        if (items := getattr(job.deps, name))
    }
    return job.model_copy(update={"deps": job.deps.model_copy(update=lists)}) if lists else job


def _absolute_path(location: str, base: Path) -> Path:
    if location[:5].lower() == "file:":
        location = unquote(urlsplit(location).path)
    # Links are not resolved: if `main` is a link, the folder to ship is the one that holds it.
    return Path(os.path.normpath(base.absolute() / os.path.expanduser(location)))  # noqa: PTH111


def _check_file(field: FieldPath, path: Path, root: Path | None, collector: FaultCollector) -> None:
    if not os.path.isfile(path):  # noqa: PTH113 (unlike Path's, it never raises)
        siblings = (each.name for each in path.parent.glob("*")) if len(path.name) < 255 else ()
        meant = closest_match(path.name, itertools.islice(siblings, _MOST_SIBLINGS), cutoff=0.8)
        fix = "Paths are relative to the job file. For a file in the image, write `local:///...`."
        fix = f"Did you mean {meant}?" if meant and meant != path.name else fix
        is_pattern = field != ("main",) and has_wildcard(path.name)
        problem = f"No file matches {path}." if is_pattern else f"There is no file {path}."
        collector.refuse(field, problem, fix)
    elif is_secret(path):
        fix = "Give its values in `env`, as `NAME: {secret: ..., key: ...}`."
        collector.refuse(field, f"{path.name} may hold secrets, and is never shipped.", fix)
    elif field == ("main",) and root and not path.is_relative_to(root):
        collector.refuse(field, f"{path} is outside `code`.", "Point `code` at a folder above it.")


def _import_root(entry: str, root: Path | None, base: Path) -> str:
    """Convert a `pythonPath` entry to a path in the bundle.

    The entry may be relative to the shipped folder, `root`, or to the job file's, `base`.
    """
    from_base = _absolute_path(entry, base)
    is_in_bundle = root and not Path(entry).is_absolute() and _absolute_path(entry, root).is_dir()
    if root and from_base.is_relative_to(root) and (not is_in_bundle or ".." in entry):
        return from_base.relative_to(root).as_posix()
    return entry


def _set_file_name(document: dict[str, Any], field: FieldPath, name: str) -> None:
    """Set a file's path in the job's document, and keep the `#alias` of an archive."""
    parent: Any = document
    for step in field[:-1]:
        parent = parent[step]
    _, mark, alias = parent[field[-1]].partition("#")
    parent[field[-1]] = f"{name}{mark}{alias}" if field[1:2] == ("archives",) else name


def _alias(location: str) -> str:
    """Return the file name after a location's `#`, if there is one."""
    name = Path(location.partition("#")[2]).name
    return "" if name == ".." else name
