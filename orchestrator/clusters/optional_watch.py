"""Watches a kind that the cluster may lack, or that Berth may have no right to read."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.errors import Unavailable
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.snapshots.coverage import NO_ANSWER
from orchestrator.snapshots.discovery import why_unseen
from orchestrator.snapshots.kinds import Collection
from orchestrator.spec.fields import Json

RETRY_SECONDS = 10


class OptionalWatch(Reflector):
    """A reflector to which a kind that is not installed is empty, and no error.

    It keeps asking, so it notices a new CRD or a new right. While it may not list the kind, it
    holds no objects, since they could not be kept true.
    """

    def __init__(
        self,
        kube: Kube,
        collection: Collection,
        changed: Callable[[Json], None],
        deleted: Callable[[Json], None],
    ) -> None:
        super().__init__(kube, collection.path, changed, deleted, **collection.selectors)
        self._collection = collection

    @property
    def is_awaited(self) -> bool:
        """Whether the API server has yet to answer, with objects or with a refusal."""
        return not self.settled.is_set() or isinstance(self.error, Unavailable)

    @property
    def why_unseen(self) -> str | None:
        if self.is_awaited:
            return NO_ANSWER
        return self.error.message if self.error else None

    async def _handle_refusal(self, refusal: KubeError, *, of_list: bool) -> float:
        why = await why_unseen(self._kube, self._collection, refusal)
        if of_list or why is None:
            self._forget(dict(self._known))
        self._set_error(None if why is None else KubeError(refusal.http_status, why))
        return RETRY_SECONDS
