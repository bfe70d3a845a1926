"""Reads what Karpenter, cluster-autoscaler and GKE last said of a pod that has no node.

Each autoscaler's newest event counts, until it is old. In a cluster that runs two, one may refuse
a pod that the other serves, so neither one's events replace the other's.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import IntEnum, auto

from orchestrator.diagnosis.pod_events import (
    CLUSTER_AUTOSCALER_REASONS,
    EVENT_LIFETIME,
    KARPENTER_REASONS,
    PodEvent,
)
from simulator.rules.deadlines import PROVISIONING_SECONDS

KARPENTER, CLUSTER_AUTOSCALER = "Karpenter", "cluster-autoscaler"

# How long each gives a node to arrive. It may not mention the node again meanwhile.
_PROVISIONING_TIME = {
    KARPENTER: timedelta(seconds=PROVISIONING_SECONDS),
    CLUSTER_AUTOSCALER: timedelta(minutes=15),
}
_AT_LIMIT = re.compile(
    "exceed limits for nodepool|node limits have been exhausted|max node group size reached"
    r"|max cluster [\w, ./-]+ reached|max total nodes in cluster reached"
)
_BACKOFF = "in backoff after failed scale-up"
_NO_OFFERING = re.compile("offering|filtered out all available instance types")
_OUT_OF_STOCK = re.compile("out of resources|quota exceeded|capacity exceeded")
_PREAMBLE = re.compile(
    r"^(Failed to schedule pod,|[Pp]od didn't trigger scale-up[^:]*:|NodeClaim \S+ event:) *"
)
_BETWEEN_CAUSES = re.compile(r"; |, (?=\d+ )")
_MOST_CAUSES, _MAX_CAUSE_LENGTH = 8, 400


class ScaleUpStatus(IntEnum):
    """Whether a node will come. Of two autoscalers' answers, the lower one counts."""

    COMING = auto()
    NO_CAPACITY = auto()  # The cloud was asked for a node, and had none.
    AT_LIMIT = auto()
    REFUSED = auto()


@dataclass(frozen=True, slots=True)
class AutoscalerAnswer:
    autoscaler: str
    scale_up: ScaleUpStatus
    detail: str  # In its own words.
    expires_at: datetime


def current_answers(events: Mapping[str, PodEvent], now: datetime) -> Iterator[AutoscalerAnswer]:
    """Yield each autoscaler's answer. `events` holds the latest of each reason, as they arrived."""
    for answer in (_karpenters(events), _cluster_autoscalers(events)):
        if answer and now < answer.expires_at:
            yield answer


def _karpenters(events: Mapping[str, PodEvent]) -> AutoscalerAnswer | None:
    if (newest := _newest(events, KARPENTER_REASONS)) is None:
        return None
    nomination, failure = events.get("Nominated"), events.get("InsufficientCapacityError")
    if failure and nomination and failure.node_claim == nomination.node_claim:
        # A sold-out type leaves Karpenter's list of offerings, and its refusal then reads just as
        # for a zone that never had the type. Only the claim's failure tells them apart.
        is_recent = newest.at < failure.at + EVENT_LIFETIME
        if newest.reason != "FailedScheduling" or (
            is_recent and _NO_OFFERING.search(newest.message)
        ):
            return _answer(KARPENTER, ScaleUpStatus.NO_CAPACITY, failure, newest.at)
    elif nomination and newest is failure:  # Of a claim that the pod no longer waits for.
        return _karpenters({reason: it for reason, it in events.items() if it is not failure})
    scale_up = ScaleUpStatus.COMING if newest is nomination else _refusal(newest)
    return _answer(KARPENTER, scale_up, newest, newest.at)


def _cluster_autoscalers(events: Mapping[str, PodEvent]) -> AutoscalerAnswer | None:
    if (newest := _newest(events, CLUSTER_AUTOSCALER_REASONS)) is None:
        return None
    is_backoff, failure = _BACKOFF in newest.message, events.get("FailedScaleUp")
    if newest.reason == "TriggeredScaleUp":
        scale_up, cause = ScaleUpStatus.COMING, newest
    elif failure and (newest is failure or is_backoff):  # GKE says why, which a backoff doesn't.
        is_sold_out = _OUT_OF_STOCK.search(failure.message)
        scale_up, cause = (
            ScaleUpStatus.NO_CAPACITY if is_sold_out else ScaleUpStatus.REFUSED,
            failure,
        )
    else:
        scale_up, cause = ScaleUpStatus.NO_CAPACITY if is_backoff else _refusal(newest), newest
    return _answer(CLUSTER_AUTOSCALER, scale_up, cause, newest.at)


def _newest(events: Mapping[str, PodEvent], reasons: tuple[str, ...]) -> PodEvent | None:
    """Return the newest event with one of these reasons. Within one second, the last to arrive."""
    own = (event for event in reversed(list(events.values())) if event.reason in reasons)
    return max(own, key=lambda event: event.at, default=None)


def _refusal(event: PodEvent) -> ScaleUpStatus:
    return ScaleUpStatus.AT_LIMIT if _AT_LIMIT.search(event.message) else ScaleUpStatus.REFUSED


def _answer(
    autoscaler: str, scale_up: ScaleUpStatus, cause: PodEvent, at: datetime
) -> AutoscalerAnswer:
    lifetime = (
        _PROVISIONING_TIME[autoscaler] if scale_up is ScaleUpStatus.COMING else EVENT_LIFETIME
    )
    return AutoscalerAnswer(autoscaler, scale_up, _detail(cause.message), at + lifetime)


def _detail(message: str) -> str:
    """Shorten the message, and sort its causes: they come in another order each time."""
    causes = sorted(set(_BETWEEN_CAUSES.split(_PREAMBLE.sub("", message).rstrip(". "))))
    causes.sort(key=lambda cause: not (_BACKOFF in cause or _AT_LIMIT.search(cause)))
    shown = [
        cause if len(cause) <= _MAX_CAUSE_LENGTH else f"{cause[:_MAX_CAUSE_LENGTH]}..."
        for cause in causes[:_MOST_CAUSES]
    ]
    if rest := causes[_MOST_CAUSES:]:
        shown.append(f"and {len(rest)} more")
    return "; ".join(shown) or "it gives no cause"
