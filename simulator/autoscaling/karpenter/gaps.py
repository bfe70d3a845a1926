"""What a pool may be able to launch that Berth's catalogue of instance types doesn't show."""

from collections.abc import Iterator

from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.labels import CAPACITY_TYPE
from simulator.autoscaling.karpenter.pool_types import PoolTypes
from simulator.autoscaling.karpenter.requirements import Requirements

_NAMING = ("instance-type", "instance-family", "instance-gpu-name", "instance-accelerator-name")


def gaps(types: PoolTypes, requirements: Requirements) -> Iterator[str]:
    """Yield what a pool's and a pod's requirements allow, and the catalogue doesn't know."""
    catalogue, template = types.catalogue, types.template
    if not catalogue:
        yield "its instance types"
        return
    for key, values in requirements.items():
        name, known = key.rpartition("/")[2], catalogue.types.topology(key).values
        if name in _NAMING and known and (new := sorted(set(values.listed).difference(known))):
            yield f"the {name.replace('-', ' ')} {new[0]}"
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
    if not generations or any(map(requirements[key].accepts, generations)):
        return False
    return not requirements[key].is_empty and requirements[key].largest() > max(
        map(int, generations)
    )


def _has_reserved(catalogue: Catalogue) -> bool:
    return any(it[CAPACITY_TYPE] == "reserved" for it in catalogue.offerings)
