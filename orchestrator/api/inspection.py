"""The routes that show a job's effective config, and the cluster's nodes."""

from __future__ import annotations

import asyncio
from dataclasses import asdict, dataclass

import orjson
from aiohttp import web

from orchestrator.access.redaction import without_secrets
from orchestrator.api.guards import CALLER
from orchestrator.api.jobs import job_of, json_response
from orchestrator.api.responses import ConfigValue, JobConfig, NodeList, NodeStatus, NodeTaint
from orchestrator.clusters.placement import NO_CLUSTER, PlacementChecker
from orchestrator.errors import Conflict, InvalidInput, NotFound
from orchestrator.plan import explain, make_plan
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.spec import Config, Job
from orchestrator.status import State
from orchestrator.store import Store
from simulator import Cluster


@dataclass(frozen=True)
class InspectionRoutes:
    store: Store
    config: Config
    checker: PlacementChecker

    async def job_config(self, request: web.Request) -> web.Response:
        request[CALLER].require_owner(job := await job_of(request, self.store))
        if (spec := (await self.store.specs([job])).get(job.number)) is None:
            raise NotFound("Retention has just removed the job.", remedy="Submit it again.")
        return json_response(await asyncio.to_thread(_config_json, self.config, job, spec))

    async def nodes(self, _: web.Request) -> web.Response:
        cluster = await self.checker.view.snapshot()
        if cluster is None and (outage := self.checker.view.outage):
            raise outage
        response = json_response(await asyncio.to_thread(_nodes_json, cluster))
        response.enable_compression()  # Labels repeat from node to node.
        return response


def _config_json(config: Config, record: JobRecord, spec: str) -> bytes:
    is_launched = bool(record.attempts) and record.state is not State.QUEUED
    attempt = (lifecycle.this_attempt if is_launched else lifecycle.next_attempt)(record)
    job = Job.model_validate(orjson.loads(spec))
    try:
        plan = make_plan(config, job, attempt)
    except InvalidInput as error:
        raise Conflict(
            f"The server's config has changed, and no longer plans this job. {error.message}",
            remedy="Run `berth render --explain` on the job file, with the earlier config.",
            code="config_changed",
        ) from None
    origins = without_secrets(explain(config, job, attempt), plan, config)
    answer = JobConfig(
        name=record.name,
        values=[ConfigValue(**asdict(each)) for each in origins],
        pods_differ=is_launched and plan.digest != record.attempt.plan_digest,
    )
    return answer.model_dump_json().encode()


def _nodes_json(cluster: Cluster | None) -> bytes:
    items = sorted(_statuses(cluster), key=lambda node: node.name) if cluster else []
    return NodeList(items=items, reason=None if cluster else NO_CLUSTER).model_dump_json().encode()


def _statuses(cluster: Cluster) -> list[NodeStatus]:
    def in_whole_units(resource: str, amount: float) -> float:
        return amount / 1000 if resource == "cpu" else amount

    return [
        NodeStatus(
            name=node.name,
            labels=dict(node.labels),
            taints=[NodeTaint(**taint._asdict()) for taint in node.taints],
            cordoned=node.is_cordoned,
            allocatable={name: in_whole_units(name, n) for name, n in node.allocatable.items()},
            requested={
                name: in_whole_units(name, cluster.state.requested(name)[row])
                for name in node.allocatable
            },
        )
        for row, node in enumerate(cluster.nodes)
    ]
