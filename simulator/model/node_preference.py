"""Builds the node affinity by which a pod prefers one node."""

from typing import Any

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def preference_for(node: str) -> dict[str, Any]:
    """Return a preferred node affinity for the node.

    It outweighs the resource scores, and cannot leave a pod Pending as a required one could.
    """
    by_name = {"key": "metadata.name", "operator": "In", "values": [node]}
    return {PREFERRED: [{"weight": 100, "preference": {"matchFields": [by_name]}}]}
