"""Sums up the nodes that pools would add for a job."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from orchestrator.check.formatting import format_names
from orchestrator.spec.fields import Json
from simulator import Node, Placement
from simulator.model.labels import INSTANCE_TYPE, ZONE

_MAX_CANDIDATES = 20


@dataclass(frozen=True)
class NewNodes:
    """Equal nodes that one pool adds, and the roles that run on them.

    `instance_type` is the likeliest of `instance_types`, which holds at most 20 candidates.
    """

    pool: str
    count: int
    instance_type: str | None
    instance_types: tuple[str, ...]
    zone: str | None
    roles: tuple[str, ...]

    def to_json(self) -> Json:
        return {
            "pool": self.pool,
            "count": self.count,
            "instanceType": self.instance_type,
            "instanceTypes": list(self.instance_types),
            "zone": self.zone,
            "roles": list(self.roles),
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        return cls(
            pool=content["pool"],
            count=content["count"],
            instance_type=content["instanceType"],
            instance_types=tuple(content["instanceTypes"]),
            zone=content["zone"],
            roles=tuple(content["roles"]),
        )

    def __str__(self) -> str:
        text = f"{self.count:,}{f' x {self.instance_type}' if self.instance_type else ''}"
        text += f" in pool {self.pool}{f', {self.zone}' if self.zone else ''}"
        roles = [{"driver": "the driver", "executor": "executors"}[it] for it in self.roles]
        if others := [name for name in self.instance_types if name != self.instance_type]:
            text += f" (or {format_names(others, 2)})"
        return f"{text}, for {' and '.join(roles)}"


def summarize(placement: Placement) -> Iterator[NewNodes]:
    """Group a placement's new nodes by their pool, type and zone, and by who runs on them."""
    groups: dict[tuple[str, str | None, str | None, tuple[str, ...]], list[Node]] = {}
    for node in placement.new_nodes:
        # A node that is not the driver's was added for executors.
        roles: tuple[str, ...] = ("executor",)
        if node.name == placement.driver_node:
            roles = ("driver", "executor") if node.name in placement.executor_nodes else ("driver",)
        key = str(node.pool), node.labels.get(INSTANCE_TYPE), node.labels.get(ZONE) or None, roles
        groups.setdefault(key, []).append(node)
    for (pool, instance_type, zone, roles), nodes in groups.items():
        candidates = nodes[0].instance_types or ((instance_type,) if instance_type else ())
        yield NewNodes(pool, len(nodes), instance_type, candidates[:_MAX_CANDIDATES], zone, roles)
