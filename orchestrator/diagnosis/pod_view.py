"""Reduces a real pod to the few fields that Berth keeps in memory."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from orchestrator.spec.fields import Json
from simulator.shared_text import shared

# A container that waits with one of these reasons is starting normally.
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")
_IMAGE_PULL_REASONS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
# How a container ends when its runtime has lost track of it, with the exit statuses 255 and 137.
_LOST_CONTAINER_REASONS = ("Unknown", "ContainerStatusUnknown")
_DISRUPTION_CONDITIONS = ("DisruptionTarget", "TerminationTarget")  # The second is Kueue's.
_FULL_DISK = re.compile("exceeded its local ephemeral|usage exceeds|exceeds the limit")
_DEFAULT_SCHEDULER = "default-scheduler"
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

QUEUE_LIMIT_GATE = "berth.dev/queue-limit"
EXECUTOR_ID_LABEL = "spark-exec-id"
NODE_RESTARTED = "NodeRestarted"  # Berth's own reason: Kubernetes gives none.


@dataclass(frozen=True, slots=True)
class Disruption:
    """What took a pod away, in its own words."""

    reason: str
    message: str = ""

    @property
    def is_own_fault(self) -> bool:
        """Tell whether the pod passed a limit of its own."""
        return self.reason == "DeadlineExceeded" or bool(_FULL_DISK.search(self.message))

    @property
    def is_anonymous(self) -> bool:
        """Tell whether it is an eviction that does not say who asked for it, as an event may."""
        return self.reason == "EvictionByEvictionAPI"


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
    executor_id: int | None
    has_address: bool
    node: str | None
    phase: str
    container: str  # The name of Spark's container.
    memory: str | None  # That container's limit.
    gates: tuple[str, ...]  # Its scheduling gates.
    has_sandbox: bool  # Its volumes and its network are set up.
    has_run_a_container: bool
    running_init_container: str | None
    has_started: bool  # Spark's container has.
    not_ready_since: datetime | None
    ended: ContainerState | None  # Spark's container, or an init container that failed.
    waiting: ContainerState | None
    has_running_sidecar: bool
    unschedulable: str | None  # kube-scheduler's message, while no node takes the pod.
    other_scheduler: str | None  # Its scheduler, unless that is the default one.
    queued_by: str | None  # The batch scheduler that holds it back for its queue or its group.
    nominated_node: str | None  # Where it has preempted other pods.
    disruption: Disruption | None
    deletion_deadline: datetime | None  # The end of the grace period of a pod being deleted.

    @property
    def has_ended(self) -> bool:
        return self.ended is not None or self.phase in ("Succeeded", "Failed")

    @property
    def is_running(self) -> bool:
        return self.has_started and not self.has_ended and self.deletion_deadline is None

    @property
    def progress(self) -> int:
        """How far it has come: 0 before Spark starts, 1 while it runs, and 2 once it has ended."""
        return 2 if self.has_ended else int(self.has_started)

    @property
    def is_leaving(self) -> bool:
        return self.has_ended or self.deletion_deadline is not None

    @property
    def has_queue_limit_gate(self) -> bool:
        return QUEUE_LIMIT_GATE in self.gates

    @property
    def is_oom_killed(self) -> bool:
        return self.ended is not None and self.ended.reason == "OOMKilled"

    @property
    def is_pull_failing(self) -> bool:
        return self.waiting is not None and self.waiting.reason in _IMAGE_PULL_REASONS

    @property
    def was_restarted(self) -> bool:
        """Tell whether the pod ended because its node or its container runtime restarted."""
        return self.disruption is not None and self.disruption.reason == NODE_RESTARTED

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
        phase, deadline = status.get("phase", "Pending"), metadata.get("deletionTimestamp")
        own_end = _container_state(own, "terminated")
        ended = next((each for each in init_ends if each and each.exit_code), own_end)
        is_up = _is_running(own) if own else phase in ("Running", "Succeeded")
        has_run_a_container = any(
            each.get("state", {}).keys() & {"running", "terminated"} for each in (*inits, *mains)
        )
        sandbox = conditions.get("PodReadyToStartContainers", {})
        running_inits = (it["name"] for it in inits if _is_running(it))
        scheduler = spec.get("schedulerName")
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            role=shared(role),
            app_id=shared(labels.get("spark-app-selector")),
            executor_id=_executor_id(labels) if role == "executor" else None,
            has_address=bool(status.get("podIP")),
            node=shared(spec.get("nodeName")),
            phase=shared(phase),
            container=shared(spark["name"]),
            memory=shared(spark.get("resources", {}).get("limits", {}).get("memory")),
            gates=tuple(gate["name"] for gate in spec.get("schedulingGates", ())),
            has_sandbox=has_run_a_container or sandbox.get("status") == "True",
            has_run_a_container=has_run_a_container,
            running_init_container=next((it for it in running_inits if it not in sidecars), None),
            has_started=is_up or bool(own_end and own_end.reason != "ContainerStatusUnknown"),
            not_ready_since=_false_since(conditions.get("Ready", {})),
            ended=ended,
            waiting=next(
                (each for each in waits if each and each.reason not in _ORDINARY_WAITS), None
            ),
            has_running_sidecar=any(_is_running(each) for each in mains if each is not own),
            unschedulable=_unschedulable(conditions.get("PodScheduled", {}), spec),
            other_scheduler=None if scheduler == _DEFAULT_SCHEDULER else scheduler,
            queued_by=_queued_by(conditions.get("PodScheduled", {}), spec),
            nominated_node=status.get("nominatedNodeName") or None,
            disruption=_disruption(conditions, status) or (None if deadline else _restart(ended)),
            deletion_deadline=datetime.fromisoformat(deadline) if deadline else None,
        )


def spark_container(spec: Json, role: str) -> Json:
    """Return the container that runs Spark: the one with Spark's name, or else the first."""
    names = (f"spark-kubernetes-{role}", role)
    containers: list[Json] = spec["containers"]
    return next((each for each in containers if each["name"] in names), containers[0])


def _executor_id(labels: Json) -> int | None:
    text = labels.get(EXECUTOR_ID_LABEL, "")
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else None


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


def _is_running(status: Json) -> bool:
    return "running" in status.get("state", {})


def _false_since(condition: Json) -> datetime | None:
    if condition.get("status") != "False":
        return None
    since = condition.get("lastTransitionTime")
    return datetime.fromisoformat(since) if since else _LONG_AGO


def _unschedulable(scheduled: Json, spec: Json) -> str | None:
    # The condition of a gated pod stays after its gates have gone, until the scheduler gets to it.
    is_refused = scheduled.get("status") == "False" and scheduled.get("reason") != "SchedulingGated"
    return scheduled.get("message", "") if is_refused and not spec.get("nodeName") else None


def _queued_by(scheduled: Json, spec: Json) -> str | None:
    """Name the batch scheduler that has put the pod off, unless it says that no node suits it."""
    if (message := _unschedulable(scheduled, spec)) is None:
        return None
    if spec.get("schedulerName") == "volcano" and "nodes are unavailable" not in message:
        return "Volcano"
    return "YuniKorn" if scheduled.get("reason") == "SchedulingSkipped" else None


def _disruption(conditions: dict[str, Json], status: Json) -> Disruption | None:
    if status.get("reason") and status.get("phase") in ("Failed", "Unknown"):
        return Disruption(status["reason"], status.get("message", ""))
    for name in _DISRUPTION_CONDITIONS:
        if (condition := conditions.get(name, {})).get("status") == "True":
            return Disruption(condition.get("reason", ""), condition.get("message", ""))
    return None


def _restart(ended: ContainerState | None) -> Disruption | None:
    """Read a lost container as a restart. In a pod that is being deleted, it means nothing."""
    if ended is None or ended.reason not in _LOST_CONTAINER_REASONS:
        return None
    message = f"the node or its container runtime restarted, and the container is {ended.reason}."
    return Disruption(NODE_RESTARTED, message)
