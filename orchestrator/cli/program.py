"""The `berth` program, to which each module in `commands/` adds its commands."""

from __future__ import annotations

from collections.abc import Coroutine
from typing import Any, TypeVar

from cyclopts import App, Group, Parameter

T = TypeVar("T")

JOBS = Group("Run jobs", sort_key=1)
PLANNING = Group("Look before you run", sort_key=2)
SETUP = Group("Set up", sort_key=3)


def _version() -> str:
    from importlib import metadata

    return metadata.version("spark-berth")


app = App(
    name="berth",
    help="Runs Spark jobs on Kubernetes, or on this machine, and never leaves one in limbo.",
    help_epilogue="Exit status: 0 good, 1 the job failed or has no place, 2 bad input.",
    default_parameter=Parameter(negative=(), show_default=False),
    help_format="plaintext",  # The Markdown renderer is slow to import.
    result_action="return_value",
    version=_version,
)
app["--help"].group = app["--version"].group = SETUP


def run_async(command: Coroutine[Any, Any, T]) -> T:
    """Run an asynchronous handler on a new event loop, and return its result."""
    import uvloop

    from orchestrator import open_files

    open_files.raise_limit()
    return uvloop.run(command)
