"""Begins the attempts that admission has chosen, each with its plan stored beside it."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import structlog

from orchestrator.access.redaction import Redactor, local_secrets
from orchestrator.plan import Origin
from orchestrator.plan.simulation import requests_of
from orchestrator.platform import Platform
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from orchestrator.scheduler.context import LeaderContext
from orchestrator.scheduler.open_attempt import OpenAttempt
from orchestrator.scheduler.origins import shown_origins
from orchestrator.scheduler.planning import PlannedJob, in_batches, set_aside, try_each_in_thread
from orchestrator.spec import Config
from orchestrator.status import State
from orchestrator.store.plans import StoredPlan
from orchestrator.timing import all_of
from simulator import Cluster

# A job, and the node that its driver should prefer, if any.
Admitted = tuple[PlannedJob, str | None]

log = structlog.get_logger()


@dataclass(frozen=True)
class _Launch:
    planned: PlannedJob
    redactor: Redactor
    plan_row: dict[str, Any]
    requests: dict[str, float]


async def begin_attempts(
    context: LeaderContext,
    platform: Platform,
    admitted: Sequence[Admitted],
    on_begun: Callable[[OpenAttempt], None],
) -> None:
    """Record each attempt, and pass on those whose jobs were not cancelled meanwhile."""
    config = platform.config
    begin_here = functools.partial(
        lifecycle.begin,
        config_digest=platform.config_digest,
        api_server=platform.target.backend.api_server,
    )

    async def begin(record: JobRecord, launch: _Launch | Exception) -> None:
        if isinstance(launch, Exception):
            await set_aside(context, record, launch)
            return
        plan = launch.planned.plan

        def transition(job: JobRecord) -> JobRecord:
            begun = begin_here(job, plan, config, context.clock.now())
            return job if begun is job else lifecycle.count(begun, launch.requests)

        job = await context.store.begin_attempt(
            record.id, transition, launch.plan_row, epoch=context.lease.epoch
        )
        if job.state is State.STARTING:
            on_begun(OpenAttempt(job, plan, launch.planned.gang, launch.redactor))

    for batch in in_batches(admitted):
        prepare = functools.partial(_prepare, config, platform.defaults())
        launches = await try_each_in_thread(prepare, batch)
        await all_of(map(begin, (planned.record for planned, _ in batch), launches))


def _prepare(config: Config, defaults: Cluster, admitted: Admitted) -> _Launch:
    planned, driver_node = admitted
    planned = planned.preferring(config, driver_node) if driver_node else planned
    secrets = local_secrets(planned.plan, os.environ) if config.backend == "local" else {}
    redactor = Redactor.for_plan(planned.plan, os.environ)
    origins = _origins(config, planned, redactor)
    row = StoredPlan(planned.plan, secrets).to_row(planned.record, origins)
    return _Launch(planned, redactor, row, requests_of(planned.gang, defaults))


def _origins(config: Config, planned: PlannedJob, redactor: Redactor) -> list[Origin]:
    try:
        return shown_origins(config, planned.record, planned.draft, redactor)
    except Exception:  # They are only ever shown, so the job runs without them.
        log.exception("cannot record the sources of a plan's values", job=planned.record.id)
        return []
