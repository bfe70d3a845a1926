"""Sorts what a few shared watches show by attempt. There is never a watch or a poll per job.

All of it runs on the event loop. An answer to a call never overwrites what a watch has shown, and
nothing brings back an object that was seen to go. Each change calls its attempt's listener.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from dataclasses import dataclass, field

import orjson

from orchestrator.backends.base import OnStray
from orchestrator.backends.kubernetes.node_claims import FailedClaims
from orchestrator.backends.kubernetes.watches import NamespaceWatch, NamespaceWatches
from orchestrator.clock import Clock
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.pod_events import FIELD_SELECTOR, PodEvent
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, Reflector
from orchestrator.plan.model import ATTEMPT_LABEL, JOB_ID_LABEL
from orchestrator.spec.fields import Json
from orchestrator.spec.operator_options import KUEUE_QUEUE
from orchestrator.telemetry.metrics import Metrics
from simulator.shared_text import shared

Key = tuple[str, str]  # A job's id and an attempt's number.

_MOST_GONE = 10_000
_MOST_EARLY = 256


@dataclass
class ObservedAttempt:
    """All that has been seen of one attempt."""

    namespace: str
    history: PodHistory = field(default_factory=PodHistory)
    # Each role's first pod, as JSON: after a change of leader, those of all attempts wait at once.
    unverified: dict[str, str | None] = field(default_factory=dict)
    application: Json | None = None
    gone: set[str] = field(default_factory=set)  # By uid, so that a late answer revives nothing.
    listener: Callable[[], None] | None = None  # Set while a run is attached, as is the watch.
    watch: NamespaceWatch | None = None

    @property
    def watch_error(self) -> BerthError | None:
        """Why all of this may be out of date, if it may."""
        return next(iter(self.watch.errors), None) if self.watch else None


class Tracker:
    def __init__(
        self,
        kube: Kube,
        metrics: Metrics,
        clock: Clock,
        applications: Callable[[str], str] | None = None,
    ) -> None:
        """`applications` gives the path of a namespace's SparkApplications, to watch them too."""
        self._kube, self._clock, self._applications = kube, clock, applications
        self._attempts: dict[Key, ObservedAttempt] = {}
        self._key_by_uid: dict[str, Key] = {}
        self._key_by_gone_uid: dict[str, Key] = {}  # The latest to go: their events may follow.
        # By uid and reason. The watch of events may be ahead of the watch of pods.
        self._early_events: dict[str, dict[str, Json]] = {}
        self._on_stray: OnStray | None = None
        self._watches = NamespaceWatches(self._start_watch, self._forget_namespace)
        self._created_at: dict[str, float] = {}  # By uid, of what no watch has shown yet.
        self._watch_lag = metrics.watch_lag
        self.failed_claims = FailedClaims(kube)

    async def aclose(self) -> None:
        await self._watches.aclose()
        await self.failed_claims.aclose()

    def count_failing_watches(self) -> int:
        return self._watches.count_failing()

    @contextlib.asynccontextmanager
    async def track(
        self, key: Key, namespace: str, listener: Callable[[], None]
    ) -> AsyncIterator[ObservedAttempt]:
        """Yield what has been seen of an attempt, and keep it up to date."""
        with self._watches.hold(namespace) as watch:
            observed = self._attempts.setdefault(key, ObservedAttempt(namespace))
            observed.listener, observed.watch = listener, watch
            try:
                await watch.settled()
                yield observed
            finally:
                observed.listener = observed.watch = None
                self._check_unattached(key)

    @contextlib.contextmanager
    def watching_strays(self, namespaces: Iterable[str], on_stray: OnStray) -> Iterator[None]:
        """Keep the namespaces watched, and report attempts that have objects and no run."""
        with contextlib.ExitStack() as stack:
            for namespace in namespaces:
                stack.enter_context(self._watches.hold(namespace))
            self._on_stray = on_stray
            try:
                for key in list(self._attempts):
                    self._check_unattached(key)
                yield
            finally:
                self._on_stray = None

    def record_answer(self, item: Json) -> None:
        """Record an object that a call returned, unless a watch has shown it already."""
        uid, observed = item["metadata"]["uid"], self._attempts.get(_key(item))
        if observed and uid not in self._key_by_uid and uid not in observed.gone:
            self._changed(item)

    def record_creation(self, item: Json) -> None:
        """Record an object that Berth has created, and time how long the watch takes to show it."""
        if is_known := (uid := item["metadata"]["uid"]) in self._key_by_uid:
            self._watch_lag.observe(0)
        self.record_answer(item)
        if uid in self._key_by_uid and not is_known:
            self._created_at[uid] = time.monotonic()

    def record_event(self, item: Json) -> None:
        """Record an event about one of an attempt's pods, if it explains anything."""
        if (event := PodEvent.of(item)) is None:
            return
        uid = item["involvedObject"].get("uid")
        key = self._key_by_uid.get(uid) or self._key_by_gone_uid.get(uid)
        if key is None:
            self._early_events.setdefault(uid, {})[event.reason] = item
            if len(self._early_events) > _MOST_EARLY:
                del self._early_events[next(iter(self._early_events))]
        elif key in self._attempts and not _is_about_own_object(item, key):
            self._attempts[key].history.record_event(uid, event)
            _notify(self._attempts[key])

    def forget(self, uid: str) -> None:
        self._deleted({"metadata": {"uid": uid}})

    def _start_watch(self, namespace: str) -> NamespaceWatch:
        core = f"/api/v1/namespaces/{namespace}"
        paths = [f"{core}/pods", *([self._applications(namespace)] if self._applications else [])]
        objects = [
            Reflector(self._kube, path, self._watched, self._deleted, labelSelector=JOB_ID_LABEL)
            for path in paths
        ]
        for reflector in objects:
            reflector.on_health_change = self._notify_all
        # Some causes show only as events. Without the right to read them, Berth says less.
        events = Reflector(
            self._kube,
            f"{core}/events",
            self.record_event,
            lambda _: None,
            fieldSelector=FIELD_SELECTOR,
        )
        return NamespaceWatch(objects, events)

    def _forget_namespace(self, namespace: str) -> None:
        """Drop what was seen there, since no watch will say when it changes."""
        kept = {key: it for key, it in self._attempts.items() if it.namespace != namespace}
        self._attempts = kept
        self._key_by_uid = {uid: key for uid, key in self._key_by_uid.items() if key in kept}
        self._created_at = {
            uid: at for uid, at in self._created_at.items() if uid in self._key_by_uid
        }

    def _watched(self, item: Json) -> None:
        if since := self._created_at.pop(item["metadata"]["uid"], None):
            self._watch_lag.observe(time.monotonic() - since)
        self._changed(item)

    def _changed(self, item: Json) -> None:
        key, uid = _key(item), item["metadata"]["uid"]
        is_new, self._key_by_uid[uid] = uid not in self._key_by_uid, key
        observed = self._attempts.setdefault(key, ObservedAttempt(item["metadata"]["namespace"]))
        if item["kind"] == "Pod":
            observed.history.record(pod := PodView.of(item), self._clock.now())
            if pod.role not in observed.unverified:
                observed.unverified[pod.role] = _settings_of(item)
            for event in self._early_events.pop(uid, {}).values():
                self.record_event(event)
        else:
            observed.application = _slim_application(item)
        _notify(observed)
        if is_new:
            self._check_unattached(key)

    def _deleted(self, item: Json) -> None:
        if (key := self._key_by_uid.pop(uid := item["metadata"]["uid"], None)) is None:
            return
        observed = self._attempts[key]
        observed.gone.add(uid)
        self._created_at.pop(uid, None)
        if last := observed.history.pods.get(uid):
            pod = PodView.of(item) if "spec" in item else last
            observed.history.record(pod, self._clock.now(), is_gone=True)
            self._key_by_gone_uid[uid] = key
            if len(self._key_by_gone_uid) > _MOST_GONE:
                del self._key_by_gone_uid[next(iter(self._key_by_gone_uid))]
        elif observed.application and "spec" in item:
            observed.application = _slim_application(item)
        _notify(observed)
        self._check_unattached(key)

    def _check_unattached(self, key: Key) -> None:
        """If no run is attached, drop an attempt that has no objects, and report one that has."""
        if (observed := self._attempts.get(key)) is None:  # Two tasks may remove one stray.
            return
        has_application = observed.application and observed.application["uid"] not in observed.gone
        if observed.listener:
            return
        if not (observed.history.pods or has_application):
            del self._attempts[key]
        elif self._on_stray and key[1].isdecimal():
            driver = observed.history.driver
            self._on_stray(
                key[0], int(key[1]), f"{observed.namespace}/{driver.name}" if driver else None
            )

    def _notify_all(self) -> None:
        for observed in self._attempts.values():
            _notify(observed)


def _key(item: Json) -> Key:
    labels = item["metadata"].get("labels", {})
    return shared(labels.get(JOB_ID_LABEL, "")), labels.get(ATTEMPT_LABEL, "1")


def _notify(observed: ObservedAttempt) -> None:
    if observed.listener:
        observed.listener()


def _settings_of(pod: Json) -> str:
    metadata = {"annotations": pod["metadata"].get("annotations")}
    return orjson.dumps({"metadata": metadata, "spec": pod["spec"]}).decode()


def _slim_application(item: Json) -> Json:
    status = item.get("status") or {}
    return {
        "uid": item["metadata"]["uid"],
        "is_suspended": bool(item["spec"].get("suspend")),
        "kueue_queue": item["metadata"].get("labels", {}).get(KUEUE_QUEUE),
        "has_templates": "template" in item["spec"]["driver"],
        **{key: status.get(key) or {} for key in ("applicationState", "driverInfo")},
    }


def _is_about_own_object(event: Json, key: Key) -> bool:
    """Tell whether a mount failed on one of the attempt's own Secret and ConfigMaps.

    That is no stall: the driver is created a moment before them.
    """
    message = event.get("message", "")
    is_ours = f"-{key[0]}-{key[1]}-" in message or "spark-conf-volume" in message
    is_ours = is_ours or "pod-template-volume" in message or "failed to sync" in message
    return event.get("reason") == "FailedMount" and is_ours
