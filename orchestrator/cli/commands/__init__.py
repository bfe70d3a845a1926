"""Declares each command's name, flags and help text. Importing a module here adds it to `app`.

A command imports the file of the same name in `handlers/` only when it runs. That keeps `--help`
fast, and keeps each command from loading the libraries of the others.
"""

from orchestrator.cli.commands import (
    check,
    clusters,
    completion,
    doctor,
    jobs,
    queues,
    render,
    restored,
    run,
    schedules,
    schema,
    serve,
    simulate,
    sizing,
    snapshot,
    spark_submit,
    steering,
    submit,
    tokens,
)
from orchestrator.cli.program import app

__all__ = [
    "app",
    "check",
    "clusters",
    "completion",
    "doctor",
    "jobs",
    "queues",
    "render",
    "restored",
    "run",
    "schedules",
    "schema",
    "serve",
    "simulate",
    "sizing",
    "snapshot",
    "spark_submit",
    "steering",
    "submit",
    "tokens",
]
