"""What a pool may be able to launch that Berth's catalogue of instance types doesn't show."""

from collections.abc import Iterator
from typing import NamedTuple

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.labels import CAPACITY_TYPE
from simulator.autoscaling.karpenter.node_pools import NodePool
from simulator.autoscaling.karpenter.objects import CLASS_KINDS
from simulator.autoscaling.karpenter.pool_types import PoolTypes
from simulator.autoscaling.karpenter.requirements import ANY, Requirements
from simulator.model.labels import INSTANCE_TYPE

_NAMING = ("instance-type", "instance-family", "instance-gpu-name", "instance-accelerator-name")


class Gap(NamedTuple):
    """Something that Berth would have to know to say whether a pool can serve a pod."""

    unknown: str
    is_in_class: bool = False  # Whether one of AWS's node classes would tell.

    def note(self, pool: NodePool) -> str:
        """Return the note for `unmodelled`."""
        template, remedy = pool.template, "giving it in the config's `instanceTypes`"
        if self.is_in_class and template.provider in CLASS_KINDS:
            node_class = f"the {CLASS_KINDS[template.provider]} {template.node_class}"
            in_file = "if the config has `instanceTypes`, giving it there"
            remedy = f"{node_class} in the snapshot or, {in_file},"
        return (
            f"Karpenter may add a node from the NodePool {pool.name}, but Berth doesn't know "
            f"{self.unknown}; {remedy} would settle it"
        )


def gaps(types: PoolTypes, requirements: Requirements) -> Iterator[str]:
    """Yield what a pool's and a pod's requirements allow, and the catalogue doesn't know."""
    catalogue, template = types.catalogue, types.template
    if not catalogue:
        yield "its instance types"
        return
    named = requirements.get(INSTANCE_TYPE, ANY).listed
    are_types_known = bool(named) and all(it in catalogue.types.rows for it in named)
    for key, values in requirements.items():
        name, known = key.rpartition("/")[2], catalogue.types.topology(key).values
        if name in _NAMING and known and not are_types_known:
            new = sorted(set(values.listed).difference(known))
            yield from (f"the {name.replace('-', ' ')} {it}" for it in new)
        elif name == "instance-generation" and _only_newer(catalogue, requirements, key):
            yield "instance types of so recent a generation"
        elif (
            key == CAPACITY_TYPE and values.listed == ["reserved"] and not _has_reserved(catalogue)
        ):
            yield "reserved capacity"
        elif (
            catalogue.known.may_include(key, template.provider) and key not in template.requirements
        ):
            yield f"which types have the label {key}"


def _only_newer(catalogue: Catalogue, requirements: Requirements, key: str) -> bool:
    """Whether a bound on the generation rules out the types only because they are too old."""
    others = catalogue.matching({name: it for name, it in requirements.items() if name != key})
    generations = [it for it in catalogue.values(key, others, {}) if it.isdecimal()]
    wanted = requirements[key]
    if not generations or wanted.is_empty or any(map(wanted.accepts, generations)):
        return False
    return wanted.largest() > max(map(int, generations))


def _has_reserved(catalogue: Catalogue) -> bool:
    return any(it[CAPACITY_TYPE] == "reserved" for it in catalogue.offerings)
