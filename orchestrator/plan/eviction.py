"""The annotations with which a pod asks autoscalers not to remove its node."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from orchestrator.plan.affinity import REQUIRED
from orchestrator.spec.fields import Json
from simulator.model.node_preference import PREFERRED

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
NO_EVICTION: Mapping[str, str] = MappingProxyType({SAFE_TO_EVICT: "false", DO_NOT_DISRUPT: "true"})

_GKE_SPOT_OR_CLASS = frozenset(
    f"cloud.google.com/{name}" for name in ("gke-spot", "gke-preemptible", "compute-class")
)


def executor_annotations(template: Json) -> dict[str, str]:
    """Return the annotations to add to an executor's template: those that no layer has set."""
    left_out = set(template.get("metadata", {}).get("annotations", ()))
    if _rules_out_extended_duration(template["spec"]):
        left_out.add(SAFE_TO_EVICT)
    return {key: value for key, value in NO_EVICTION.items() if key not in left_out}


def _rules_out_extended_duration(spec: Json) -> bool:
    """Tell whether `safe-to-evict: "false"` could keep the pod from running on GKE Autopilot.

    There it asks for an extended-duration pod, which cannot be had on Spot, in a compute class or
    with inter-pod affinity. A plan does not know its cluster, so this holds on all of them.
    """
    affinity = spec.get("affinity", {})
    has_pod_affinity = affinity.get("podAffinity") or affinity.get("podAntiAffinity")
    return bool(has_pod_affinity) or not _GKE_SPOT_OR_CLASS.isdisjoint(_labels_sought(spec))


def _labels_sought(spec: Json) -> Iterator[str]:
    """Yield the keys of the node labels that the pod requires or prefers a node to have."""
    yield from spec.get("nodeSelector", ())
    rules = spec.get("affinity", {}).get("nodeAffinity", {})
    required = rules.get(REQUIRED, {}).get("nodeSelectorTerms", ())
    for term in (*required, *(it.get("preference", {}) for it in rules.get(PREFERRED, ()))):
        for expression in term.get("matchExpressions", ()):
            if expression["operator"] in ("In", "Exists"):
                yield expression["key"]
