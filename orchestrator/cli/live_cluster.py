"""Reads the objects of a live cluster, for `check` and `snapshot`."""

from __future__ import annotations

from orchestrator.cli import console
from orchestrator.kube import Kube
from orchestrator.snapshots.making import make_snapshot
from orchestrator.spec.fields import Json


async def read_cluster_objects(kube: Kube) -> list[Json]:
    """Return a snapshot's objects, and warn of each kind that Berth may not list."""
    snapshot = await make_snapshot(kube)
    for kind in snapshot.forbidden_kinds:
        console.warn(f"Berth may not list {kind} objects, so they are left out.")
    return snapshot.objects
