"""Explains why a pod has no node, in the words of the autoscaler or else of kube-scheduler."""

from __future__ import annotations

import re

from orchestrator.diagnosis.autoscaler_events import KARPENTER, AutoscalerAnswer, ScaleUpStatus
from orchestrator.diagnosis.pod_causes import who
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.errors import Reason

UNSCHEDULABLE = "unschedulable"
AT_MAXIMUM = "pool_at_maximum"

# What kube-scheduler appends to its message after the filters' results, which adds nothing.
_AFTER_FILTERS = re.compile(r"(?<=\.) (no new claims to deallocate|preemption: ).*")
_ASK_CHECK = "`berth check` names the rule, and what to change."


def explain_unschedulable(pod: PodView) -> Reason:
    cause = _AFTER_FILTERS.sub("", pod.unschedulable or "")
    return Reason(UNSCHEDULABLE, f"No node takes {who(pod.role)}: {cause}", _ASK_CHECK)


def explain_preempting(pod: PodView) -> Reason:
    return Reason(
        "preempting",
        f"{who(pod.role).capitalize()} is nominated for {pod.nominated_node}, and waits for the "
        "pods that it has preempted there to end.",
        "Nothing needs to change. They have until the end of their grace period.",
    )


def explain_answer(pod: PodView, answer: AutoscalerAnswer) -> Reason:
    subject, name, detail = who(pod.role), answer.autoscaler, answer.detail
    match answer.scale_up:
        case ScaleUpStatus.COMING:
            message = f"A node is on its way for {subject}. {name} says: {detail}."
            return Reason("node_provisioning", message, "Nothing needs to change.")
        case ScaleUpStatus.NO_CAPACITY:
            return Reason(
                "no_capacity",
                f"The cloud has no capacity for a node for {subject}. {name} says: {detail}.",
                "Allow more instance types or zones, in the job and in the pool, and check the "
                f"cloud account's quotas. {name} keeps trying.",
            )
        case ScaleUpStatus.AT_LIMIT:
            limit = "NodePool's `limits`" if name == KARPENTER else "node group's maximum size"
            return Reason(
                AT_MAXIMUM,
                f"No node takes {subject}, and {name} adds none, as a pool is at its limit: "
                f"{detail}.",
                f"If that pool suits the job, wait for other pods to end, or raise the {limit}.",
            )
        case ScaleUpStatus.REFUSED:
            message = f"No node takes {subject}, and {name} adds none: {detail}."
            return Reason(UNSCHEDULABLE, message, _ASK_CHECK)
