"""Works out an attempt's state, and the reason for it, from its pods and its driver's log.

What the pods show now decides. Events, log lines and pods that have gone only explain it, and each
stops counting when it is old or something later contradicts it.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from orchestrator.diagnosis.autoscaler_events import ScaleUpStatus
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.executors import spent_executors
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.memory import LOST_THREAD, explain_shortage, shortage_of_pod
from orchestrator.diagnosis.outcome import explain_end
from orchestrator.diagnosis.pod_events import EVENT_LIFETIME
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.diagnosis.stalls import Stall, explain_stall, next_change
from orchestrator.errors import Reason
from orchestrator.records import Observation, Pause
from orchestrator.status import Executors, State
from simulator.rules.retries import Blame

# A driver that is refused an executor asks again about once a second, or else gives up.
REFUSAL_LIFETIME = timedelta(minutes=2)
# Spark replaces an executor, and asks for its next batch, within about a second.
REPLACEMENT_TIME = timedelta(seconds=15)
_WORST_FIRST = (Blame.JOB, Blame.NO_ROOM, Blame.DISRUPTION, None)
_MOST_TELLING_FIRST = (
    ScaleUpStatus.NO_CAPACITY,
    ScaleUpStatus.AT_LIMIT,
    ScaleUpStatus.REFUSED,
    ScaleUpStatus.COMING,
    None,
)


@dataclass(frozen=True)
class Demand:
    """The executors that an attempt was planned with."""

    wanted: int
    least: int  # Its `minInstances`.
    is_dynamic: bool  # The driver may want fewer, or none, at any time.
    on_spot: bool = False


def diagnose(
    history: PodHistory, log: DriverLog, demand: Demand, namespace: str, now: datetime
) -> Observation:
    """Return the attempt's state, with a reason if it is stalled or has failed."""
    if (driver := history.driver) is None:
        return Observation(State.STARTING)
    active = history.active_executors()
    base = Observation(
        State.RUNNING if driver.has_started else State.STARTING,
        driver_node=driver.node,
        reclaimed=len(history.reclaimed),
        is_reachable=driver.has_address and driver.is_running,
        spent_executors=spent_executors(history),
        out_of_memory=shortage_of_pod(history.out_of_memory.pod) if history.out_of_memory else None,
    )
    if history.driver_departure:
        return explain_end(base, history, log, now)
    base = replace(
        base,
        executors=_count(active, demand) if driver.has_started else None,
        recheck_at=min((at for at in _expiries(history, log, now) if at > now), default=None),
    )
    if stall := explain_stall(driver, history, namespace, now):
        # A driver that runs may outlive its node's silence, and Kubernetes ends it if it doesn't.
        return _stalled(base, stall) if driver.has_started else _starved(base, stall)
    if not driver.has_started:
        return base

    # Berth lifts its own gate for every executor that the job needs, so the others are no stall.
    admitted = [pod for pod in active if not (demand.is_dynamic and pod.has_queue_limit_gate)]
    stalls = [it for pod in admitted if (it := explain_stall(pod, history, namespace, now))]
    lacking = demand.least - (len(admitted) - len(stalls))
    if missing := _explain_missing(len(active), history, log, demand, now):
        stalls.append(missing)
    if stalls and lacking > 0:
        return _starved(base, _deciding_stall(stalls, lacking, demand))
    if stalls:
        return _stalled(base, _worst(stalls))
    if log.has_lost_thread:
        return replace(base, reason=LOST_THREAD)
    if (killed := history.out_of_memory) and now < killed.at + EVENT_LIFETIME:
        is_short = sum(pod.is_running for pod in active) < demand.wanted
        return replace(base, reason=explain_shortage(killed.pod) if is_short else None)
    return base


def _count(active: list[PodView], demand: Demand) -> Executors:
    running = sum(pod.is_running for pod in active)
    return Executors(
        wanted=max(demand.wanted, len(active)),
        pending=len(active) - running,
        running=running,
        nodes=dict(sorted(Counter(pod.node for pod in active if pod.node).items())),
    )


def _stalled(base: Observation, stall: Stall) -> Observation:
    return replace(base, reason=stall.reason, has_autoscalers_answer=stall.scale_up is not None)


def _starved(base: Observation, stall: Stall) -> Observation:
    return replace(
        _stalled(base, stall),
        starved=stall.blame,
        awaits_node=stall.scale_up is ScaleUpStatus.COMING,
        pause=Pause.HELD if stall.blame is None else None,
    )


def _deciding_stall(stalls: list[Stall], lacking: int, demand: Demand) -> Stall:
    """Return the stall that decides the wait of a job that is `lacking` executors."""
    gated = [it for it in stalls if it.blame is None]
    if len(gated) >= lacking:
        return gated[0]
    coming = [it for it in stalls if it.scale_up is ScaleUpStatus.COMING]
    # Karpenter sends at most five nominations a second, so a pod without one may have a node too.
    unanswered = [it for it in stalls if it.blame is Blame.NO_ROOM and it.scale_up is None]
    if coming and len(coming) + len(unanswered) + len(gated) >= lacking:
        return coming[0]
    worst = _worst([it for it in stalls if it.scale_up is not ScaleUpStatus.COMING] or stalls)
    is_spot_sold_out = demand.on_spot and worst.scale_up is ScaleUpStatus.NO_CAPACITY
    return replace(worst, blame=Blame.NO_SPOT) if is_spot_sold_out else worst


def _worst(stalls: list[Stall]) -> Stall:
    return min(
        stalls,
        key=lambda it: (_WORST_FIRST.index(it.blame), _MOST_TELLING_FIRST.index(it.scale_up)),
    )


def _explain_missing(
    active: int, history: PodHistory, log: DriverLog, demand: Demand, now: datetime
) -> Stall | None:
    """Explain executors that have no pod at all, if there is a sign that the driver wants them."""
    if active < demand.wanted and log.refusal and _is_still_refused(history, log, now):
        return Stall(explain_refusal("the driver's request", log.refusal), Blame.JOB)
    changed_at = history.executors_changed_at
    if demand.is_dynamic or active >= demand.least or changed_at is None:
        return None
    # With none left, the job may have stopped its session and carried on without Spark.
    if now < changed_at + REPLACEMENT_TIME or not (active or history.lost_last_executor):
        return None
    reason = Reason(
        "executors_missing",
        f"The job has {active} of the {demand.least} executors that it needs, and its driver has "
        "created no more.",
        "`berth logs` may show why. If it can work with fewer, lower `executor.minInstances`.",
    )
    return Stall(reason, Blame.DISRUPTION if history.reclaimed else Blame.JOB)


def _is_still_refused(history: PodHistory, log: DriverLog, now: datetime) -> bool:
    """Tell whether the last refusal is recent, and no executor came or was given back since."""
    if log.refused_at is None or now >= log.refused_at + REFUSAL_LIFETIME:
        return False
    later = history.executor_created_at, history.executor_released_at
    return all(at is None or at <= log.refused_at for at in later)


def _expiries(history: PodHistory, log: DriverLog, now: datetime) -> Iterator[datetime]:
    """Yield the times at which the diagnosis may change, even if nothing else does."""
    for pod in history.pods.values():
        yield from next_change(pod, history, now)
    if log.refused_at:
        yield log.refused_at + REFUSAL_LIFETIME
    if history.out_of_memory:
        yield history.out_of_memory.at + EVENT_LIFETIME
    if history.executors_changed_at:
        yield history.executors_changed_at + REPLACEMENT_TIME
