"""`berth check`: says where a job would land, on a snapshot, a live cluster or a server's.

The HTTP and Kubernetes clients are slow to import, so each is loaded only where it is used.
"""

from __future__ import annotations

from collections.abc import Sequence

import orjson

from orchestrator.check import Report, check_job, load_cluster
from orchestrator.cli.config_file import load_config
from orchestrator.cli.job_files import load_jobs
from orchestrator.cli.options import JobOverrides, PlatformOptions
from orchestrator.plan import Plan, make_plan
from orchestrator.spec import Config
from orchestrator.spec.read.job import JobDocument
from simulator import Cluster


async def check(
    file: str, overrides: JobOverrides, options: PlatformOptions, server: str | None, output: str
) -> int:
    config, documents = load_config(options), load_jobs(file, (), overrides).documents
    if server and not (options.cluster or options.kubeconfig or options.config):
        reports = await _check_on_server(server, documents)
    else:
        # Plan first, so that bad input is reported even if the cluster can't be read.
        plans = [_plan(config, each) for each in documents]
        if options.cluster:
            cluster = load_cluster(options.cluster)
            reports = [check_job(config, each.job, cluster) for each in documents]
        else:
            reports = await _check_on_live_cluster(config, options.kubeconfig, documents, plans)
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


async def _check_on_live_cluster(
    config: Config, kubeconfig: str | None, documents: Sequence[JobDocument], plans: Sequence[Plan]
) -> list[Report]:
    from orchestrator.cli.live_cluster import read_cluster_objects
    from orchestrator.clusters.live import dry_run
    from orchestrator.kube import Kube

    async with Kube.connect(kubeconfig) as kube:
        cluster = Cluster.from_objects(await read_cluster_objects(kube))
        return [
            check_job(config, each.job, cluster, admitted=await dry_run(kube, plan))
            for each, plan in zip(documents, plans, strict=True)
        ]
