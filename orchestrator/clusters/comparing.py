"""Lets a check of several clusters go on past one that cannot be seen."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace

from orchestrator.check import Report
from orchestrator.check.comparison import report_without_placement
from orchestrator.clusters.check_pool import CheckTimedOut
from orchestrator.clusters.view import NO_CLUSTER
from orchestrator.errors import BerthError, Conflict, InvalidInput, TooMany, Unavailable
from orchestrator.spec import Job
from simulator import Verdict
from simulator.admission.member import UNREACHABLE

_UNSEEN = replace(
    NO_CLUSTER,
    message="Berth sees no nodes there: its backend is `local`, or it may not read nodes and pods.",
    remedy="Unless it is `local`, run `berth doctor`.",
)


async def report_on(job: Job, cluster: str, check: Awaitable[Report]) -> Report:
    """Return a cluster's report or, if it cannot be seen, one that says why."""
    try:
        return await check
    except CheckTimedOut as error:
        verdict, reason = Verdict.UNKNOWN, error.reason
    except Unavailable as error:
        verdict, reason = Verdict.WAIT, replace(error.reason, code=UNREACHABLE)
    except Conflict:
        verdict, reason = Verdict.UNKNOWN, _UNSEEN
    except (InvalidInput, TooMany):
        raise
    except BerthError as error:  # Such as a refusal to list its nodes.
        verdict, reason = Verdict.UNKNOWN, error.reason
    return report_without_placement(job.title, cluster, verdict, reason)
