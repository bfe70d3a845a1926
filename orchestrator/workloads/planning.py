"""Turns jobs and the config into the inputs of the simulator's replay, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from orchestrator.check.instance_types import with_instance_types
from orchestrator.errors import InvalidInput
from orchestrator.plan import Attempt, Plan, make_plan
from orchestrator.plan.planner import plan_new_job
from orchestrator.plan.simulation import gang_of, node_pools, queue_rules
from orchestrator.spec import Config, Job
from orchestrator.spec.schedules.slots import job_for_slot
from simulator import Cluster
from simulator.replay import Blueprint, Result, Settings, Submission, replay

if TYPE_CHECKING:
    from orchestrator.workloads.reading import Workload


def plan_submission(config: Config, job: Job) -> Submission:
    """Plan a job for replay. The caller sets `at` and `duration`, which are left at zero."""
    plan = plan_new_job(config, job)
    return Submission(
        name=job.title,
        at=0,
        duration=0,
        blueprint=_blueprint(plan),
        on_demand=_on_demand(config, job) if plan.on_spot else None,
        queue=plan.policy.queue,
        priority=plan.policy.priority,
        retries=plan.policy.retries,
        retry_delay=plan.policy.retry_delay,
        timeout=plan.policy.timeout,
    )


def plan_slot(config: Config, template: Job, slot: datetime) -> Submission:
    """Plan the job of one slot, to stand for those of all its schedule's slots.

    They differ only in `args` and `env`, on which no pod's place depends.
    """
    assert template.schedule
    return replace(
        plan_submission(config, job_for_slot(template, slot)),
        schedule=template.title,
        overlap=template.schedule.overlap,
        keeps_only_latest=template.schedule.keeps_only_latest,
    )


def run_workload(
    workload: Workload,
    config: Config,
    cluster: Cluster,
    policy: Literal["gang", "naive"],
    on_progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Replay the workload on the cluster, with the config's queues, node pools and timeouts."""
    delays = workload.delays
    settings = Settings(
        policy=policy,
        queues=queue_rules(config),
        pools=node_pools(config),
        max_starting=config.max_starting,
        max_running=config.max_running,
        start_timeout=config.start_timeout,
        spot_fallback_after=config.spot_fallback_after,
        driver_delay=delays.driver,
        executor_delay=delays.executors,
        node_delay=delays.node,
    )
    cluster = with_instance_types(config, cluster)
    return replay(cluster, workload.submissions, workload.losses, settings, on_progress)


def _on_demand(config: Config, job: Job) -> Blueprint | None:
    try:
        return _blueprint(make_plan(config, job, Attempt(on_demand=True)))
    except InvalidInput:  # The job's own rules ask for spot nodes.
        return None


def _blueprint(plan: Plan) -> Blueprint:
    return Blueprint(gang_of(plan), plan.shape)
