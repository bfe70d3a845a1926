"""`check`, `snapshot` and `doctor`."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import orjson

from orchestrator.check import Report, check_job, load_cluster
from orchestrator.cli import console
from orchestrator.cli.loading import load_config, load_jobs
from orchestrator.cli.options import Changes, Platform
from orchestrator.cli.rendering import to_yaml
from orchestrator.plan import Plan, make_plan
from orchestrator.spec import Config
from orchestrator.spec.fields import Json
from orchestrator.spec.read.job import JobDocument
from simulator import Cluster

if TYPE_CHECKING:  # It takes half a second to load, and a check of a snapshot doesn't need it.
    from orchestrator.kube import Kube


async def check(
    file: str, changes: Changes, platform: Platform, server: str | None, output: str
) -> int:
    config, documents = load_config(platform), load_jobs(file, (), changes).documents
    if server and not (platform.cluster or platform.kubeconfig or platform.config):
        reports = await _on_server(server, documents)
    else:
        plans = [_plan(config, each) for each in documents]  # Bad input needs no cluster to show.
        if platform.cluster:
            cluster = load_cluster(platform.cluster)
            reports = [check_job(config, each.job, cluster) for each in documents]
        else:
            reports = await _on_live_cluster(config, platform.kubeconfig, documents, plans)
    if output == "text":
        print("\n\n".join(map(str, reports)))
    else:
        print("\n".join(orjson.dumps(report.to_json()).decode() for report in reports))
    return 0 if all(report.launches for report in reports) else 1


async def snapshot(platform: Platform, output: str) -> int:
    from orchestrator.kube import Kube

    async with Kube.connect(platform.kubeconfig) as kube:
        items = await _read_objects(kube)
    listing = {"apiVersion": "v1", "items": items, "kind": "List"}  # Last, so that a cut shows.
    sys.stdout.write(
        orjson.dumps(listing).decode() + "\n" if output == "json" else to_yaml([listing])
    )
    return 0


async def doctor(platform: Platform, output: str) -> int:
    from orchestrator.doctor import examine

    has_failed = False
    async for finding in examine(load_config(platform), platform.kubeconfig):
        has_failed |= finding.status == "failed"
        if output != "text":
            print(orjson.dumps(asdict(finding)).decode(), flush=True)
            continue
        status = console.paint(finding.status, sys.stdout) + " " * (8 - len(finding.status))
        fix = textwrap.indent(f"\nFix: {finding.remedy}", " " * 8) if finding.remedy else ""
        print(f"{status}{finding.check}: {finding.message}{fix}", flush=True)
    return int(has_failed)


def _plan(config: Config, document: JobDocument) -> Plan:
    with document.locating():
        return make_plan(config, document.job)


async def _on_server(server: str, documents: Sequence[JobDocument]) -> list[Report]:
    from orchestrator.client import Client

    reports = []
    async with Client(server) as client:
        for each in documents:
            with each.locating():
                reports.append(Report.from_json(await client.check(each.job.to_json())))
    return reports


async def _on_live_cluster(
    config: Config, kubeconfig: str | None, documents: Sequence[JobDocument], plans: Sequence[Plan]
) -> list[Report]:
    from orchestrator.clusters.live import dry_run
    from orchestrator.kube import Kube

    async with Kube.connect(kubeconfig) as kube:
        cluster = Cluster.from_objects(await _read_objects(kube))
        return [
            check_job(config, each.job, cluster, admitted=await dry_run(kube, plan))
            for each, plan in zip(documents, plans, strict=True)
        ]


async def _read_objects(kube: Kube) -> list[Json]:
    from orchestrator.snapshots.making import make_snapshot

    made = await make_snapshot(kube)
    for kind in made.forbidden_kinds:
        console.warn(f"Berth may not list {kind} objects, so they are left out.")
    return made.objects
