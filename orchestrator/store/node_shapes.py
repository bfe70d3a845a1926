"""One node of each node group, from which the next server learns the shape of an empty group."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import timedelta

import orjson
import sqlalchemy as sa

from orchestrator.clock import Clock
from orchestrator.spec.fields import Json
from orchestrator.store.database import Database
from orchestrator.store.schema import node_shapes

LIFETIME = timedelta(days=7)  # By then the group may launch other nodes than it did.

_OF_CLUSTER = node_shapes.c.cluster == sa.bindparam("cluster")
_IS_RECENT = node_shapes.c.seen_at >= sa.bindparam("since")
_RECENT = sa.select(node_shapes.c.node).where(_OF_CLUSTER, _IS_RECENT)
_DELETE_EXPIRED = node_shapes.delete().where(~_IS_RECENT)
_DELETE = node_shapes.delete().where(_OF_CLUSTER, node_shapes.c.node_group == sa.bindparam("group"))


class NodeShapeStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock

    async def get_recent(self, cluster: str) -> list[Json]:
        since = (self._clock.now() - LIFETIME).timestamp()
        found = await self._database.rows(_RECENT, cluster=cluster, since=since)
        return [orjson.loads(node) for (node,) in found]

    async def save(self, cluster: str, node_by_group: Mapping[str, Json]) -> None:
        """Record that these nodes exist now, and delete those that have expired."""
        self._database.require_room()
        now = self._clock.now()
        async with self._database.writing() as transaction:
            await transaction.run(_DELETE_EXPIRED, since=(now - LIFETIME).timestamp())
            for group, node in sorted(node_by_group.items()):  # Replicas lock rows in one order.
                await transaction.run(_DELETE, cluster=cluster, group=group)
                await transaction.run(
                    self._database.insert_new(node_shapes),
                    cluster=cluster,
                    node_group=group,
                    node=orjson.dumps(node).decode(),
                    seen_at=now.timestamp(),
                )
