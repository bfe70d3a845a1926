"""Accepts a new job if any cluster could run it, and refuses it with each one's reason if none."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.check import Report
from orchestrator.check.comparison import best_of, report_without_placement
from orchestrator.clusters.check_pool import CheckTimedOut, TooManyChecks
from orchestrator.clusters.placement import NoPlace
from orchestrator.clusters.target import Refusal, Target, settle_all, valid_plans
from orchestrator.errors import BerthError
from orchestrator.plan import Plan
from orchestrator.spec import Job
from simulator import Verdict
from simulator.admission.choice import rank_of
from simulator.admission.member import UNREACHABLE


async def require_cluster(
    job: Job, plans: Mapping[Target, Plan], refusals: Mapping[str, Refusal]
) -> tuple[Plan, list[str]]:
    """Return the job's plan on the first cluster that can run it, and warnings about placement.

    `refusals` are of the clusters that could not plan it. The job is bound to none by this.
    """
    plans, refusals = await valid_plans(plans, refusals)
    first, plan = next(iter(plans.items()))
    if not first.config.cluster:
        return plan, await first.placement.check_submission(job, plan)
    reports = []
    for target in await _by_verdict(plans):
        if outage := target.outage:
            return plan, [f"The job waits for the cluster {target.name}. {outage.message}"]
        try:
            warnings = await target.placement.check_submission(job, plans[target])
        except NoPlace as refusal:
            reports.append(refusal.report)
        else:
            return plan, [f"On {target.name}: {each}" for each in warnings]
    raise NoPlace(best_of([*reports, *refused_reports(job, refusals)]))


def refused_reports(job: Job, refusals: Mapping[str, Refusal]) -> list[Report]:
    return [
        report_without_placement(job.title, name, Verdict.NEVER, refusal.reason)
        for name, refusal in refusals.items()
    ]


async def _by_verdict(plans: Mapping[Target, Plan]) -> list[Target]:
    """Return the first cluster that has room, or else all of them, from the best verdict down."""
    await settle_all(plans)
    causes: dict[Target, str] = {}
    unanswered: BerthError | None = None
    for target, plan in plans.items():
        try:
            cause = UNREACHABLE if target.outage else await target.placement.verdict(plan)
        except (TooManyChecks, CheckTimedOut) as error:
            if target.config.placement != "enforce":
                return [target]
            unanswered = error
            continue
        if cause is None or rank_of(cause, None) < rank_of(Verdict.UNKNOWN, None):
            return [target]
        causes[target] = cause
    if unanswered and set(causes.values()) <= {Verdict.NEVER}:  # Nothing is refused on a guess.
        raise unanswered
    return sorted(causes, key=lambda target: rank_of(causes[target], None))
