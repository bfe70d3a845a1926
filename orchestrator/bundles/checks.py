"""Checks, before launch, that a bundle holds what its job names and can be imported."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Collection, Sequence

from pydantic.alias_generators import to_camel

from orchestrator.bundles.archive import is_outside
from orchestrator.bundles.preloaded import PRELOADED
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan.links import name_in_working_dir
from orchestrator.plan.staging import CODE
from orchestrator.spec import Job
from orchestrator.spec.job import Deps
from orchestrator.spec.messages import closest_match
from orchestrator.spec.validation import FaultCollector

_STANDARD_MODULES = sys.stdlib_module_names | {"test"}


def check_contents(job: Job, python_path: Sequence[str], files: Collection[str]) -> list[Fault]:
    """Check a bundle's `files` against its job. Return warnings, or raise InvalidInput.

    `python_path` is the list of import roots, as in the job's plan.
    """
    collector = FaultCollector()
    for field, location in job.shipped_files():
        if posixpath.normpath(location) not in files:
            meant = closest_match(
                location, [name for name in files if name[-3:] == location[-3:]][:500]
            )
            fix = f"Did you mean {meant}?" if meant else "Give its path from the bundle's root."
            collector.refuse(field, f"The bundle holds no {location}.", fix)
    for index, root in enumerate(job.python_path):
        if is_outside(root) or not any(name.startswith(_name_prefix(root)) for name in files):
            fix = "Name a folder within `code`, which is main's own folder by default."
            collector.refuse(("pythonPath", index), f"The bundle holds no folder {root}.", fix)
    for root in python_path:
        _check_modules(_name_prefix(root), files, collector)
    for index, location in enumerate(job.deps.py_files):
        module, suffix = posixpath.splitext(posixpath.basename(location))
        if suffix == ".py" and module in PRELOADED:
            collector.refuse(("deps", "pyFiles", index), *_preloaded_module_fault(location, module))
    _check_names(job, files, collector)
    if collector.faults:
        raise InvalidInput(collector.faults)
    return list(dict.fromkeys(collector.warnings))


def _check_names(job: Job, files: Collection[str], collector: FaultCollector) -> None:
    """Warn of shipped files whose relative paths open other files in a pod."""
    top = {name.partition("/")[0] for name in files}
    for field in Deps.FILE_LISTS:
        for index, location in enumerate(getattr(job.deps, field)):
            name, file = name_in_working_dir(location), location.partition("#")[0]
            if name in top and posixpath.normpath(file) != name and not name.endswith(".py"):
                problem = f"In a pod, the path `{name}` opens this, and not the shipped {name}."
                fix = f"Rename one of them, or open the shipped one as `{CODE}/{name}`."
                collector.warn(("deps", to_camel(field), index), problem, fix)
    inner = {name.split("/")[1] for name in files if name.startswith(f"{CODE}/")}
    if both := sorted(name for name in inner & top if not name.endswith((".py", ".md"))):
        problem = (
            f"In a pod `{CODE}/` is the shipped folder, so `{CODE}/{both[0]}` opens {both[0]}."
        )
        collector.warn((), problem, f"If the job opens that path, rename your folder `{CODE}`.")


def _name_prefix(root: str) -> str:
    """Return what the names of the files under an import root start with."""
    return "" if (root := posixpath.normpath(root)) == "." else f"{root}/"


def _check_modules(prefix: str, files: Collection[str], collector: FaultCollector) -> None:
    """Report the top-level modules of an import root that clash with Python's or Spark's."""
    sources = (name for name in sorted(files) if name.startswith(prefix) and name.endswith(".py"))
    for name in sources:
        first, _, rest = name.removeprefix(prefix).partition("/")
        module = first if rest else first.removesuffix(".py")
        if rest in ("", "__init__.py"):
            if module in PRELOADED:
                collector.refuse((), *_preloaded_module_fault(name, module))
        elif module in _STANDARD_MODULES and f"{prefix}{module}/__init__.py" not in files:
            problem = f"`import {module}` finds the standard library's, not {prefix}{module}/."
            collector.warn((), problem, "If the job imports it, rename it or add `__init__.py`.")


def _preloaded_module_fault(file: str, module: str) -> tuple[str, str]:
    """Return the problem and the fix for a file named like a module that Spark has imported."""
    return (
        f"{file} can't be shipped: Spark's own Python imports `{module}` before the job's code, "
        "and would either crash on yours or pass over it.",
        "Rename it, or list it in .berthignore if the job doesn't use it.",
    )
