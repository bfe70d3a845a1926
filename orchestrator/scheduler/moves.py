"""Pure: when an attempt stays on a cluster that does not answer, and when its job leaves it.

A job leaves only if nothing of its attempt was ever sent, or an admin declares the cluster lost.
An API server that is out of reach stops no pod, so anything else could run the job twice.
"""

from __future__ import annotations

from datetime import datetime

from orchestrator.errors import Reason
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.status import Action, State
from simulator.admission.member import UNREACHABLE
from simulator.rules.retries import Blame

_NOTHING = "Nothing: the job goes to a cluster that answers, at no cost to its `retries`."


def stay(job: JobRecord, cluster: str, outage: Reason, now: datetime) -> JobRecord:
    """Say why the job waits for its cluster."""
    number = job.attempt.number
    unknown = "how attempt {} is doing" if job.attempt.launched_at else "whether attempt {} began"
    step = "is cancelled" if job.cancel_requested else "carries on"
    reason = Reason(
        outage.code,
        f"The cluster {cluster} does not answer, so Berth cannot tell {unknown.format(number)} "
        f"there. The job is not moved, since it could then run twice. {outage.message}",
        f"{outage.remedy} The job {step} once {cluster} answers. If that is gone for good, an "
        f"admin can run `berth cluster declare-lost {cluster}`.",
    )
    return lifecycle.stall(job, reason, now)


def withdraw(job: JobRecord, cause: str, now: datetime) -> JobRecord:
    """Queue again a job whose attempt was never sent."""
    message = f"Nothing of it was sent to the cluster {job.attempt.cluster}. {cause}"
    return _leave(job, Reason(UNREACHABLE, message, _NOTHING), now)


def abandon(job: JobRecord, cluster: str, declared: Action, now: datetime) -> JobRecord:
    """Give up the attempt on a lost cluster. One whose outcome is on record keeps that."""
    by = f" by {declared.user}" if declared.user else ""
    reason = Reason(
        "cluster_lost",
        f"The cluster {cluster} was declared lost{by}, and the attempt may still be running there.",
        "Check the job's output. Berth removes what is left there if that cluster comes back.",
    )
    return _leave(job, reason, now)


def _leave(job: JobRecord, reason: Reason, now: datetime) -> JobRecord:
    job = lifecycle.conclude(job, State.FAILED, reason, Blame.CLUSTER, now)
    return lifecycle.settle(lifecycle.mark_removed(job, job.attempt.number), now)
