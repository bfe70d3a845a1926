"""Sorts the news of a few shared watches by attempt. There is never a watch or a poll per job."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable
from dataclasses import dataclass, field

from orchestrator.diagnosis.attempt import PodHistory
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, Reflector
from orchestrator.plan.model import ATTEMPT_LABEL, JOB_ID_LABEL
from orchestrator.spec.fields import Json
from orchestrator.telemetry.metrics import Metrics
from orchestrator.timing import cancel_all

Key = tuple[str, str]  # A job's id and an attempt's number.

_TELLING_WARNINGS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox", "NodeNotReady")


@dataclass
class ObservedAttempt:
    """All that has been seen of one attempt."""

    history: PodHistory = field(default_factory=PodHistory)
    unverified: dict[str, Json | None] = field(default_factory=dict)  # Each role's first pod.
    application: Json | None = None
    gone: set[str] = field(default_factory=set)  # By uid, so that a late answer revives nothing.
    listener: Callable[[], None] | None = None


class Tracker:
    def __init__(
        self, kube: Kube, metrics: Metrics, applications: Callable[[str], str] | None = None
    ) -> None:
        """`applications` gives the path of a namespace's SparkApplications, to watch them too."""
        self._kube, self._applications = kube, applications
        self._sightings: dict[Key, ObservedAttempt] = {}
        self._key_by_uid: dict[str, Key] = {}
        self._on_stray: Callable[[str, int], None] = lambda job_id, attempt: None
        self._reflectors: dict[str, list[Reflector]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._awaited: dict[str, float] = {}  # By uid, since when the watch has owed news of it.
        self._watch_lag = metrics.watch_lag
        metrics.watches_down.set_function(self._count_failing)

    async def aclose(self) -> None:
        await cancel_all(*self._tasks)

    @contextlib.asynccontextmanager
    async def following(
        self, key: Key, namespace: str, listener: Callable[[], None]
    ) -> AsyncIterator[ObservedAttempt]:
        sighting = self._sightings.setdefault(key, ObservedAttempt())
        sighting.listener = listener
        try:
            for reflector in self._watch(namespace):
                await reflector.settled.wait()
            yield sighting
        finally:
            sighting.listener = None
            self._tidy(key)

    def trouble(self, namespace: str) -> BerthError | None:
        """Say why the news of a namespace may be out of date."""
        return next(filter(None, (each.error for each in self._reflectors[namespace])), None)

    def report_strays(self, namespaces: Iterable[str], to: Callable[[str, int], None]) -> None:
        self._on_stray = to
        for namespace in namespaces:
            self._watch(namespace)
        for key in list(self._sightings):
            self._tidy(key)

    def introduce(self, item: Json) -> None:
        """Take in the answer to a call, unless the watch has told of the object already."""
        uid, sighting = item["metadata"]["uid"], self._sightings.get(_key(item))
        if sighting and uid not in self._key_by_uid and uid not in sighting.gone:
            self._changed(item)

    def created(self, item: Json) -> None:
        """Introduce a new object, and time how far behind it the watch is."""
        if is_known := (uid := item["metadata"]["uid"]) in self._key_by_uid:
            self._watch_lag.observe(0)
        self.introduce(item)
        if uid in self._key_by_uid and not is_known:
            self._awaited[uid] = time.monotonic()

    def forget(self, uid: str) -> None:
        self._deleted({"metadata": {"uid": uid}})

    def _watch(self, namespace: str) -> list[Reflector]:
        """Start with a namespace's first job, so that a Role in each is all that Berth needs."""
        if namespace not in self._reflectors:
            core = f"/api/v1/namespaces/{namespace}"
            paths = [
                f"{core}/pods",
                *([self._applications(namespace)] if self._applications else []),
            ]
            self._reflectors[namespace] = [
                Reflector(
                    self._kube, path, self._watched, self._deleted, labelSelector=JOB_ID_LABEL
                )
                for path in paths
            ]
            for reflector in self._reflectors[namespace]:
                reflector.on_health = self._tell_everyone
                self._spawn(reflector.run())
            self._spawn(self._watch_warnings(core, self._reflectors[namespace][0]))
        return self._reflectors[namespace]

    async def _watch_warnings(self, core: str, pods: Reflector) -> None:
        """Some stalls show only as events. Without the right to read them, Berth says less."""
        await pods.settled.wait()
        chosen = "type=Warning,involvedObject.kind=Pod"
        path = f"{core}/events"
        await Reflector(self._kube, path, self._warned, lambda _: None, fieldSelector=chosen).run()

    def _count_failing(self) -> int:
        return sum(bool(each.error) for listed in self._reflectors.values() for each in listed)

    def _watched(self, item: Json) -> None:
        if since := self._awaited.pop(item["metadata"]["uid"], None):
            self._watch_lag.observe(time.monotonic() - since)
        self._changed(item)

    def _changed(self, item: Json) -> None:
        key, uid = _key(item), item["metadata"]["uid"]
        is_new, self._key_by_uid[uid] = uid not in self._key_by_uid, key
        sighting = self._sightings.setdefault(key, ObservedAttempt())
        if item["kind"] == "Pod":
            sighting.history.record(pod := PodView.of(item))
            sighting.unverified.setdefault(pod.role, {"spec": item["spec"]})
        else:
            sighting.application = _slim_application(item)
        _tell(sighting)
        if is_new:
            self._tidy(key)

    def _deleted(self, item: Json) -> None:
        if (key := self._key_by_uid.pop(uid := item["metadata"]["uid"], None)) is None:
            return
        sighting = self._sightings[key]
        sighting.gone.add(uid)
        self._awaited.pop(uid, None)
        if last := sighting.history.pods.get(uid):
            sighting.history.record(PodView.of(item) if "spec" in item else last, is_gone=True)
        elif sighting.application and "spec" in item:
            sighting.application = _slim_application(item)
        _tell(sighting)
        self._tidy(key)

    def _warned(self, event: Json) -> None:
        uid, reason = event["involvedObject"].get("uid"), event.get("reason", "")
        message = event.get("message", "")
        is_telling = reason in _TELLING_WARNINGS or message.startswith("Failed to pull image")
        if (
            is_telling
            and (key := self._key_by_uid.get(uid))
            and not _is_about_own_object(event, key)
        ):
            self._sightings[key].history.warnings[uid] = reason, message
            _tell(self._sightings[key])

    def _tidy(self, key: Key) -> None:
        sighting = self._sightings[key]
        has_application = sighting.application and sighting.application["uid"] not in sighting.gone
        if sighting.listener:
            return
        if not (sighting.history.pods or has_application):
            del self._sightings[key]
        elif key[1].isdecimal():
            self._on_stray(key[0], int(key[1]))

    def _tell_everyone(self) -> None:
        for sighting in self._sightings.values():
            _tell(sighting)

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


def _key(item: Json) -> Key:
    labels = item["metadata"].get("labels", {})
    return labels.get(JOB_ID_LABEL, ""), labels.get(ATTEMPT_LABEL, "1")


def _tell(sighting: ObservedAttempt) -> None:
    if sighting.listener:
        sighting.listener()


def _slim_application(item: Json) -> Json:
    status = item.get("status") or {}
    return {
        "uid": item["metadata"]["uid"],
        "has_templates": "template" in item["spec"]["driver"],
        **{key: status.get(key) or {} for key in ("applicationState", "driverInfo")},
    }


def _is_about_own_object(event: Json, key: Key) -> bool:
    """The driver is made a moment before its Secret and ConfigMaps, and may try to mount them."""
    message = event.get("message", "")
    is_ours = f"-{key[0]}-{key[1]}-" in message or "spark-conf-volume" in message
    is_ours = is_ours or "pod-template-volume" in message or "failed to sync" in message
    return event.get("reason") == "FailedMount" and is_ours
