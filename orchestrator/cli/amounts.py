"""Formats amounts of a resource, for the tables of queues and of clusters."""

from __future__ import annotations

from simulator.quantity import is_bytes


def amounts_text(resource: str, *amounts: float) -> str:
    """Join amounts that are in cores, bytes or a count, as in `4.2Gi/9Gi`."""
    unit, suffix = (2**30, "Gi") if is_bytes(resource) else (1, "")
    return "/".join(f"{round(amount / unit, 2):.10g}{suffix}" for amount in amounts)
