"""Tells a kind that the cluster does not have from one that Berth can't see."""

from __future__ import annotations

from http import HTTPStatus

from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError
from orchestrator.snapshots.coverage import FORBIDDEN
from orchestrator.snapshots.kinds import Collection


async def served_versions(kube: Kube, collection: Collection) -> list[str]:
    """Return each `apiVersion` in which the cluster has the kind. Any account may ask that."""
    if not collection.group:
        return [collection.api_version]
    group = await kube.get(f"/apis/{collection.group}") or {}
    names, served = {collection.resource, collection.former_resource}, []
    for version in (each["groupVersion"] for each in group.get("versions") or ()):
        resources = (await kube.get(f"/apis/{version}") or {}).get("resources") or ()
        if any(each["name"] in names for each in resources):
            served.append(version)
    return served


async def why_unseen(kube: Kube, collection: Collection, refusal: KubeError) -> str | None:
    """Say why a kind that was refused can't be seen, or return None if the cluster lacks the kind.

    The refusal alone can't tell: RBAC forbids a resource whether or not it exists.
    """
    is_forbidden = refusal.http_status == HTTPStatus.FORBIDDEN
    cause = FORBIDDEN if is_forbidden else f"the API server answers {refusal.http_status}"
    try:
        versions = await served_versions(kube, collection)
    except BerthError:
        return cause
    if collection.api_version in versions:
        return cause
    return f"the cluster serves only {', '.join(versions)}" if versions else None
