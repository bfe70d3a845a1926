"""Picks out the events about a pod that say more than its status does."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from orchestrator.spec.fields import Json

# The kubelet and the autoscalers repeat an event while it holds, at least every five minutes.
EVENT_LIFETIME = timedelta(minutes=6)

# Every pod gets these, and they explain nothing. Some that do are of type Normal too.
_ROUTINE = ("Scheduled", "Pulling", "Pulled", "Created", "Started", "Killing")
FIELD_SELECTOR = ",".join(["involvedObject.kind=Pod", *(f"reason!={it}" for it in _ROUTINE)])
CLAIM_FIELD_SELECTOR = "involvedObject.kind=NodeClaim,reason=InsufficientCapacityError"

KARPENTER_REASONS = ("Nominated", "FailedScheduling", "InsufficientCapacityError")
CLUSTER_AUTOSCALER_REASONS = ("TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp")
_COMBINED = "(combined from similar events): "  # From client-go, once a message keeps changing.
_NOMINATED_CLAIM = re.compile(r"nodeclaim/([\w.-]*\w)")
_SANDBOX_REASONS = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
# From Karpenter, the kubelet, Volcano, kube-scheduler and cluster-autoscaler.
_DISRUPTION_REASONS = ("Disrupted", "Evicted", "Evict", "Preempted", "ScaleDown")


class EventKind(Enum):
    NO_SANDBOX = auto()  # A volume or the network could not be set up.
    PULL_FAILED = auto()
    NODE_NOT_READY = auto()
    DISRUPTION = auto()  # The cluster is taking the pod away.
    AUTOSCALER = auto()  # It says whether a node will come.
    QUEUED = auto()  # YuniKorn has taken it up, and leaves its status alone while it waits.


@dataclass(frozen=True, slots=True)
class PodEvent:
    """Something that was true of a pod at one time. Its status says whether it still is."""

    kind: EventKind
    reason: str
    message: str
    at: datetime  # When it last happened.
    node_claim: str | None = None  # The one that Karpenter nominated, or that has failed.

    @classmethod
    def of(cls, event: Json) -> PodEvent | None:
        """Read an Event, or return None if it explains nothing."""
        reason, message = event.get("reason", ""), event.get("message", "").removeprefix(_COMBINED)
        if (kind := _kind(reason, message)) is None:
            return None
        stamp = (
            (event.get("series") or {}).get("lastObservedTime")
            or event.get("lastTimestamp")
            or event.get("eventTime")
            or event["metadata"]["creationTimestamp"]
        )
        return cls(kind, reason, message, datetime.fromisoformat(stamp), _node_claim(event))


def _node_claim(event: Json) -> str | None:
    if (subject := event.get("involvedObject", {})).get("kind") == "NodeClaim":
        return str(subject["name"])
    nominated = _NOMINATED_CLAIM.search(event.get("message", ""))
    return nominated[1] if nominated else None


def _kind(reason: str, message: str) -> EventKind | None:
    if reason == "FailedScheduling" and not message.startswith("Failed to schedule pod"):
        return None  # It is a scheduler's, and in the pod's status too.
    if reason in KARPENTER_REASONS or reason in CLUSTER_AUTOSCALER_REASONS:
        return EventKind.AUTOSCALER
    if reason == "GangScheduling" or message.endswith("is queued and waiting for allocation"):
        return EventKind.QUEUED
    if reason in _SANDBOX_REASONS:
        return EventKind.NO_SANDBOX
    if message.startswith("Failed to pull image"):
        return EventKind.PULL_FAILED
    if reason == "NodeNotReady":
        return EventKind.NODE_NOT_READY
    # The taint manager uses the same reason when it calls an eviction off.
    is_tainted_off = reason == "TaintManagerEviction" and message.startswith("Marking")
    return EventKind.DISRUPTION if is_tainted_off or reason in _DISRUPTION_REASONS else None
