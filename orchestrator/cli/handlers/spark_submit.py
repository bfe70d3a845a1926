"""`berth spark-submit`: runs a spark-submit command line, and exits as spark-submit would."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from pathlib import Path

from orchestrator.cli import console
from orchestrator.cli.config_file import live_clusters
from orchestrator.cli.job_files import PackedJob
from orchestrator.cli.options import ServeOptions
from orchestrator.cli.program import app
from orchestrator.cli.running import choose_server, run_jobs
from orchestrator.cli.spark_submit import grammar, jobs, submissions
from orchestrator.cli.spark_submit.arguments import (
    MASTER,
    Arguments,
    action_of,
    check_submission,
    resolve,
)
from orchestrator.cli.spark_submit.kill_guard import cancelled_if_killed
from orchestrator.cli.submission import submit_all
from orchestrator.client import Client
from orchestrator.errors import InvalidInput
from orchestrator.spec import Config, Job
from orchestrator.spec.config import DEFAULT_QUEUE
from orchestrator.spec.job import is_shipped
from orchestrator.spec.messages import suggest
from orchestrator.spec.read import yarn
from orchestrator.spec.read.livy_names import IDEMPOTENCY_KEY
from orchestrator.spec.spark_conf import K8S
from orchestrator.status import JobStatus, State

# Spark's exit statuses.
_NO_ARGUMENTS, _NO_SCRIPT, _NO_CLASS = 255, 2, 101


async def spark_submit(words: Sequence[str], options: ServeOptions, server: str | None) -> int:
    line = grammar.parse(words)
    action = action_of(line)
    if not words or action in ("--help", "--usage-error"):
        app.help_print(["spark-submit"])
        return _NO_ARGUMENTS if not words else int(action == "--usage-error")
    if action == "--version":
        app.version_print()
        return 0
    if action:
        act = submissions.kill if action == "--kill" else submissions.status
        return await act(server, line.options[action])
    check_submission(arguments := resolve(line, os.environ))
    read = jobs.read_job(arguments)
    try:
        packed = jobs.pack(
            arguments, read, [options.data_dir.resolve()] if options.data_dir else []
        )
    except InvalidInput as error:
        console.print_error(error)
        return _status_of_missing_main(arguments, read.jobs[0]) or 1
    return await _run(arguments, packed, options, server)


async def _run(
    arguments: Arguments, packed: PackedJob, options: ServeOptions, server: str | None
) -> int:
    target, key = choose_server(server, options), arguments.get(IDEMPOTENCY_KEY) or None
    if server and options.isolate:
        conf = packed.job.spark_conf | {MASTER: "local-cluster"}
        packed = replace(packed, job=packed.job.model_copy(update={"spark_conf": conf}))
    if isinstance(target, Config):
        _note_what_needs_a_server(arguments, target)
        options = _with_sparks_context(arguments, target, options)
    elif not arguments.waits:
        async with Client(target) as client:
            print((await _submit(client, packed, key)).id)
        return 0

    async with contextlib.AsyncExitStack() as stack:

        async def submit(client: Client) -> AsyncIterator[JobStatus]:
            job = await _submit(client, packed, key)
            if server:
                await stack.enter_async_context(cancelled_if_killed(server, job.id))
                console.note(f"The job's id is {job.id}.")
            yield job

        ended = await run_jobs(submit, target, options, key)
    status = 128 + ended.signal if ended.signal else _exit_status(ended.jobs[0])
    if arguments.is_cluster_mode:  # Airflow takes a job on Kubernetes for failed without this line.
        console.note(f"Exit code: {status}")
    return status


async def _submit(client: Client, packed: PackedJob, key: str | None) -> JobStatus:
    """Submit a job to the queue that its YARN queue stands for, as a Livy batch is."""

    async def submit_to(queue: str | None) -> JobStatus:
        queued = replace(packed, job=packed.job.model_copy(update={"queue": queue}))
        (job,) = [each async for each in submit_all(client, [queued], key)]
        return job

    if not packed.job.queue:
        return await submit_to(None)
    for name in yarn.queue_names(packed.job.queue):
        try:
            return await submit_to(name)
        except InvalidInput as error:
            if error.code != "unknown_queue":
                raise
            refusal = error
    if refusal.remedy != suggest(name, [DEFAULT_QUEUE]):  # The config has queues to choose from.
        raise refusal
    return await submit_to(None)


def _with_sparks_context(
    arguments: Arguments, config: Config, options: ServeOptions
) -> ServeOptions:
    """Take Spark's key for a kubeconfig's context as `--context`, unless there are `clusters`."""
    context = arguments.get(key := f"{K8S}.context")
    if not context or options.context or not live_clusters(config):
        return options
    if config.clusters:
        fix = "Choose one with `--conf berth.cluster=NAME`."
        console.warn(f"{key}: The config has `clusters`, so this is left out. {fix}")
        return options
    return replace(options, context=context)


def _note_what_needs_a_server(arguments: Arguments, config: Config) -> None:
    if config.backends == {"local"} and not arguments.get(MASTER, "local").startswith("local"):
        console.note("BERTH_SERVER is not set, so the job runs on this machine.")
    if not arguments.waits:
        console.note("With no server to keep the job, this command waits for its end.")


def _exit_status(job: JobStatus) -> int:
    """Return the driver's own status, or 1 for a job that was cancelled or never ran."""
    if job.state is State.SUCCEEDED:
        return 0
    has_status = job.state is State.FAILED and job.attempts
    return (job.attempts[-1].exit_code if has_status else None) or 1


def _status_of_missing_main(arguments: Arguments, job: Job) -> int | None:
    """Return what Python or the JVM would exit with, where Spark leaves it to them to notice."""
    if arguments.is_cluster_mode or not is_shipped(job.main) or os.path.exists(job.main):  # noqa: PTH110
        return None
    if Path(job.main).suffix == ".py":
        return _NO_SCRIPT
    return _NO_CLASS if job.main_class else None
