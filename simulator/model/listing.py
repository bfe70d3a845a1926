"""Which kinds of object a cluster's model is known to hold in full."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from simulator.model.types import Json

INFO_KIND = "SnapshotInfo"


@dataclass(frozen=True)
class Listing:
    """Tells a kind that has no objects from one that was not asked for."""

    listed: frozenset[str] = frozenset()
    """The kinds that a SnapshotInfo says were listed, even if none was found."""
    unseen: Mapping[str, str] = field(default_factory=dict)
    """The kinds that can't be relied on, each with why."""
    present: frozenset[str] = frozenset()

    def covers(self, kind: str) -> bool:
        """Whether an object of this kind that is absent does not exist."""
        return (kind in self.present or kind in self.listed) and kind not in self.unseen

    def with_object(self, obj: Json) -> Self:
        """Return the listing once the object is added. It is this one if nothing changes."""
        kind = obj["kind"]
        if kind == INFO_KIND:
            unseen = {str(name): str(why) for name, why in (obj.get("unseen") or {}).items()}
            new = replace(self, listed=frozenset(obj.get("listed") or ()), unseen=unseen)
            return self if new == self else new
        # Only kube-system's ConfigMaps show whether cluster-autoscaler's status was asked for.
        is_elsewhere = kind == "ConfigMap" and obj["metadata"].get("namespace") != "kube-system"
        if kind in self.present or is_elsewhere:
            return self
        return replace(self, present=self.present | {kind})
