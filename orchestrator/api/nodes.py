"""The route that lists a cluster's nodes and pools."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping

from aiohttp import web

from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import json_response
from orchestrator.api.responses import NodeList, NodePoolStatus, NodeStatus, NodeTaint
from orchestrator.check.instance_types import with_instance_types
from orchestrator.clusters.view import NO_CLUSTER
from orchestrator.intake import require_target
from orchestrator.plan.simulation import node_pools
from orchestrator.spec import Config
from simulator import Cluster
from simulator.autoscaling.provider import PoolStatus
from simulator.gang.autoscaler import Autoscaler
from simulator.model.taints import Taint


async def list_nodes(request: web.Request) -> web.Response:
    platform = request[CONTEXT].platform
    target = require_target(platform, request.query.get("cluster") or next(iter(platform.targets)))
    view = platform.inspected(target)
    async with target.health.while_answering():
        cluster = await view.snapshot()
    if cluster is None and (outage := view.outage):
        raise outage
    response = json_response(await asyncio.to_thread(_nodes_json, target.config, cluster))
    response.enable_compression()  # Labels repeat from node to node.
    return response


def _nodes_json(config: Config, cluster: Cluster | None) -> bytes:
    if cluster is None:
        answer = NodeList(items=[], pools=[], unseen={}, unreadable=[], reason=NO_CLUSTER)
    else:
        autoscaler = Autoscaler(with_instance_types(config, cluster), node_pools(config))
        pools = sorted(autoscaler.statuses(), key=lambda pool: pool.name)
        answer = NodeList(
            items=sorted(_node_statuses(cluster, pools), key=lambda node: node.name),
            pools=list(map(_pool_status, pools)),
            unseen=dict(cluster.state.listing.unseen),
            unreadable=list(autoscaler.unreadable),
            reason=None,
        )
    return answer.model_copy(update={"cluster": config.cluster}).model_dump_json().encode()


def _node_statuses(cluster: Cluster, pools: Iterable[PoolStatus]) -> list[NodeStatus]:
    def in_whole_units(resource: str, amount: float) -> float:
        return amount / 1000 if resource == "cpu" else amount

    pool_by_node = {node: pool.name for pool in pools for node in pool.nodes}
    return [
        NodeStatus(
            name=node.name,
            pool=pool_by_node.get(node.name),
            labels=dict(node.labels),
            taints=_taints(node.taints),
            cordoned=node.is_cordoned,
            allocatable={name: in_whole_units(name, n) for name, n in node.allocatable.items()},
            requested={
                name: in_whole_units(name, cluster.state.requested(name)[row])
                for name in node.allocatable
            },
        )
        for row, node in enumerate(cluster.nodes)
    ]


def _pool_status(pool: PoolStatus) -> NodePoolStatus:
    def in_whole_units(millis: Mapping[str, int]) -> dict[str, float]:
        return {name: millis.get(name, 0) / 1000 for name in pool.limits}

    return NodePoolStatus(
        name=pool.name,
        kind=pool.kind,
        nodes=sorted(pool.nodes),
        limits=in_whole_units(pool.limits),
        used=in_whole_units(pool.used),
        labels=dict(pool.labels),
        requirements=list(pool.requirements),
        taints=_taints(pool.taints),
        problem=pool.problem,
    )


def _taints(taints: Iterable[Taint]) -> list[NodeTaint]:
    return [NodeTaint(**taint._asdict()) for taint in taints]
