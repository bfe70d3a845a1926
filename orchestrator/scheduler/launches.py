"""Begins the attempts that admission has chosen, each with its plan stored beside it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import structlog

from orchestrator.access.redaction import Redactor, local_secrets
from orchestrator.clusters.target import Target
from orchestrator.plan import Origin
from orchestrator.plan.simulation import requests_of
from orchestrator.platform import Platform
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.origins import shown_origins
from orchestrator.scheduler.planning import (
    Form,
    PlannedJob,
    in_batches,
    set_aside,
    try_each_in_thread,
)
from orchestrator.spec import Config
from orchestrator.status import State
from orchestrator.store.plans import StoredPlan
from orchestrator.timing import all_of
from simulator import Cluster
from simulator.admission.jobs import Choice

Admitted = tuple[PlannedJob, Choice]

log = structlog.get_logger()


@dataclass(frozen=True)
class _Launch:
    target: Target
    form: Form
    redactor: Redactor
    plan_row: dict[str, Any]
    requests: dict[str, float]


async def begin_attempts(
    context: LeaderContext,
    platform: Platform,
    admitted: Sequence[Admitted],
    on_begun: Callable[[OpenAttempt], None],
) -> None:
    """Record each attempt with its cluster, and pass on those that nothing has stopped since."""

    async def begin(chosen: Admitted, launch: _Launch | Exception) -> None:
        planned, decision = chosen
        if isinstance(launch, Exception):
            await set_aside(context, planned.record, launch)
            return
        target, plan = launch.target, launch.form.plan
        ruled_out = {target.name, *planned.record.refused_by, *context.closed.drained}

        def transition(job: JobRecord) -> JobRecord:
            begun = lifecycle.begin(
                job,
                plan,
                target.config,
                context.clock.now(),
                config_digest=platform.config_digest,
                api_server=target.backend.api_server,
                choice=decision.detail if decision.cluster else None,
                has_other_cluster=any(it.name not in ruled_out for it in planned.forms),
                has_spot_elsewhere=any(it is not target for it in planned.spot_targets),
            )
            return job if begun is job else lifecycle.count(begun, launch.requests)

        job = await context.store.begin_attempt(
            planned.record.id, transition, launch.plan_row, epoch=context.lease.epoch
        )
        if job.state is State.STARTING:
            on_begun(OpenAttempt(job, plan, launch.form.gang, launch.redactor, is_new=True))

    for batch in in_batches(admitted):
        targets = {planned.candidates[decision.cluster] for planned, decision in batch}
        prepare = functools.partial(_prepare, {it: it.defaults() for it in targets})
        await all_of(map(begin, batch, await try_each_in_thread(prepare, batch)))


def _prepare(defaults: Mapping[Target, Cluster], admitted: Admitted) -> _Launch:
    planned, decision = admitted
    record, target = planned.record, planned.candidates[decision.cluster]
    config, form = target.config, planned.forms[target]
    if decision.driver_node:
        attempt = replace(planned.attempt, driver_node=decision.driver_node)
        form = Form.of(config, record.queue, planned.job, attempt)
    secrets = local_secrets(form.plan, os.environ) if config.backend == "local" else {}
    redactor = Redactor.for_plan(form.plan, os.environ)
    row = StoredPlan(form.plan, secrets).to_row(record, _origins(config, record, form, redactor))
    return _Launch(target, form, redactor, row, requests_of(form.gang, defaults[target]))


def _origins(config: Config, record: JobRecord, form: Form, redactor: Redactor) -> list[Origin]:
    try:
        return shown_origins(config, record, form.draft, redactor)
    except Exception:  # They are only ever shown, so the job runs without them.
        log.exception("cannot record the sources of a plan's values", job=record.id)
        return []
