"""Checks, before launch, that a bundle holds what its job names and can be imported."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Collection, Sequence

from orchestrator.bundles.archive import is_outside
from orchestrator.bundles.preloaded import PRELOADED
from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import Job
from orchestrator.spec.findings import Findings, nearest

_STANDARD = sys.stdlib_module_names | {"test"}


def check_contents(job: Job, python_path: Sequence[str], files: Collection[str]) -> list[Fault]:
    """Return warnings, or raise InvalidInput. `python_path` is the plan's."""
    findings = Findings()
    for field, location in job.shipped_files():
        if posixpath.normpath(location) not in files:
            meant = nearest(location, [name for name in files if name[-3:] == location[-3:]][:500])
            fix = f"Did you mean {meant}?" if meant else "Give its path from the bundle's root."
            findings.refuse(field, f"The bundle holds no {location}.", fix)
    for index, root in enumerate(job.python_path):
        if is_outside(root) or not any(name.startswith(_prefix(root)) for name in files):
            fix = "Name a folder within `code`, which is main's own folder by default."
            findings.refuse(("pythonPath", index), f"The bundle holds no folder {root}.", fix)
    for root in python_path:
        _check_modules(_prefix(root), files, findings)
    for index, location in enumerate(job.deps.py_files):
        module, suffix = posixpath.splitext(posixpath.basename(location))
        if suffix == ".py" and module in PRELOADED:
            findings.refuse(("deps", "pyFiles", index), *_clash(location, module))
    if findings.faults:
        raise InvalidInput(findings.faults)
    return list(dict.fromkeys(findings.warnings))


def _prefix(root: str) -> str:
    return "" if (root := posixpath.normpath(root)) == "." else f"{root}/"


def _check_modules(prefix: str, files: Collection[str], findings: Findings) -> None:
    sources = (name for name in sorted(files) if name.startswith(prefix) and name.endswith(".py"))
    for name in sources:
        first, _, rest = name.removeprefix(prefix).partition("/")
        module = first if rest else first.removesuffix(".py")
        if rest in ("", "__init__.py"):
            if module in PRELOADED:
                findings.refuse((), *_clash(name, module))
        elif module in _STANDARD and f"{prefix}{module}/__init__.py" not in files:
            problem = f"`import {module}` finds the standard library's, not {prefix}{module}/."
            findings.warn((), problem, "If the job imports it, rename it or add `__init__.py`.")


def _clash(file: str, module: str) -> tuple[str, str]:
    return (
        f"{file} can't be shipped: Spark's own Python imports `{module}` before the job's code, "
        "and would either crash on yours or pass over it.",
        "Rename it, or list it in .berthignore if the job doesn't use it.",
    )
