"""`berth check`: says where a job would land, on a snapshot, a live cluster or a server's.

The HTTP and Kubernetes clients are slow to import, so each is loaded only where it is used.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import AsyncIterator
from dataclasses import replace

import orjson

from orchestrator.check import Report, load_cluster
from orchestrator.check.file_checks import plan_with_all_faults, with_file_warnings
from orchestrator.cli.cluster_notices import name_cluster_and_namespace
from orchestrator.cli.config_file import load_config
from orchestrator.cli.console import warn
from orchestrator.cli.job_files import read_job_file
from orchestrator.cli.options import JobOverrides, PlatformOptions
from orchestrator.clusters.check_pool import CheckPool
from orchestrator.clusters.view import ClusterView
from orchestrator.spec import Config, Job, read_jobs
from orchestrator.spec.read.job import JobReader
from simulator import Cluster


async def check(
    file: str, overrides: JobOverrides, options: PlatformOptions, server: str | None, output: str
) -> int:
    config, reader = load_config(options), read_job_file(file, (), overrides)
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
    # Plan first, so that bad input is reported even if the cluster can't be read.
    plans = []
    for each in reader.documents:
        with reader.collecting(each):
            plans.append(plan_with_all_faults(config, each.job))
    planned = zip(reader.finish().documents, plans, strict=True)
    async with _open_view(config, options) as view:
        view.checks = CheckPool(has_time_limit=False)  # It keeps nobody else waiting.
        return [await view.check(config, each.job, plan) for each, plan in planned]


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
async def _open_view(config: Config, options: PlatformOptions) -> AsyncIterator[ClusterView]:
    """Yield the `--cluster` snapshot, or else the live cluster, which also dry-runs pods."""
    if options.cluster:
        yield ClusterView(load_cluster(options.cluster))
        return
    from orchestrator.clusters.dry_run import dry_run
    from orchestrator.kube import Kube
    from orchestrator.snapshots.making import make_snapshot

    announce = functools.partial(name_cluster_and_namespace, config)
    async with Kube.connect(options.kubeconfig, options.context, announce) as kube:
        cluster = Cluster.from_objects((await make_snapshot(kube)).objects)
        yield ClusterView(cluster, functools.partial(dry_run, kube))
