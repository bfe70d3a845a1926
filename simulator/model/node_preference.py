"""Builds the node affinity by which a pod prefers one node."""

from typing import Any

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def preference_for(node: str) -> dict[str, Any]:
    """Return a node affinity that outweighs the resource scores, yet never leaves a pod Pending."""
    by_name = {"key": "metadata.name", "operator": "In", "values": [node]}
    return {PREFERRED: [{"weight": 100, "preference": {"matchFields": [by_name]}}]}
