"""Turns jobs and the config into the inputs of the simulator's replay, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

from orchestrator.check.comparison import refusal_of_all
from orchestrator.check.instance_types import with_instance_types
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.planner import plan_new_job
from orchestrator.plan.simulation import gang_of, node_pools, queue_rules
from orchestrator.spec import Config, Job
from orchestrator.spec.schedules.slots import job_for_slot
from orchestrator.workloads.snapshots import Snapshots, each_cluster
from simulator.replay import (
    Blueprint,
    NamedCluster,
    Result,
    Settings,
    Submission,
    Variant,
    replay_among,
)

if TYPE_CHECKING:
    from orchestrator.workloads.reading import Workload


class PlannedSubmission(NamedTuple):
    """A job to replay, with a warning for each cluster that it cannot use after all."""

    submission: Submission
    warnings: list[Fault]


def plan_submission(config: Config, job: Job) -> PlannedSubmission:
    """Plan a job on each cluster that it may use, or raise InvalidInput if none can take it.

    The caller sets `at` and `duration`, which are left at zero.
    """
    config.require_clusters(job)
    if config.clusters:
        plans, warnings = _plan_on_each(config, job)
    else:
        plans, warnings = {"": plan_new_job(config, job)}, []
        if job.cluster and config.ignores_clusters:
            problem = "The config has no `clusters`, so this has no effect."
            warnings.append(Fault(("cluster",), problem, "Give `--config` a file that has them."))
    variants = {name: _variant(config.for_cluster(name), job, it) for name, it in plans.items()}
    first, policy = next(iter(variants.values())), next(iter(plans.values())).policy
    submission = Submission(
        name=job.title,
        at=0,
        duration=0,
        blueprint=first.blueprint,
        on_demand=first.on_demand,
        queue=policy.queue,
        priority=policy.priority,
        retries=policy.retries,
        retry_delay=policy.retry_delay,
        timeout=first.timeout,
        clusters=variants,
    )
    return PlannedSubmission(submission, warnings)


def plan_slot(config: Config, template: Job, slot: datetime) -> PlannedSubmission:
    """Plan the job of one slot, to stand for those of all its schedule's slots.

    They differ only in `args` and `env`, on which no pod's place depends.
    """
    assert template.schedule
    submission, warnings = plan_submission(config, job_for_slot(template, slot))
    submission = replace(
        submission,
        schedule=template.title,
        overlap=template.schedule.overlap,
        keeps_only_latest=template.schedule.keeps_only_latest,
    )
    return PlannedSubmission(submission, warnings)


def run_workload(
    workload: Workload,
    config: Config,
    snapshots: Snapshots,
    policy: Literal["gang", "naive"],
    on_progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Replay the workload on the snapshots, with the config's queues, node pools and timeouts."""
    delays = workload.delays
    settings = Settings(
        policy=policy,
        queues=queue_rules(config),
        max_starting=config.max_starting,
        max_running=config.max_running,
        start_timeout=config.start_timeout,
        spot_fallback_after=config.spot_fallback_after,
        driver_delay=delays.driver,
        executor_delay=delays.executors,
        node_delay=delays.node,
    )
    clusters = [
        NamedCluster(name, with_instance_types(own, cluster), node_pools(own))
        for name, (own, cluster) in each_cluster(config, snapshots).items()
    ]
    return replay_among(clusters, workload.submissions, workload.losses, settings, on_progress)


def _plan_on_each(config: Config, job: Job) -> tuple[dict[str, Plan], list[Fault]]:
    """Return the plans by cluster, and warnings about the clusters that have none."""
    plans, refusals = {}, {}
    for name in config.clusters_of(job):
        try:
            plans[name] = plan_new_job(config.for_cluster(name), job)
        except InvalidInput as refusal:
            refusals[name] = refusal
    if not plans:
        raise refusal_of_all(refusals)
    warnings = [
        replace(fault, problem=f"The job cannot use {name}: {fault.problem}")
        for name, refusal in refusals.items()
        for fault in refusal.faults
    ]
    return plans, warnings


def _variant(config: Config, job: Job, plan: Plan) -> Variant:
    on_demand = _on_demand(config, job) if plan.on_spot else None
    return Variant(_blueprint(plan), on_demand, plan.policy.timeout)


def _on_demand(config: Config, job: Job) -> Blueprint | None:
    try:
        return _blueprint(make_plan(config, job, Attempt(on_demand=True)))
    except InvalidInput:  # The job's own rules ask for spot nodes.
        return None


def _blueprint(plan: Plan) -> Blueprint:
    return Blueprint(gang_of(plan), plan.shape)
