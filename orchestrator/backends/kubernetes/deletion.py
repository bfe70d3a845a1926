"""Deletes an attempt's objects. Every deletion can be repeated."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from datetime import timedelta

from orchestrator.backends.kubernetes.addresses import pod_path
from orchestrator.backends.kubernetes.tracker import ObservedAttempt, Tracker
from orchestrator.clock import Clock
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.kube import Kube, KubeError
from orchestrator.spec.fields import Json
from orchestrator.timing import SmallEvent

# A pod that outstays its grace period by this much is on a node that no longer answers.
_FORCE_AFTER = timedelta(seconds=15)
_RECHECK_SECONDS = 3


class ObjectDeleter:
    """Deletes one attempt's objects. Call `wake` whenever what is observed of them changes."""

    def __init__(
        self,
        kube: Kube,
        tracker: Tracker,
        clock: Clock,
        namespace: str,
        observed: Callable[[], ObservedAttempt],
    ) -> None:
        self._kube, self._tracker, self._clock = kube, tracker, clock
        self._namespace, self._observed = namespace, observed
        self._has_changed = SmallEvent()

    def wake(self) -> None:
        self._has_changed.set()

    async def delete(self, path: str, **options: object) -> Json | None:
        """Return the API server's answer, or None if the object is gone or may be left."""
        try:
            return await self._kube.delete(path, **options)
        except KubeError:
            if self._observed().history.pods and "/pods/" in path:
                raise
            return None  # What Berth may not delete it could not create, or goes with its owner.

    async def delete_pod(self, pod: PodView) -> None:
        """Ask for a pod's deletion, by force if it is overdue, and don't wait for it."""
        deadline = pod.deletion_deadline
        is_overdue = deadline is not None and self._clock.now() > deadline + _FORCE_AFTER
        options = {"gracePeriodSeconds": 0} if is_overdue else {}
        if not await self.delete(pod_path(self._namespace, pod.name), **options):
            self._tracker.forget(pod.uid)

    async def delete_pods(self, is_chosen: Callable[[PodView], bool]) -> None:
        """Delete those of the attempt's pods, and return once they are gone."""
        pods = self._observed().history.pods.values()
        while chosen := list(filter(is_chosen, pods)):
            await asyncio.gather(*map(self.delete_pod, chosen))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_RECHECK_SECONDS):
                    while any(map(is_chosen, pods)):
                        self._has_changed.clear()
                        await self._has_changed.wait()
