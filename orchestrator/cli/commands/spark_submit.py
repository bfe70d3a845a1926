"""Declares `berth spark-submit`.

`main` passes on the words after the command unparsed, since their grammar is Spark's. Its flags
are declared here only for help and completion.
"""

from __future__ import annotations

from typing import Annotated

from cyclopts import Parameter

from orchestrator.cli.options import (
    DEFAULT_SERVE_OPTIONS,
    NO_SPARK_FLAGS,
    PathText,
    ServeOptions,
    Server,
    SparkFlags,
)
from orchestrator.cli.program import JOBS, app, run_async
from orchestrator.errors import InvalidInput


@app.command(
    group=JOBS,
    sort_key=2,
    usage="Usage: berth spark-submit [OPTIONS] FILE [ARG...]",
    help_epilogue="Exit status: the driver's own, or 1 for a bad command line.",
)
def spark_submit(
    *words: Annotated[PathText, Parameter(name="FILE", help="All that follows it is the job's.")],
    kill: Annotated[str | None, Parameter(help="Cancel the job with this id.")] = None,
    status: Annotated[str | None, Parameter(help="Show the job with this id.")] = None,
    flags: SparkFlags = NO_SPARK_FLAGS,
    server: Annotated[Server, Parameter(show=False)] = None,
    options: Annotated[ServeOptions, Parameter(show=False)] = DEFAULT_SERVE_OPTIONS,
) -> int:
    """Run a spark-submit command line as it is.

    The job goes to BERTH_SERVER, or else runs as with `berth run`.

    Berth's own options go first, as in `berth --backend direct spark-submit`.

    Example: `berth spark-submit --num-executors 4 etl.py --day 2026-01-31`
    """
    if kill or status or flags != NO_SPARK_FLAGS:
        problem = "Only Berth's own options go before `spark-submit`."
        raise InvalidInput.of(problem, "Put Spark's after it.")
    from orchestrator.cli.handlers import spark_submit as handler

    return run_async(handler.spark_submit(words, options, server))
