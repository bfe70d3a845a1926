"""Declares `berth spark-submit`."""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from orchestrator.cli.options import DEFAULT_SERVE_OPTIONS, PathText, ServeOptions, Server
from orchestrator.cli.program import JOBS, app, run_async


@app.command(
    group=JOBS,
    sort_key=2,
    usage="berth [BERTH'S OPTIONS] spark-submit [OPTIONS] FILE [ARG...]",
    help_epilogue="Exit status: the driver's own, or 1 for a bad command line.",
)
def spark_submit(
    *words: Annotated[PathText, Parameter(show=False)],
    server: Server = None,
    options: ServeOptions = DEFAULT_SERVE_OPTIONS,
) -> int:
    """Run a spark-submit command line as it is.

    All that follows the main file is the job's.

    With no server, the job runs as with `berth run`.

    The options in boxes are Berth's own, and go before `spark-submit`.

    Example: `berth spark-submit --num-executors 4 etl.py --day 2026-01-31`
    """
    from orchestrator.cli.handlers import spark_submit as handler

    return run_async(handler.spark_submit(words, options, server))
