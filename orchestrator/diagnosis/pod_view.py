"""Reduces a real pod to the few fields that Berth keeps in memory."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Any

Json = dict[str, Any]

# A container that waits with one of these reasons is starting normally.
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")


@dataclass(frozen=True, slots=True)
class ContainerState:
    """Why a container is waiting, or how it ended."""

    container: str
    image: str
    reason: str
    message: str
    exit_code: int | None = None


@dataclass(frozen=True, slots=True)
class PodView:
    """What diagnosis needs to know of a driver or an executor pod."""

    name: str
    uid: str
    role: str
    app_id: str | None
    node: str | None
    phase: str
    container: str  # The name of Spark's container.
    memory: str | None  # That container's limit.
    has_started: bool
    ended: ContainerState | None  # Spark's container, or an init container that failed.
    waiting: ContainerState | None
    has_running_sidecar: bool
    unschedulable: str | None  # kube-scheduler's message, while no node takes the pod.
    disruption: tuple[str, str] | None  # A reason and a message, from whatever took the pod away.
    deletion_deadline: datetime | None  # The end of the grace period of a pod being deleted.

    @property
    def has_ended(self) -> bool:
        return self.ended is not None or self.phase in ("Succeeded", "Failed")

    @property
    def is_running(self) -> bool:
        return self.has_started and not self.has_ended and self.deletion_deadline is None

    @classmethod
    def of(cls, pod: Json) -> PodView:
        metadata, spec, status = pod["metadata"], pod["spec"], pod.get("status", {})
        labels = metadata.get("labels", {})
        role = labels.get("spark-role") or (
            "executor" if "-exec-" in metadata["name"] else "driver"
        )
        spark = spark_container(spec, role)
        mains, inits = status.get("containerStatuses", ()), status.get("initContainerStatuses", ())
        own: Json = next((each for each in mains if each["name"] == spark["name"]), {})
        sidecars = {
            each["name"] for each in spec.get("initContainers", ()) if "restartPolicy" in each
        }
        init_ends = (
            _container_state(each, "terminated") for each in inits if each["name"] not in sidecars
        )
        waits = (_container_state(each, "waiting") for each in (*inits, own, *mains))
        conditions = {each["type"]: each for each in status.get("conditions", ())}
        scheduled, phase = conditions.get("PodScheduled", {}), status.get("phase", "Pending")
        deadline, ended = metadata.get("deletionTimestamp"), _container_state(own, "terminated")
        is_up = "running" in own.get("state", {}) if own else phase in ("Running", "Succeeded")
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            role=role,
            app_id=labels.get("spark-app-selector"),
            node=spec.get("nodeName"),
            phase=phase,
            container=spark["name"],
            memory=spark.get("resources", {}).get("limits", {}).get("memory"),
            has_started=is_up or (ended is not None and ended.reason != "ContainerStatusUnknown"),
            ended=next((each for each in init_ends if each and each.exit_code), ended),
            waiting=next(
                (each for each in waits if each and each.reason not in _ORDINARY_WAITS), None
            ),
            has_running_sidecar=any("running" in s.get("state", {}) for s in mains if s is not own),
            unschedulable=scheduled.get("message", "")
            if scheduled.get("status") == "False"
            else None,
            disruption=_disruption(conditions.get("DisruptionTarget", {}), status),
            deletion_deadline=datetime.fromisoformat(deadline) if deadline else None,
        )


def spark_container(spec: Json, role: str) -> Json:
    """Return the container that runs Spark: the one with Spark's name, or else the first."""
    names = (f"spark-kubernetes-{role}", role)
    containers: list[Json] = spec["containers"]
    return next((each for each in containers if each["name"] in names), containers[0])


def _container_state(status: Json, state: str) -> ContainerState | None:
    if (details := status.get("state", {}).get(state)) is None:
        return None
    return ContainerState(
        status["name"],
        status.get("image", ""),
        details.get("reason") or ("Error" if state == "terminated" else "ContainerCreating"),
        details.get("message", "").strip()[-1500:],
        details.get("exitCode"),
    )


def _disruption(condition: Json, status: Json) -> tuple[str, str] | None:
    if status.get("reason") and status.get("phase") in ("Failed", "Unknown"):
        return status["reason"], status.get("message", "")
    if condition.get("status") == "True":
        return condition.get("reason", ""), condition.get("message", "")
    return None
