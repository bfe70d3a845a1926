"""Diagnoses an attempt from the pods, events and log lines that a test describes."""

from datetime import UTC, datetime, timedelta

from orchestrator.diagnosis.attempt import Demand, diagnose
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.pod_events import PodEvent
from orchestrator.diagnosis.pod_view import PodView
from tests.support.stand_ins import running

START = datetime(2026, 1, 1, tzinfo=UTC)


def pod(role, status, uid="", spec=None, **metadata):
    containers = [{"name": f"spark-kubernetes-{role}"}]
    metadata = {"name": role, "uid": role + uid, "labels": {"spark-role": role}, **metadata}
    spec = {"containers": containers, **(spec or {})}
    return PodView.of({"metadata": metadata, "spec": spec, "status": status})


class Watched:
    """An attempt that wants two executors, on a clock that moves only when a test says so."""

    def __init__(self, *, least=1, is_dynamic=False):
        self.history, self.log, self.now = PodHistory(), DriverLog(), START
        self.demand = Demand(2, least, is_dynamic)

    def see(self, *pods, is_gone=False):
        for each in pods:
            self.history.record(each, self.wait(milliseconds=1).now, is_gone=is_gone)
        return self

    def event(self, subject, reason, message="", **age):
        stamp = (self.now - timedelta(**age)).isoformat()
        if event := PodEvent.of({"reason": reason, "message": message, "lastTimestamp": stamp}):
            self.history.record_event(subject.uid, event)
        return self

    def prints(self, text):
        self.log.feed(text.encode(), self.wait(milliseconds=1).now)
        return self

    def wait(self, **interval):
        self.now += timedelta(**interval)
        return self

    @property
    def seen(self):
        return diagnose(self.history, self.log, self.demand, "default", self.now)


def observe(*pods, log=""):
    """Diagnose an attempt a few seconds after its driver ran, and `pods` were seen."""
    return Watched().see(pod("driver", running()), *pods).prints(log).wait(seconds=5).seen


def failure_of(*pieces, status=1):
    log = DriverLog()
    for piece in pieces:
        log.feed(piece)
    return log.failure(status)
