"""The route that lists the cluster's nodes."""

from __future__ import annotations

import asyncio

from aiohttp import web

from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import json_response
from orchestrator.api.responses import NodeList, NodeStatus, NodeTaint
from orchestrator.clusters.view import NO_CLUSTER
from simulator import Cluster


async def list_nodes(request: web.Request) -> web.Response:
    view = request[CONTEXT].platform.inspected
    cluster = await view.snapshot()
    if cluster is None and (outage := view.outage):
        raise outage
    response = json_response(await asyncio.to_thread(_nodes_json, cluster))
    response.enable_compression()  # Labels repeat from node to node.
    return response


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
