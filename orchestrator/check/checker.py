"""Checks a job against a cluster."""

import os
from collections.abc import Mapping
from pathlib import Path

from orchestrator.access.redaction import Redactor
from orchestrator.check.dry_run import explain_dry_run
from orchestrator.check.file_checks import with_file_warnings
from orchestrator.check.instance_types import with_instance_types
from orchestrator.check.new_nodes import summarize
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.reasons import reasons_for
from orchestrator.check.references import Reference, explain_references
from orchestrator.check.report import Report
from orchestrator.errors import InvalidInput
from orchestrator.plan.planner import plan_new_job
from orchestrator.plan.simulation import gang_of
from orchestrator.snapshots.coverage import describe_unseen
from orchestrator.snapshots.reading import load_cluster
from orchestrator.spec import Config, Job, read_config, read_jobs
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.read.documents import read_file
from simulator import Cluster, Verdict
from simulator.gang.room import room_for


def check_job(
    config: Config,
    job: Job,
    cluster: Cluster,
    *,
    admitted: Mapping[RoleName, Json | str] | None = None,
    exists: Mapping[Reference, bool] | None = None,
) -> Report:
    """Plan the job and place it, or raise InvalidInput if it cannot be planned.

    `admitted` holds the API server's answers to a dry run of the pods that `predict_pod` gives:
    the pod as it would be stored, or the message that it was refused with. `exists` says which of
    the pods' Secrets and ConfigMaps are there, by `(kind, name)`. Others are named as not checked.
    Of a config's `clusters`, the first that the job may use gives the defaults and the pools.
    """
    config = config.for_job(job)
    answers = admitted or {}
    mutated = {role: answer for role, answer in answers.items() if not isinstance(answer, str)}
    placed = PlacedJob.of(config, job, with_instance_types(config, cluster), mutated)
    placement = placed.placement
    verdict, unmodelled = placed.verdict, list(placement.unmodelled)

    refusals, unchecked = explain_references(placed.plan, exists or {})
    verdict, unmodelled = Verdict.NEVER if refusals else verdict, unmodelled + unchecked
    simulator_refuses = not placement.verdict.launches and any(
        it.refusals for it in placement.obstacles
    )
    for role, answer in answers.items():
        if not isinstance(answer, str):
            continue
        if (failure := explain_dry_run(placed, role, answer)) is None:
            unmodelled.append(f"admission of the {role}, as its dry run failed: {answer}")
        elif not (failure.is_simulated and simulator_refuses):
            refusals.append(failure.reason)
            verdict = failure.verdict if verdict.is_better_than(failure.verdict) else verdict

    # If a dry run made the verdict worse, the simulator's remedies would promise too much.
    reasons = *refusals, *(reasons_for(placed) if verdict is placed.verdict else ())
    victims = sorted(f"{pod.namespace}/{pod.name}" for pod in placement.victims)
    redactor = Redactor.for_plan(placed.plan)
    unseen = cluster.state.listing.unseen
    warnings = [*placed.plan.warnings, *([describe_unseen(unseen)] if unseen else [])]
    return Report(
        name=job.title,
        verdict=verdict,
        driver_node=placement.driver_node,
        executors_wanted=placed.plan.instances,
        executor_nodes=placement.executor_nodes,
        reasons=tuple(map(redactor.reason, reasons)),
        unmodelled=tuple(map(redactor.text, unmodelled)),
        new_nodes=tuple(summarize(placement)) if verdict.launches else (),
        victims=tuple(victims) if verdict.launches else (),
        warnings=tuple(map(redactor.text, warnings)),
        executors_after_scale_up=placement.after_scale_up if verdict is Verdict.PARTIAL else None,
        cluster=config.cluster,
        room=room_for(cluster, gang_of(placed.plan)) if config.cluster else None,
    )


def check_files(
    job: Path | str, *, cluster: Path | str, config: Path | str | None = None
) -> Report:
    """Check a file with one job against a snapshot, as `berth check` does."""
    platform = Config()
    if config is not None:
        platform = read_config(read_file(Path(config)), str(config), environ=os.environ).config
    document, *others = read_jobs(read_file(Path(job)), str(job)).documents
    if others:
        fix = "Put each in a file of its own, or pass them to `check_job` one by one."
        raise InvalidInput.of(f"This holds {len(others) + 1} jobs.", fix, source=str(job))
    snapshot = load_cluster(cluster)
    with document.locating():
        plan_new_job(platform, document.job)
        return with_file_warnings(check_job(platform, document.job, snapshot), document)
