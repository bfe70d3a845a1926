"""Reads the objects of a live cluster, for `check` and `snapshot`."""

from __future__ import annotations

from orchestrator.cli import console
from orchestrator.kube import Kube
from orchestrator.snapshots.coverage import describe_unseen
from orchestrator.snapshots.making import make_snapshot
from orchestrator.spec.fields import Json


async def read_cluster_objects(kube: Kube) -> list[Json]:
    """Return a snapshot's objects, and warn of the kinds that Berth can't see."""
    snapshot = await make_snapshot(kube)
    if snapshot.unseen:
        console.warn(describe_unseen(snapshot.unseen))
    return snapshot.objects
