"""`berth check`: says where a job would land, on a snapshot, live clusters or a server's.

The HTTP and Kubernetes clients are slow to import, so each is loaded only where it is used.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Mapping
from dataclasses import replace
from pathlib import Path

import orjson

from orchestrator.check import Report, load_cluster
from orchestrator.check.comparison import best_of, refusal_of_all, report_without_placement
from orchestrator.check.file_checks import (
    clusters_of_new_job,
    plan_with_all_faults,
    with_file_warnings,
)
from orchestrator.cli.cluster_notices import name_cluster_and_namespace, unused_flags_warning
from orchestrator.cli.config_file import load_config
from orchestrator.cli.console import note, warn
from orchestrator.cli.job_files import read_job_file
from orchestrator.cli.options import JobOverrides, PlatformOptions
from orchestrator.clusters.check_pool import CheckPool
from orchestrator.clusters.comparing import report_on
from orchestrator.clusters.health import ANSWER_SECONDS
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import InvalidInput
from orchestrator.plan import Plan
from orchestrator.spec import Config, Job, read_jobs
from orchestrator.spec.read.clusters import naming_cluster
from orchestrator.spec.read.job import JobReader
from orchestrator.timing import cancel_all
from simulator import Cluster, Verdict

# By cluster, a job's plan there or why it has none.
Plans = dict[str, Plan | InvalidInput]


async def check(
    file: str, overrides: JobOverrides, options: PlatformOptions, server: str | None, output: str
) -> int:
    config, reader = load_config(options), read_job_file(file, (), overrides)
    if config.clusters and (options.kubeconfig or options.context) and not options.cluster:
        warn(*filter(None, [unused_flags_warning(config, options)]))
    if server and not (options.cluster or options.names_a_live_cluster or options.config):
        reports = await _check_on_server(server, reader)
    else:
        reports = await _check_here(config, options, reader)
    warn(*dict.fromkeys(text for report in reports for text in report.warnings))
    reports = list(map(with_file_warnings, reports, reader.documents))  # Printed when it was read.
    if output == "text":
        print("\n\n".join(map(str, reports)))
    else:
        print("\n".join(orjson.dumps(report.to_json()).decode() for report in reports))
    return 0 if all(report.launches for report in reports) else 1


async def _check_here(config: Config, options: PlatformOptions, reader: JobReader) -> list[Report]:
    # Plan first, so that bad input is reported even if no cluster can be read.
    plans = []
    for each in reader.documents:
        with reader.collecting(each):
            plans.append(_plan_for_each(config, each.job))
    jobs = list(zip((each.job for each in reader.finish().documents), plans, strict=True))
    if not config.clusters or options.cluster:
        return await _check_on_one(config, options, jobs)
    async with contextlib.AsyncExitStack() as stack:
        views = {}
        for name in dict.fromkeys(name for _, of_job in jobs for name in of_job):
            opening = stack.enter_async_context(_open_named(config.for_cluster(name), options))
            views[name] = asyncio.create_task(opening)
        stack.push_async_callback(cancel_all, *views.values())
        return [await _compare(config, job, of_job, views) for job, of_job in jobs]


def _plan_for_each(config: Config, job: Job) -> Plans:
    plans: Plans = {}
    for name in clusters_of_new_job(config, job):
        try:
            plans[name] = plan_with_all_faults(config.for_cluster(name), job)
        except InvalidInput as refusal:
            plans[name] = refusal
    refusals = {name: it for name, it in plans.items() if isinstance(it, InvalidInput)}
    if len(refusals) == len(plans):
        raise refusal_of_all(refusals)
    return plans


async def _check_on_one(
    config: Config, options: PlatformOptions, jobs: list[tuple[Job, Plans]]
) -> list[Report]:
    """Check on the cluster that the flags name. Of `clusters`, a job's first gives its defaults."""
    reports = []
    async with _open_view(config, options.cluster, options.kubeconfig, options.context) as view:
        for job, plans in jobs:
            name, plan = next((name, it) for name, it in plans.items() if isinstance(it, Plan))
            if len(plans) > 1:
                note(f"Checking on --cluster alone, with the defaults and pools of {name}.")
            reports.append(await view.check(config.for_cluster(name), job, plan))
    return reports


async def _compare(
    config: Config, job: Job, plans: Plans, views: Mapping[str, Awaitable[ClusterView]]
) -> Report:
    async def check_on(name: str, plan: Plan) -> Report:
        return await (await views[name]).check(config.for_cluster(name), job, plan)

    async def report(name: str, plan: Plan | InvalidInput) -> Report:
        if isinstance(plan, InvalidInput):
            return report_without_placement(job.title, name, Verdict.NEVER, plan.reason)
        return await report_on(job, name, check_on(name, plan))

    return best_of([await report(name, plan) for name, plan in plans.items()])


async def _check_on_server(server: str, reader: JobReader) -> list[Report]:
    from orchestrator.client import Client

    reports = []
    async with Client(server) as client:
        for each in reader.documents:
            with reader.collecting(each):
                report = Report.from_json(await client.check(each.job.to_json()))
                reports.append(_without_file_warnings(report, each.job))
    reader.finish()
    return reports


def _without_file_warnings(report: Report, job: Job) -> Report:
    """Drop the warnings that the server's reading gave. The file's own use the user's names."""
    count = len(read_jobs(orjson.dumps(job.to_json())).warnings)
    return replace(report, warnings=report.warnings[count:])


@contextlib.asynccontextmanager
async def _open_named(config: Config, options: PlatformOptions) -> AsyncIterator[ClusterView]:
    """Yield the view of one of a config's `clusters`, as a server would have it."""
    (own,) = config.clusters.values()
    if config.backend == "local":
        yield ClusterView()
        return
    snapshot = Path(own.snapshot) if own.snapshot and config.backend == "simulated" else None
    opening = _open_view(config, snapshot, *own.login(options.kubeconfig, options.context))
    async with contextlib.AsyncExitStack() as stack:
        with naming_cluster(config):
            view = await stack.enter_async_context(opening)
        yield view


@contextlib.asynccontextmanager
async def _open_view(
    config: Config, snapshot: Path | None, kubeconfig: str | None, context: str | None
) -> AsyncIterator[ClusterView]:
    """Yield the snapshot, or else the live cluster, which also dry-runs pods."""
    if snapshot:
        yield _unhurried(ClusterView(load_cluster(snapshot)))
        return
    from orchestrator.clusters.dry_run import dry_run
    from orchestrator.kube import Kube, KubeError
    from orchestrator.snapshots.making import make_snapshot

    announce, is_named = functools.partial(name_cluster_and_namespace, config), bool(config.cluster)
    async with Kube.connect(kubeconfig, context, announce, logs_in_later=is_named) as kube:
        if is_named:  # One that is out must not keep the others' reports waiting for minutes.
            with contextlib.suppress(KubeError):
                await kube.probe(2 * ANSWER_SECONDS)
        cluster = Cluster.from_objects((await make_snapshot(kube)).objects)
        yield _unhurried(ClusterView(cluster, functools.partial(dry_run, kube)))


def _unhurried(view: ClusterView) -> ClusterView:
    view.checks = CheckPool(has_time_limit=False)  # It keeps nobody else waiting.
    return view
