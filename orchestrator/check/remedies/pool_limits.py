"""Lets a pool grow: `maxNodes` in the config, a node group's maximum, or a NodePool's `limits`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.ways import Harm, RaisedLimit, Step, Way
from orchestrator.spec import Config
from simulator import PoolLimit
from simulator.autoscaling.provider import NODES, PoolKind
from simulator.quantity import format_quantity, is_bytes

# A pool may pick larger nodes than the smallest that would suit, so the last step leaves room.
_MARGIN = 4


@dataclass(frozen=True)
class _HigherLimits(Sequence[Step]):
    """A step for each amount. They are made on demand, as there may be millions."""

    limit: PoolLimit
    amounts: range

    def __len__(self) -> int:
        return len(self.amounts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, amounts=self.amounts[index])
        return [RaisedLimit(self.limit, self.amounts[index])]


def higher_limits(placed: PlacedJob, limits: Iterable[PoolLimit]) -> Iterator[Way]:
    """Yield a way to raise each of the limits."""
    # Where both roles meet one limit, the larger node decides how high it may have to go.
    by_subject = {(it.pool, it.resource): it for it in sorted(limits, key=lambda it: it.wanted)}
    for limit in by_subject.values():
        unit = 1000 * 2**30 if is_bytes(limit.resource) else 1000
        room = limit.wanted * (placed.plan.instances + 1) * _MARGIN
        least, most = (limit.limit // unit + 1) * unit, max(limit.limit, limit.used) + room
        yield Way(Harm.ADDITION, _HigherLimits(limit, range(least, most + unit, unit)))


def as_edits(raised: Sequence[RaisedLimit], config: Config) -> Iterator[Edit]:
    """Yield the edit to the config, if any of the pools is declared there."""
    maxima = {it.pool: n // 1000 for it, n in raised if it.kind is PoolKind.DECLARED}
    if maxima:
        pools = config.to_json()["nodePools"]
        pools = [it | {"maxNodes": maxima.get(it["name"], it["maxNodes"])} for it in pools]
        scope = ("clusters", config.cluster) if config.cluster else ()
        yield Edit("config", (*scope, "nodePools"), pools)


def instruction(raised: RaisedLimit) -> str:
    """Say what the cluster's administrator has to change."""
    limit, millis = raised
    amount = str(millis // 1000)
    if limit.kind is PoolKind.KARPENTER:
        amount = amount if limit.resource == NODES else format_quantity(limit.resource, millis)
        change = f"`spec.limits.{limit.resource}` of the NodePool {limit.pool}"
    elif limit.kind is PoolKind.NODE_GROUP:
        change = f"the maximum size of the node group {limit.pool}"
    else:
        change = f"the autoscaler's own maximum for the pool {limit.pool}"
    return f"Have the cluster's administrator raise {change} to {amount}."
