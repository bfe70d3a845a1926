"""Answers questions about placement off the event loop, and shares the answers among like jobs."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import replace
from typing import Any, TypeVar

from orchestrator.check import Report, check_job, place_plan
from orchestrator.clusters.answers import Answers
from orchestrator.clusters.view import ClusterView
from orchestrator.errors import BerthError, Conflict, InvalidInput, Reason
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.spec import Config, Job
from simulator import Cluster, Verdict

T = TypeVar("T")
_SHARED_SECONDS = 1.0
NO_CLUSTER = Reason(
    "no_cluster",
    "This server sees no cluster: its backend is `local`, or it may not read nodes and pods.",
    "Serve with --cluster SNAPSHOT, or run `berth check --cluster SNAPSHOT` yourself.",
)


class NoPlace(BerthError):
    code = "no_place"
    status = 422

    def __init__(self, report: Report) -> None:
        reason = as_reason(report)
        super().__init__(f"The job can never run here. {reason.message}", remedy=reason.remedy)
        self._report = report

    def to_json(self) -> dict[str, Any]:
        return {**self._report.to_json(), **super().to_json()}


def as_reason(report: Report) -> Reason:
    if not report.reasons:
        return Reason("no_room", "The cluster has no room for the job.", "Wait for pods to end.")
    remedies = dict.fromkeys(reason.remedy for reason in report.reasons)
    messages = (reason.message for reason in report.reasons)
    return Reason(report.reasons[0].code, "\n".join(messages), "\n".join(remedies))


def _as_written(job: Job) -> str:
    """A remedy is spelt as the job is, so jobs of one shape can't always share a report."""
    return job.model_dump_json(exclude={"name", "args"})


class PlacementChecker:
    def __init__(self, config: Config, view: ClusterView) -> None:
        self._config, self.view = config, view
        self._answers = Answers(view)

    async def cluster(self) -> Cluster | None:
        """With no nodes and no pools, something that Berth can't see must be making nodes."""
        cluster = await self.view.snapshot()
        return cluster if cluster and (cluster.nodes or self._config.node_pools) else None

    async def check(self, job: Job) -> Report:
        admitted = await self.view.dry_run(await asyncio.to_thread(make_plan, self._config, job))
        if (cluster := await self.view.snapshot()) is None:
            raise self.view.outage or Conflict(**NO_CLUSTER.to_json())
        return await asyncio.to_thread(check_job, self._config, job, cluster, admitted=admitted)

    async def screen(self, job: Job, plan: Plan) -> list[str]:
        """Return warnings for a submission, or raise NoPlace."""
        if self._config.placement == "off" or not self.view.cluster:
            return []
        is_enforced = self._config.placement == "enforce"
        verdict = await self._shared(("verdict", plan.shape), lambda: self._verdict(plan))
        if verdict in (None, Verdict.FITS, Verdict.PARTIAL, Verdict.SCALE_UP):
            return []
        if is_enforced and verdict is Verdict.WAIT:
            return []  # The queue holds it, and says why.
        key = "screen", _as_written(job)
        report = await self._shared(key, lambda: self._report(job))
        if is_enforced and report and report.verdict is Verdict.NEVER:
            # The cause may just have been mended, so only the cluster as it is now can refuse.
            report = await self._answers.get(key, lambda: self._report(job))
        if not report:
            return []
        if is_enforced and report.verdict is Verdict.NEVER:
            raise NoPlace(replace(report, name=job.title))
        doubts = [f"Not modelled: {each}." for each in report.unmodelled]
        said = " ".join([*(reason.message for reason in report.reasons), *doubts])
        return [f"Placement is `{report.verdict}`, and the job is launched all the same. {said}"]

    async def why_waiting(self, job: Job, plan: Plan) -> Reason | None:
        key = "report", plan.shape, _as_written(job)
        report = await self._shared(key, lambda: self._report(job, plan))
        return as_reason(report) if report and not report.launches else None

    async def could_run_on_demand(self, job: Job) -> bool:
        try:
            plan = make_plan(self._config, job, Attempt(on_demand=True))
        except InvalidInput:  # The job's own rules ask for spot nodes.
            return False
        verdict = await self._shared(("verdict", plan.shape), lambda: self._verdict(plan))
        return verdict is not Verdict.NEVER

    async def why_unschedulable(self, job: Job, plan: Plan) -> Reason | None:
        report = await self._report(job, plan)
        return as_reason(report) if report and report.verdict is not Verdict.FITS else None

    async def _verdict(self, plan: Plan) -> Verdict | None:
        if not (cluster := await self.cluster()):
            return None
        return (await asyncio.to_thread(place_plan, self._config, plan, cluster)).verdict

    async def _report(self, job: Job, plan: Plan | None = None) -> Report | None:
        """Given an attempt's plan, report on that attempt, as if its pods did not exist yet."""
        if not (cluster := await self.cluster()):
            return None
        if plan and plan.attempt.on_demand:
            job = job.model_copy(update={"interruptible": False})

        def report() -> Report:
            for pod in list(cluster.state.pods.values()) if plan else ():
                if plan and pod.labels.get(JOB_ID_LABEL) == plan.attempt.job_id:
                    cluster.remove_pod(pod.namespace, pod.name)
            return check_job(self._config, job, cluster)

        return await asyncio.to_thread(report)

    async def _shared(self, key: Hashable, ask: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """A burst of like jobs asks once a second, and only once if the cluster doesn't change."""
        return await self._answers.get(key, ask, max_age=_SHARED_SECONDS)
