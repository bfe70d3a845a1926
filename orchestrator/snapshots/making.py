"""Makes a snapshot of a live cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus

from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError
from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec.fields import Json


@dataclass(frozen=True)
class Collection:
    """The objects of one kind that placement depends on, and where the API server lists them."""

    kind: str
    path: str
    selectors: Mapping[str, str] = field(default_factory=dict)
    is_essential: bool = False  # Without it, no verdict can be given.


_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
COLLECTIONS = (
    Collection("Node", "/api/v1/nodes", is_essential=True),
    Collection("Pod", "/api/v1/pods", _UNFINISHED, is_essential=True),
    Collection("Namespace", "/api/v1/namespaces"),
    Collection("ResourceQuota", "/api/v1/resourcequotas"),
    Collection("LimitRange", "/api/v1/limitranges"),
    Collection("PriorityClass", "/apis/scheduling.k8s.io/v1/priorityclasses"),
)


@dataclass(frozen=True)
class Snapshot:
    """The scrubbed objects of a live cluster."""

    objects: list[Json]
    forbidden_kinds: list[str]  # Those that were left out, as Berth may not list them.


async def make_snapshot(kube: Kube) -> Snapshot:
    """List and scrub every collection. Raise BerthError if an essential one is refused."""
    snapshot = Snapshot([], [])
    for collection in COLLECTIONS:
        kind = collection.kind
        try:
            async for page in kube.pages(collection.path, **collection.selectors):
                typed = {"apiVersion": page["apiVersion"], "kind": kind}
                snapshot.objects.extend(scrub(item | typed) for item in page["items"])
        except KubeError as error:
            if error.http_status != HTTPStatus.FORBIDDEN:
                raise
            if collection.is_essential:
                remedy = (
                    f"Get the right to list {kind.lower()}s, or check against a --cluster file."
                )
                raise BerthError(error.message, remedy=remedy, code="rbac_denied") from None
            snapshot.forbidden_kinds.append(kind)
    return snapshot
