"""Taints, tolerations, and when a NoExecute taint evicts a pod."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

from simulator.model.types import Json

NOT_READY = "node.kubernetes.io/not-ready"
UNREACHABLE = "node.kubernetes.io/unreachable"

# Controllers add and remove these while a node starts, is unhealthy or is being replaced.
_TRANSIENT_PREFIXES = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "aws-node-termination-handler/",
    "NodeWithImpairedVolumes",
    "cloud.google.com/impending-node-termination",
    "remediator.kubernetes.azure.com/",
    "remediator.aks.microsoft.com/",
)


class Taint(NamedTuple):
    """A node's taint."""

    key: str
    value: str
    effect: str

    @classmethod
    def parse(cls, taint: Json) -> Self:
        return cls(taint["key"], taint.get("value") or "", taint["effect"])

    @property
    def is_passing(self) -> bool:
        """Whether it is transient: it reports a node's condition, and not what the node is for."""
        return self.key.startswith(_TRANSIENT_PREFIXES) or self.key.endswith("/agent-not-ready")

    def is_tolerated_by(self, pod: Json) -> bool:
        return tolerated(self, parse_tolerations(pod["spec"].get("tolerations")))

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


class Toleration(NamedTuple):
    key: str
    any_value: bool
    value: str
    effect: str
    seconds: int | None = None

    def tolerates(self, taint: Taint) -> bool:
        return (
            self.effect in ("", taint.effect)
            and self.key in ("", taint.key)
            and (self.any_value or self.value == taint.value)
        )


def parse_tolerations(entries: Iterable[Json] | None) -> tuple[Toleration, ...]:
    """Parse a pod's tolerations, and add the two that the API server would."""
    own = tuple(
        Toleration(
            entry.get("key") or "",
            entry.get("operator") == "Exists",
            entry.get("value") or "",
            entry.get("effect") or "",
            entry.get("tolerationSeconds"),
        )
        for entry in entries or ()
    )
    return _with_defaults(own)


@lru_cache(maxsize=256)  # So that the many pods which tolerate the same share one tuple.
def _with_defaults(own: tuple[Toleration, ...]) -> tuple[Toleration, ...]:
    defaults = [
        Toleration(key, True, "", "NoExecute", 300)
        for key in (NOT_READY, UNREACHABLE)
        if not any(it.key in ("", key) and it.effect in ("", "NoExecute") for it in own)
    ]
    return (*own, *defaults)


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)


class Eviction(NamedTuple):
    """A NoExecute taint evicts a pod after this many seconds on the node."""

    seconds: int
    taint: Taint


def eviction(taints: Iterable[Taint], tolerations: Sequence[Toleration]) -> Eviction | None:
    """Return the earliest eviction that a node's taints cause, or None if the pod may stay."""
    due = []
    for taint in taints:
        if taint.effect == "NoExecute":
            # Only the first toleration that matches counts, even if a later one lasts longer.
            seconds = next((it.seconds for it in tolerations if it.tolerates(taint)), 0)
            if seconds is not None:
                due.append(Eviction(max(seconds, 0), taint))
    return min(due, default=None)
