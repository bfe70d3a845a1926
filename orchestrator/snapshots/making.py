"""Makes a snapshot of a live cluster."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from http import HTTPStatus

from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.snapshots.coverage import NO_ANSWER, snapshot_info, why_stale
from orchestrator.snapshots.discovery import why_unseen
from orchestrator.snapshots.kinds import COLLECTIONS, Collection
from orchestrator.snapshots.scrubbing import scrub
from orchestrator.spec.fields import Json
from orchestrator.timing import all_of

PAGE_SECONDS = 15  # For each page of an optional kind.


@dataclass(frozen=True)
class Snapshot:
    """The scrubbed objects of a live cluster, after a SnapshotInfo that says what they cover."""

    objects: list[Json]
    unseen: dict[str, str]  # Why each optional kind that was left out can't be relied on.


async def make_snapshot(kube: Kube, clock: Clock = SYSTEM_CLOCK) -> Snapshot:
    """List and scrub every collection. Raise BerthError if an essential one can't be listed."""
    objects: list[Json] = []
    for collection in COLLECTIONS:
        if collection.is_essential:
            objects += await _list_essential(kube, collection)
    optional = [each for each in COLLECTIONS if not each.is_essential]
    answers = await all_of(_list_optional(kube, each, clock) for each in optional)
    unseen = {}
    for collection, answer in zip(optional, answers, strict=True):
        if isinstance(answer, str):
            unseen[collection.kind] = answer
        else:
            objects += answer
    return Snapshot([snapshot_info((it.kind for it in COLLECTIONS), unseen), *objects], unseen)


async def _list_essential(kube: Kube, collection: Collection) -> list[Json]:
    pages = kube.pages(collection.path, **collection.selectors)
    try:
        return [scrub(collection.typed(item)) async for page in pages for item in page["items"]]
    except KubeError as error:
        if error.http_status != HTTPStatus.FORBIDDEN:
            raise
        remedy = f"Get the right to list {collection.resource}, or check against a --cluster file."
        raise BerthError(error.message, remedy=remedy, code="rbac_denied") from None


async def _list_optional(kube: Kube, collection: Collection, clock: Clock) -> list[Json] | str:
    """Return all of a kind's objects, or else why they can't be relied on."""
    objects, loop = [], asyncio.get_running_loop()
    try:
        async with asyncio.timeout(PAGE_SECONDS) as limit:
            async for page in kube.pages(collection.path, **collection.selectors):
                for item in page["items"]:
                    if collection.kind == "ConfigMap" and (why := why_stale(item, clock.now())):
                        return why
                    objects.append(scrub(collection.typed(item)))
                limit.reschedule(loop.time() + PAGE_SECONDS)
    except KubeError as refusal:
        return await why_unseen(kube, collection, refusal) or []
    except (Unavailable, TimeoutError):
        return NO_ANSWER
    return objects
