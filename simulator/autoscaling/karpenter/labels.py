"""The node labels that Karpenter knows, those that it forbids, and their aliases."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from simulator.autoscaling.pool_labels import KARPENTER_POOL, NODE_GROUP_LABELS
from simulator.model.labels import HOSTNAME, INSTANCE_TYPE, REGION, TOPOLOGY_ALIASES, ZONE
from simulator.model.types import Labels

GROUP = "karpenter.sh"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"

CLAIM_LABEL = "berth.dev/nodeclaim"
"""On a simulated node that stands for a NodeClaim, which already counts towards its limits."""

CAPACITY_TYPES = ("reserved", "spot", "on-demand")
"""In the order in which Karpenter prefers them."""

ALIASES = {
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
    **TOPOLOGY_ALIASES,
}

_WINDOWS_BUILD = "node.kubernetes.io/windows-build"
_WELL_KNOWN = frozenset(
    {KARPENTER_POOL, CAPACITY_TYPE, ARCH, OS, REGION, ZONE, INSTANCE_TYPE, _WINDOWS_BUILD}
)
# The clouds' own domains, in which their providers set labels too.
_CLOUD_DOMAINS = {
    "karpenter.azure.com": "kubernetes.azure.com",
    "karpenter.k8s.gcp": "cloud.google.com",
}
# These are in a cloud's domain, but only the nodes of its managed groups have them.
_NODE_GROUP_ONLY = (*NODE_GROUP_LABELS, "eks.amazonaws.com/capacityType")


@dataclass(frozen=True)
class KnownLabels:
    """The well-known keys: those that a pod may require of a pool that doesn't define them."""

    keys: frozenset[str]
    is_complete: bool = True  # Whether the provider has no other key in its own domain.

    @classmethod
    def of(cls, provider_keys: Iterable[str], *, is_complete: bool = True) -> Self:
        return cls(_WELL_KNOWN.union(provider_keys), is_complete)

    @cached_property
    def restricted_domains(self) -> frozenset[str]:
        """Karpenter's domain and its provider's, in which no other key may be required."""
        keys = self.keys if self.is_complete else _WELL_KNOWN
        return frozenset(it for it in map(_domain, keys) if it.startswith("karpenter."))

    def forbids(self, key: str) -> bool:
        """Whether Karpenter ignores a pod that has any requirement on this key."""
        if key in self.keys:
            return False
        domain = f".{_domain(key)}"
        return key == HOSTNAME or any(domain.endswith(f".{it}") for it in self.restricted_domains)

    def may_include(self, key: str, provider: str) -> bool:
        """Whether the provider with this API group may know a key that is not listed here."""
        if key in self.keys or key in _NODE_GROUP_ONLY or self.forbids(key):
            return False
        if not provider:
            return key.startswith("karpenter.")
        return _domain(key) in (provider, _CLOUD_DOMAINS.get(provider))


def with_aliases(labels: Labels) -> dict[str, str]:
    """Add the aliases that the kubelet and the clouds' CSI drivers put on a node."""
    return {alias: labels[key] for alias, key in ALIASES.items() if key in labels} | dict(labels)


def _domain(key: str) -> str:
    return key.rpartition("/")[0]
