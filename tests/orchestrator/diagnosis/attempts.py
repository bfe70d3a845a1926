"""Diagnoses an attempt from pods and a log that a test describes."""

from orchestrator.diagnosis.attempt import PodHistory, diagnose
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.pod_view import PodView
from tests.support.stand_ins import running


def pod(role, status, uid="", **metadata):
    labels, spec = {"spark-role": role}, {"containers": [{"name": f"spark-kubernetes-{role}"}]}
    metadata = {"name": role, "uid": role + uid, "labels": labels, **metadata}
    return PodView.of({"metadata": metadata, "spec": spec, "status": status})


def observe(*pods, log=""):
    """Diagnose an attempt that wants two executors, once its driver runs and `pods` are seen."""
    history, driver_log = PodHistory(), DriverLog()
    for each in (pod("driver", running()), *pods):
        history.record(each)
    driver_log.feed(log.encode())
    return diagnose(history, driver_log, 2, "default")
