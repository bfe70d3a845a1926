"""Learns which of Karpenter's NodeClaims the cloud had no capacity for.

All of it runs on the event loop. One watch serves every attempt, and is open only while a pod waits
for a claim. Without the right to it, no claim is ever known to have failed.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

import structlog

from orchestrator.backends.kubernetes.addresses import (
    core_path,
)
from orchestrator.backends.kubernetes.watches import NamespaceWatch, NamespaceWatches
from orchestrator.diagnosis.pod_events import CLAIM_FIELD_SELECTOR, PodEvent
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.listeners import Listeners
from orchestrator.spec.fields import Json

_NAMESPACE = "default"  # Where client-go puts the events of objects that have none.
_MOST_FAILURES = 10_000

log = structlog.get_logger()


class FailedClaims:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._failures: dict[str, PodEvent] = {}  # By the claim's name, oldest first.
        self._watches = NamespaceWatches(self._start_watch, lambda _: self._failures.clear())
        self._listeners = Listeners()
        self._has_warned = False

    async def aclose(self) -> None:
        await self._watches.aclose()

    @contextlib.contextmanager
    def followed(self, listener: Callable[[], None]) -> Iterator[None]:
        """Keep the watch open, and call the listener whenever a claim fails."""
        with self._watches.hold(_NAMESPACE), self._listeners.subscribed(listener):
            yield

    def failure_of(self, claim: str) -> PodEvent | None:
        return self._failures.get(claim)

    def _start_watch(self, namespace: str) -> NamespaceWatch:
        path = f"{core_path(namespace)}/events"
        events = Reflector(
            self._kube, path, self._record, lambda _: None, fieldSelector=CLAIM_FIELD_SELECTOR
        )
        events.on_health_change = lambda: self._warn_if_denied(events)
        return NamespaceWatch((), events)

    def _record(self, item: Json) -> None:
        if event := PodEvent.of(item):
            self._failures[item["involvedObject"]["name"]] = event
            if len(self._failures) > _MOST_FAILURES:
                del self._failures[next(iter(self._failures))]
            self._listeners.notify()

    def _warn_if_denied(self, events: Reflector) -> None:
        if isinstance(events.error, KubeError) and not self._has_warned:
            self._has_warned = True
            log.warning(
                f"Berth may not read events in the namespace {_NAMESPACE}, so it cannot see when "
                "the cloud has no capacity for Karpenter",
                cause=events.error.message,
            )
