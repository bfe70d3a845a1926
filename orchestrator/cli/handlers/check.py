"""`berth check`: says where a job would land, on a snapshot, a live cluster or a server's.

The HTTP and Kubernetes clients are slow to import, so each is loaded only where it is used.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import AsyncIterator, Sequence

import orjson

from orchestrator.check import Report, load_cluster
from orchestrator.cli.cluster_notices import name_cluster_and_namespace
from orchestrator.cli.config_file import load_config
from orchestrator.cli.job_files import load_jobs
from orchestrator.cli.options import JobOverrides, PlatformOptions
from orchestrator.clusters.view import ClusterView
from orchestrator.plan import Plan, make_plan
from orchestrator.spec import Config
from orchestrator.spec.read.job import JobDocument
from simulator import Cluster


async def check(
    file: str, overrides: JobOverrides, options: PlatformOptions, server: str | None, output: str
) -> int:
    config, documents = load_config(options), load_jobs(file, (), overrides).documents
    if server and not (options.cluster or options.names_a_live_cluster or options.config):
        reports = await _check_on_server(server, documents)
    else:
        # Plan first, so that bad input is reported even if the cluster can't be read.
        planned = [(each.job, _plan(config, each)) for each in documents]
        async with _open_view(config, options) as view:
            reports = [await view.check(config, job, plan) for job, plan in planned]
    if output == "text":
        print("\n\n".join(map(str, reports)))
    else:
        print("\n".join(orjson.dumps(report.to_json()).decode() for report in reports))
    return 0 if all(report.launches for report in reports) else 1


def _plan(config: Config, document: JobDocument) -> Plan:
    with document.locating():
        return make_plan(config, document.job)


async def _check_on_server(server: str, documents: Sequence[JobDocument]) -> list[Report]:
    from orchestrator.client import Client

    reports = []
    async with Client(server) as client:
        for each in documents:
            with each.locating():
                reports.append(Report.from_json(await client.check(each.job.to_json())))
    return reports


@contextlib.asynccontextmanager
async def _open_view(config: Config, options: PlatformOptions) -> AsyncIterator[ClusterView]:
    """Yield the `--cluster` snapshot, or else the live cluster, which also dry-runs pods."""
    if options.cluster:
        yield ClusterView(load_cluster(options.cluster))
        return
    from orchestrator.cli.live_cluster import read_cluster_objects
    from orchestrator.clusters.dry_run import dry_run
    from orchestrator.kube import Kube

    announce = functools.partial(name_cluster_and_namespace, config)
    async with Kube.connect(options.kubeconfig, options.context, announce) as kube:
        cluster = Cluster.from_objects(await read_cluster_objects(kube))
        yield ClusterView(cluster, functools.partial(dry_run, kube))
