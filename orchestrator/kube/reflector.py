"""Lists a collection and then watches it, on behalf of any number of jobs.

Callbacks run on the event loop, in the order of the changes. Only cancellation ends `run`: after
any failure it sets `error`, backs off and tries again, so `settled` is always set in the end.
"""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Callable, Mapping

import orjson
import structlog

from orchestrator.errors import BerthError
from orchestrator.kube.client import Json, Kube, KubeError, KubeUnavailable
from orchestrator.kube.lines import line_batches
from orchestrator.timing import backoff
from simulator.shared_text import shared

# Bookmarks aren't promised. Only a watch that outlasts its own timeout is known to be dead.
_WATCH_SECONDS = (30, 45)
_SILENCE_SECONDS = 50
_STEADY_SECONDS = 5

log = structlog.get_logger()


class Reflector:
    """Calls `changed` with each new state of an object, and `deleted` once it is gone.

    An object whose deletion was missed is reported with its name, namespace and uid alone.
    """

    def __init__(
        self,
        kube: Kube,
        path: str,
        changed: Callable[[Json], None],
        deleted: Callable[[Json], None],
        **selectors: str,
    ) -> None:
        self._kube, self._path, self._selectors = kube, path, selectors
        self._changed, self._deleted = changed, deleted
        self._known: dict[str, tuple[str, str | None]] = {}
        self._version: str | None = None
        self.settled = asyncio.Event()  # The first list has succeeded or failed.
        self.error: BerthError | None = None
        self.on_health_change: Callable[[], None] = lambda: None

    async def run(self) -> None:
        delays = backoff(longest=5)
        while True:
            began, pause = time.monotonic(), 0.0
            try:
                if self._version is None:
                    await self._list()
                await self._watch()
            except KubeUnavailable as error:
                pause = error.retry_after
                self._set_error(error)
            except KubeError as error:
                of_list, self._version = self._version is None, None
                if error.http_status != 410:  # That one only says that history has moved on.
                    pause = await self._handle_refusal(error, of_list=of_list)
            except Exception as error:
                log.exception("a watch failed", path=self._path)
                self._version = None
                message = f"Berth's watch of {self._path} failed with {type(error).__name__}."
                remedy = "Berth tries again. The server's log has the traceback."
                self._set_error(KubeUnavailable(message, remedy=remedy))
            if time.monotonic() - began > _STEADY_SECONDS:
                delays = backoff(longest=5)
            await asyncio.sleep(max(pause, next(delays)))

    async def _handle_refusal(self, refusal: KubeError, *, of_list: bool) -> float:
        """Record that a list, or else a watch, was refused. Return how long to pause."""
        self._set_error(refusal)
        return _STEADY_SECONDS

    async def _list(self) -> None:
        missing, version = dict(self._known), None
        async for page in self._kube.pages(self._path, **self._selectors):
            version = page["metadata"]["resourceVersion"]
            for item in page["items"]:
                item.setdefault("kind", page["kind"].removesuffix("List"))
                missing.pop(item["metadata"]["uid"], None)
                self._dispatch("ADDED", item)
        self._forget(missing)
        self._version = version
        if not isinstance(self.error, KubeError):  # It may be the watch that is refused.
            self._set_error(None)

    def _forget(self, objects: Mapping[str, tuple[str, str | None]]) -> None:
        for uid, (name, namespace) in objects.items():
            self._dispatch(
                "DELETED", {"metadata": {"name": name, "namespace": namespace, "uid": uid}}
            )

    async def _watch(self) -> None:
        query = {
            **self._selectors,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version or "",
            "timeoutSeconds": str(random.randint(*_WATCH_SECONDS)),
        }
        async with self._kube.stream(self._path, query, silence=_SILENCE_SECONDS) as pieces:
            self._set_error(None)
            async for lines in line_batches(pieces):
                for event in map(orjson.loads, filter(None, lines)):
                    item = event["object"]
                    if event["type"] == "ERROR":  # Whatever it is, a fresh list is safe.
                        raise KubeError(410, item.get("message", ""))
                    if event["type"] != "BOOKMARK":
                        self._dispatch(event["type"], item)
                    self._version = item["metadata"]["resourceVersion"]

    def _dispatch(self, kind: str, item: Json) -> None:
        metadata = item["metadata"]
        for key in metadata.keys() & {"name", "namespace", "uid"}:
            metadata[key] = shared(metadata[key])
        try:
            if kind == "DELETED":
                self._known.pop(metadata["uid"], None)
                self._deleted(item)
            else:
                self._known[metadata["uid"]] = metadata["name"], metadata.get("namespace")
                self._changed(item)
        except Exception:  # One odd object must not blind Berth to all of the others.
            log.exception("cannot read an object", path=self._path, name=metadata["name"])

    def _set_error(self, error: BerthError | None) -> None:
        has_changed = not self.settled.is_set() or type(self.error) is not type(error)
        self.error = error
        self.settled.set()
        if has_changed:
            self.on_health_change()
