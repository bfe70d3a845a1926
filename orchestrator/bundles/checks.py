"""Checks, before launch, that a bundle holds what its job names and can be imported."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Collection, Sequence

from orchestrator.bundles.archive import is_outside
from orchestrator.bundles.preloaded import PRELOADED
from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import Job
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
    if collector.faults:
        raise InvalidInput(collector.faults)
    return list(dict.fromkeys(collector.warnings))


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
