"""A view that follows the real cluster by watches.

The watches start when the view is first asked, so `placement: off` costs nothing. They change the
model on the event loop. No copy is given out until nodes and pods have had their first answer. The
other kinds are waited for only briefly, at the start and after an outage, and the copy says which
of them it can't vouch for.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import time

import structlog

from orchestrator.clock import SYSTEM_CLOCK, Clock
from orchestrator.clusters.dry_run import dry_run
from orchestrator.clusters.health import OPENING_SECONDS
from orchestrator.clusters.node_shapes import NodeShapes
from orchestrator.clusters.optional_watch import OptionalWatch
from orchestrator.clusters.view import ClusterView
from orchestrator.clusters.watched_model import WatchedModel
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.snapshots.coverage import describe_unseen, snapshot_info, why_stale
from orchestrator.snapshots.kinds import COLLECTIONS, Collection
from orchestrator.spec.fields import Json
from orchestrator.timing import cancel_all, wait_for
from simulator import Cluster

# Longer than a watch's longest pause between tries, so that all are back after an outage.
GRACE_SECONDS = 8
_REVIEW_SECONDS = 1

log = structlog.get_logger()


class LiveView(ClusterView):
    def __init__(
        self, kube: Kube, clock: Clock = SYSTEM_CLOCK, shapes: NodeShapes | None = None
    ) -> None:
        self._model = WatchedModel()
        super().__init__(self._model.cluster, functools.partial(dry_run, kube))
        self._kube, self._clock, self._shapes = kube, clock, shapes
        self._essential: dict[str, Reflector] = {}  # By resource.
        self._optional: dict[str, OptionalWatch] = {}  # By kind.
        self._tasks: list[asyncio.Task[None]] = []
        self._status: Json | None = None  # cluster-autoscaler's ConfigMap.
        self._unseen: dict[str, str] | None = None  # As the model was last told.
        self._awaited_since: dict[str, float] = {}  # By kind.
        self._reviewed = asyncio.Event()  # Clear while an optional kind is within its grace.
        self._has_warned, self._started_at = False, 0.0

    async def restore_shapes(self) -> None:
        """Learn the node groups that earlier servers saw. Call it before the view is asked."""
        if self._shapes:
            await self._shapes.restore(self._model.cluster)

    async def aclose(self) -> None:
        await cancel_all(*self._tasks)

    @property
    def is_settled(self) -> bool:
        has_answers = self._tasks and all(it.settled.is_set() for it in self._essential.values())
        return bool(has_answers) and self._reviewed.is_set()

    async def settle(self) -> None:
        self.start()
        self._review()
        if (left := self._started_at + OPENING_SECONDS - time.monotonic()) > 0:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._wait_for_answers()

    async def snapshot(self) -> Cluster | None:
        self.start()
        await self._wait_for_answers()
        for resource, reflector in self._essential.items():
            if isinstance(reflector.error, KubeError):
                if not self._has_warned:
                    self._has_warned = True
                    text = f"Berth may not read {resource}, so it runs with `placement: warn`"
                    log.warning(text, cause=reflector.error.message)
                return None
        self._model.add_new_nodes()
        return None if self.outage else await super().snapshot()

    @property
    def version(self) -> object | None:
        is_current = self._sees_essentials() and self._reviewed.is_set()
        return super().version if is_current and not self._model.has_new_nodes else None

    @property
    def outage(self) -> BerthError | None:
        errors = (each.error for each in self._essential.values())
        return next((error for error in errors if isinstance(error, Unavailable)), None)

    def _sees_essentials(self) -> bool:
        return all(it.settled.is_set() and not it.error for it in self._essential.values())

    async def _wait_for_answers(self) -> None:
        for reflector in self._essential.values():
            await reflector.settled.wait()
        self._review()
        await wait_for(self._reviewed, GRACE_SECONDS + _REVIEW_SECONDS)

    def start(self) -> None:
        if self._tasks:
            return
        self._started_at = time.monotonic()
        for each in COLLECTIONS:
            changed = functools.partial(self._changed, each)
            deleted = functools.partial(self._deleted, each)
            if each.is_essential:
                watch = Reflector(self._kube, each.path, changed, deleted, **each.selectors)
                watch.on_health_change = self.changes.notify
                self._essential[each.resource] = watch
            else:
                watch = self._optional[each.kind] = OptionalWatch(
                    self._kube, each, changed, deleted
                )
                watch.on_health_change = self._review
            self._tasks.append(asyncio.create_task(watch.run()))
        self._tasks.append(asyncio.create_task(self._keep_reviewing()))
        if self._shapes:
            self._tasks.append(asyncio.create_task(self._shapes.keep_saved(self._model.cluster)))

    def _changed(self, collection: Collection, item: Json) -> None:
        if collection.kind == "ConfigMap":
            self._status = item
        if self._model.add(typed := collection.typed(item)):
            self.changes.notify()
            if self._shapes and collection.kind == "Node":
                self._shapes.note(typed)

    def _deleted(self, collection: Collection, item: Json) -> None:
        if self._status and self._status["metadata"]["uid"] == item["metadata"]["uid"]:
            self._status = None
        if self._model.remove(collection.typed(item)):
            self.changes.notify()

    async def _keep_reviewing(self) -> None:
        """A status goes stale, and a grace ends, with no event to say so."""
        while True:
            self._review()
            await asyncio.sleep(_REVIEW_SECONDS)

    def _review(self) -> None:
        """Tell the model and the log which kinds can't be seen, unless that is about to change."""
        if not self._sees_essentials():  # No copy is given out, and the cause is reported.
            self._awaited_since = {}
            self._reviewed.set()
            return
        now, awaited = time.monotonic(), (k for k, it in self._optional.items() if it.is_awaited)
        self._awaited_since = {kind: self._awaited_since.get(kind, now) for kind in awaited}
        if any(now - since < GRACE_SECONDS for since in self._awaited_since.values()):
            self._reviewed.clear()
            return
        if not self._reviewed.is_set():
            self._reviewed.set()
            self.changes.notify()
        if (unseen := self._find_unseen()) != self._unseen:
            if unseen.keys() - (self._unseen or {}).keys():
                log.warning(describe_unseen(unseen))
            self._unseen = unseen
            self._model.cluster.add(snapshot_info((each.kind for each in COLLECTIONS), unseen))
            self.changes.notify()

    def _find_unseen(self) -> dict[str, str]:
        unseen = {kind: why for (kind, _, _), why in self._model.unreadable.items()}
        if self._status and (stale := why_stale(self._status, self._clock.now())):
            unseen["ConfigMap"] = stale
        return unseen | {kind: why for kind, it in self._optional.items() if (why := it.why_unseen)}
