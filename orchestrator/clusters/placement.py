"""Answers intake's and the scheduler's questions about where a job would land.

The simulator runs in a thread, on a copy of the cluster. An answer is cached only while the cluster
is unchanged, and the cache goes with its config, so every answer is true of both as they are.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from orchestrator.caching import SingleFlightCache
from orchestrator.check import Report, check_job
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.search import find_remedy
from orchestrator.clusters.target import Target
from orchestrator.errors import BerthError, InvalidInput, Reason
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.attempted import as_attempted
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.plan.simulation import gang_of, queue_limit_fault
from orchestrator.spec import Config, Job
from simulator import Cluster, Verdict, place

T = TypeVar("T")

_COUNTS_RESERVATIONS = "Room that is reserved for the pods of launched jobs counts as in use."


class NoPlace(BerthError):
    """Refuses a job whose verdict is `never`. Its JSON includes the report."""

    code = "no_place"
    status = 422

    def __init__(self, report: Report) -> None:
        reason = _as_reason(report)
        super().__init__(f"The job can never run here. {reason.message}", remedy=reason.remedy)
        self._report = report

    def to_json(self) -> dict[str, Any]:
        return {**self._report.to_json(), **super().to_json()}


class PlacementChecker:
    def __init__(self, config: Config, target: Target) -> None:
        self._config, self._target = config, target
        self._cache = SingleFlightCache()
        self._cached_version: object = None

    async def check_submission(self, job: Job, plan: Plan) -> list[str]:
        """Return warnings for a new job, or raise NoPlace, as the config's `placement` says."""
        if self._config.placement == "off" or not self._target.view.cluster:
            return []
        is_enforced, verdict = self._config.placement == "enforce", await self._verdict(plan)
        if verdict in (None, Verdict.FITS, Verdict.PARTIAL, Verdict.SCALE_UP):
            return []
        if is_enforced and verdict is Verdict.WAIT:
            return []  # The queue holds it, and says why.
        if (report := await self._report(job, plan)) is None:
            return []
        if is_enforced and report.verdict is Verdict.NEVER:
            raise NoPlace(replace(report, name=job.title))
        unmodelled = [f"Not modelled: {each}." for each in report.unmodelled]
        said = " ".join([*(reason.message for reason in report.reasons), *unmodelled])
        return [f"Placement is `{report.verdict}`, and the job is launched all the same. {said}"]

    async def why_never(self, job: Job, plan: Plan) -> Reason | None:
        """Explain why a plan's pods could never have a place, if they could not."""
        if self._config.placement == "off" or await self._verdict(plan) is not Verdict.NEVER:
            return None
        report = await self._report(job, plan)
        return _as_reason(report) if report and report.verdict is Verdict.NEVER else None

    async def why_waiting(
        self, job: Job, plan: Plan, booked: Cluster | None = None
    ) -> Reason | None:
        """Explain why a queued job has no place, with a remedy.

        `booked` is the cluster with launched jobs' reservations, which the remedy must leave alone.
        """
        report = await self._report(job, plan, booked)
        if report is None or report.launches:
            return None
        if booked and report.verdict is Verdict.WAIT:
            return _as_reason(report).with_text(after=f"\n{_COUNTS_RESERVATIONS}")
        return _as_reason(report)

    async def why_unschedulable(
        self, job: Job, plan: Plan, *, will_not_grow: bool = False
    ) -> Reason | None:
        """Explain why a launched attempt's pods have no place, as if they did not exist yet.

        Return None if today's config would not launch those pods: the remedy would be for others.
        With `will_not_grow`, an autoscaler has refused them, and nothing here says that it may not.
        """

        def explain(cluster: Cluster) -> Reason | None:
            try:
                if make_plan(self._config, job, plan.attempt).shape != plan.shape:
                    return None
            except InvalidInput:
                return None
            if queue_limit_fault(self._config, plan):  # Lowered since, and no cause of a stall.
                return None
            for pod in list(cluster.state.pods.values()):
                if pod.labels.get(JOB_ID_LABEL) == plan.attempt.job_id:
                    cluster.remove_pod(pod.namespace, pod.name)
            return _explain_stall(self._config, as_attempted(job, plan), cluster, will_not_grow)

        return await self._simulate(explain)

    async def could_run_on_demand(self, job: Job, attempt: Attempt) -> bool:
        on_demand = replace(attempt, on_demand=True)
        try:
            plan = await asyncio.to_thread(make_plan, self._config, job, on_demand)
        except InvalidInput:  # The job's own rules ask for spot nodes.
            return False
        return await self._verdict(plan) is not Verdict.NEVER

    async def _verdict(self, plan: Plan) -> Verdict | None:
        def verdict(cluster: Cluster) -> Verdict:
            return place(cluster, gang_of(plan), self._target.pools).verdict

        return await self._cached(("verdict", plan.shape), verdict)

    async def _report(self, job: Job, plan: Plan, booked: Cluster | None = None) -> Report | None:
        def report(cluster: Cluster) -> Report:
            return check_job(self._config, as_attempted(job, plan), cluster)

        # A remedy is written in the job's own terms, so an equal shape is not enough.
        settings = job.model_dump_json(exclude={"name", "args"})
        return await self._cached(("report", plan.shape, settings), report, booked)

    async def _cached(
        self, key: Hashable, question: Callable[[Cluster], T], booked: Cluster | None = None
    ) -> T | None:
        if (version := self._target.view.version) is None:
            return await self._simulate(question, booked)
        if version is not self._cached_version:
            self._cache.clear()
            self._cached_version = version
        return await self._cache.get((key, booked), lambda: self._simulate(question, booked))

    async def _simulate(
        self, question: Callable[[Cluster], T], booked: Cluster | None = None
    ) -> T | None:
        cluster = booked.copy() if booked else await self._target.cluster_for_placement()
        return await asyncio.to_thread(question, cluster) if cluster else None


def _explain_stall(
    config: Config, job: Job, cluster: Cluster, will_not_grow: bool
) -> Reason | None:
    report = check_job(config, job, cluster)
    expects_growth = report.new_nodes or report.executors_after_scale_up
    if report.verdict is Verdict.FITS or (will_not_grow and expects_growth):
        return None
    if will_not_grow and report.verdict is Verdict.UNKNOWN:  # Its own remedy hopes for a node.
        remedy = find_remedy(PlacedJob.of(config, job, cluster, {}))
        return replace(_as_reason(report), remedy=str(remedy)) if remedy else None
    return _as_reason(report)


def _as_reason(report: Report) -> Reason:
    if not report.reasons:
        return Reason("no_room", "The cluster has no room for the job.", "Wait for pods to end.")
    remedies = dict.fromkeys(reason.remedy for reason in report.reasons)
    messages = (reason.message for reason in report.reasons)
    return Reason(report.reasons[0].code, "\n".join(messages), "\n".join(remedies))
