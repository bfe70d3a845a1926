"""Keeps the shapes of a cluster's node groups through a restart of the server.

It belongs to the event loop. Every replica saves what it sees, and the last write wins.
"""

from __future__ import annotations

import asyncio
import contextlib

from orchestrator.errors import BerthError
from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec.fields import Json
from orchestrator.store.node_shapes import NodeShapeStore
from orchestrator.timing import wait_for
from simulator import Cluster
from simulator.autoscaling.pool_labels import group_label
from simulator.model.labels import ZONE
from simulator.model.types import Labels

PAUSE_SECONDS = 10
_REFRESH_SECONDS = 3600


class NodeShapes:
    def __init__(self, store: NodeShapeStore, cluster_url: str) -> None:
        self._store, self._url = store, cluster_url
        self._latest: dict[str, Json] = {}  # By group, the node that was last heard of.
        self._unsaved: set[str] = set()
        self._has_news = asyncio.Event()

    async def restore(self, cluster: Cluster) -> None:
        """Have a model that has no nodes yet remember each saved one, as if it had been deleted."""
        for node in await self._store.get_recent(self._url):
            cluster.add(node)
            cluster.remove(node)

    def note(self, node: Json) -> None:
        if group := _group(node["metadata"].get("labels") or {}):
            self._latest[group] = node
            self._unsaved.add(group)
            self._has_news.set()

    async def keep_saved(self, cluster: Cluster) -> None:
        """Save the nodes that were noted, and now and then those whose groups still have nodes."""
        while True:
            await wait_for(self._has_news, _REFRESH_SECONDS)
            self._has_news.clear()
            groups = self._unsaved | {_group(node.labels) for node in cluster.nodes}
            self._unsaved = set()
            nodes = {group: scrub(node) for group, node in self._latest.items() if group in groups}
            # The store reports its own outages, and the next round saves the groups again.
            with contextlib.suppress(BerthError):
                if nodes:
                    await self._store.save(self._url, nodes)
            await asyncio.sleep(PAUSE_SECONDS)


def _group(labels: Labels) -> str | None:
    """Name a node's group and its zone, since a pool may have a group in each."""
    label = group_label(labels)
    return label and f"{'='.join(label)},{labels.get(ZONE, '')}"
