"""Answers intake's and the scheduler's questions about where a job would land.

The simulator runs in the `CheckPool`, on a copy of the cluster, so a question may raise
TooManyChecks or CheckTimedOut. An answer is cached only while the cluster is unchanged, and the
cache goes with its config, so every answer is true of both as they are.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, TypeVar, cast

from orchestrator.check import Report, check_job
from orchestrator.check.comparison import of_clusters, report_without_placement
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.search import find_remedy
from orchestrator.clusters.check_pool import CheckTimedOut, TooManyChecks
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import BerthError, InvalidInput, Reason
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.attempted import as_attempted
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.plan.simulation import gang_of, node_pools, queue_limit_fault
from orchestrator.spec import Config, Job
from simulator import Cluster, Verdict, place

T = TypeVar("T")

_MAX_ANSWERS = 1024
_COUNTS_RESERVATIONS = "Room that is reserved for the pods of launched jobs counts as in use."


class NoPlace(BerthError):
    """Refuses a job whose verdict is `never`. Its JSON includes the report."""

    code = "no_place"
    status = 422

    def __init__(self, report: Report) -> None:
        reason, summary = _as_reason(report), "The job can never run here. "
        if report.clusters:
            reason = of_clusters({str(it.cluster): _as_reason(it) for it in report.clusters})
            summary = "No cluster that the job may use can ever run it.\n"
        super().__init__(summary + reason.message, remedy=reason.remedy)
        self.report = report

    def to_json(self) -> dict[str, Any]:
        return {**self.report.to_json(), **super().to_json()}


class PlacementChecker:
    def __init__(self, config: Config, view: ClusterView) -> None:
        self._config, self._view, self._pools = config, view, node_pools(config)
        self._answers: dict[Hashable, object] = {}
        self._answers_version: object = None

    async def check_submission(self, job: Job, plan: Plan) -> list[str]:
        """Return warnings for a new job, or raise NoPlace, as the config's `placement` says.

        Only a job that might have to be refused is turned away when the pool can't answer for it.
        """
        is_enforced, verdict = self._config.placement == "enforce", None
        try:
            verdict = await self.verdict(plan)
            if verdict is None or verdict.is_better_than(Verdict.UNKNOWN):
                return []
            if is_enforced and verdict is Verdict.WAIT:
                return []  # The queue holds it, and says why.
            report = await self._report_of(verdict, job, plan)
        except (TooManyChecks, CheckTimedOut) as error:
            if is_enforced and verdict is not Verdict.UNKNOWN:
                raise
            if verdict is None:
                return [f"Placement was not checked. {error.message}"]
            report = _bare_report(self._config.cluster, verdict, job, plan, error)
        if report is None:
            return []
        if is_enforced and report.verdict is Verdict.NEVER:
            raise NoPlace(replace(report, name=job.title))
        unmodelled = [f"Not modelled: {each}." for each in report.unmodelled]
        said = " ".join([*(reason.message for reason in report.reasons), *unmodelled])
        return [f"Placement is `{report.verdict}`, and the job is launched all the same. {said}"]

    async def why_never(self, job: Job, plan: Plan) -> Reason | None:
        """Explain why a plan's pods could never have a place, if they could not."""
        if not await self.is_never(plan):
            return None
        report = await self._report_of(Verdict.NEVER, job, plan)
        return _as_reason(report) if report and report.verdict is Verdict.NEVER else None

    async def why_waiting(
        self, job: Job, plan: Plan, booked: Cluster | None = None, *, goes_first: bool = False
    ) -> Reason | None:
        """Explain why a queued job has no place, with a remedy.

        `booked` is the cluster with launched jobs' reservations, which the remedy must leave alone.
        """
        report = await self._report(job, plan, booked, goes_first=goes_first)
        if report is None or report.launches:
            return None
        if booked and report.verdict is Verdict.WAIT:
            return _as_reason(report).with_text(after=f"\n{_COUNTS_RESERVATIONS}")
        return _as_reason(report)

    async def why_unschedulable(
        self, job: Job, plan: Plan, *, will_not_grow: bool = False, goes_first: bool = False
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
            cluster = cluster.copy()
            for pod in list(cluster.state.pods.values()):
                if pod.labels.get(JOB_ID_LABEL) == plan.attempt.job_id:
                    cluster.remove_pod(pod.namespace, pod.name)
            return _explain_stall(self._config, as_attempted(job, plan), cluster, will_not_grow)

        if (cluster := await self._view.for_placement(self._pools)) is None:
            return None
        key = self, "stall", plan.name, will_not_grow
        return await self._view.checks.run(
            key, explain, cluster, executors=plan.instances, goes_first=goes_first
        )

    async def could_run_on_demand(self, job: Job, attempt: Attempt) -> bool:
        on_demand = replace(attempt, on_demand=True)
        try:
            plan = await asyncio.to_thread(make_plan, self._config, job, on_demand)
        except InvalidInput:  # The job's own rules ask for spot nodes.
            return False
        return not await self.is_never(plan)

    async def is_never(self, plan: Plan) -> bool:
        try:
            return await self.verdict(plan) is Verdict.NEVER
        except CheckTimedOut:  # That shows nothing, and nothing is refused on a guess.
            return False

    async def verdict(self, plan: Plan) -> Verdict | None:
        """Return the verdict of the least that the job needs, so `fits` also stands for `partial`.

        Admission asks no more than that, and it costs the same for 2 executors as for 2,000. It is
        None if placement is off, or the cluster cannot be seen.
        """
        if self._config.placement == "off" or not self._view.cluster:
            return None
        needed = min(plan.min_instances, plan.instances)

        def verdict(cluster: Cluster) -> Verdict:
            return place(cluster, gang_of(plan).with_executors(needed), self._pools).verdict

        return await self._cached(("verdict", plan.shape), verdict, needed, is_verdict=True)

    async def _report(
        self, job: Job, plan: Plan, booked: Cluster | None = None, *, goes_first: bool = False
    ) -> Report | None:
        def report(cluster: Cluster) -> Report:
            return check_job(self._config, as_attempted(job, plan), cluster)

        # A remedy is written in the job's own terms, so an equal shape is not enough.
        key = "report", plan.shape, job.model_dump_json(exclude={"name", "args"})
        return await self._cached(key, report, plan.instances, booked, goes_first=goes_first)

    async def _report_of(self, verdict: Verdict, job: Job, plan: Plan) -> Report | None:
        """Return the job's report. If that takes too long, return one with only this verdict."""
        try:
            return await self._report(job, plan)
        except CheckTimedOut as error:
            return _bare_report(self._config.cluster, verdict, job, plan, error)

    async def _cached(
        self,
        key: Hashable,
        question: Callable[[Cluster], T],
        executors: int,
        booked: Cluster | None = None,
        **options: bool,
    ) -> T | None:
        view, key = self._view, (self, key, booked)
        if (version := view.version) is not self._answers_version:
            self._answers, self._answers_version = {}, version
        if (known := self._answers.get(key)) is not None:
            return cast("T", known)
        cluster = booked.copy() if booked else await view.for_placement(self._pools)
        if cluster is None:
            return None
        answer = await view.checks.run(key, question, cluster, executors=executors, **options)
        is_current = version is not None and version is view.version is self._answers_version
        if is_current and len(self._answers) < _MAX_ANSWERS:
            self._answers[key] = answer
        return answer


def _bare_report(
    cluster: str | None, verdict: Verdict, job: Job, plan: Plan, error: BerthError
) -> Report:
    reason = error.reason.with_text(before="Berth cannot say why. ")
    return report_without_placement(job.title, cluster, verdict, reason, plan.instances)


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
