"""Plans like jobs once. Most of a busy queue differs only in names and arguments."""

from __future__ import annotations

import functools
from dataclasses import replace

import orjson

from orchestrator.plan.model import Attempt, Plan, RolePlan
from orchestrator.plan.planner import attempt_template, make_plan
from orchestrator.plan.staging import orders_volume
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import shared_settings
from orchestrator.spec.merging import fresh, lay_over

_KEPT = 256
_LARGEST_KEPT = 16 * 1024


class Planner:
    """Gives what `make_plan` gives, from a pattern: a like job's plan, which is only ever read."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._kept = functools.lru_cache(_KEPT)(self._pattern)

    def plan(self, spec: Json, attempt: Attempt) -> tuple[Job, Plan]:
        """`spec` is a job's `to_json()`. The plan shares nothing mutable with any other."""
        settings = orjson.dumps(shared_settings(spec))
        find = self._kept if len(settings) <= _LARGEST_KEPT else self._pattern
        like_job, like = find(settings, attempt.on_demand)
        own = {"name": spec.get("name"), "args": tuple(spec.get("args", ()))}
        job = like_job.model_copy(update=own)
        name = attempt.object_name(job.title)
        return job, replace(
            like,
            attempt=attempt,
            name=name,
            args=job.args,
            conf=dict(like.conf),
            driver=_role_of(like, "driver", attempt, name),
            executor=_role_of(like, "executor", attempt, name),
            operator_options=fresh(like.operator_options),
        )

    def _pattern(self, settings: bytes, on_demand: bool) -> tuple[Job, Plan]:
        job = Job.model_validate_json(settings)
        return job, make_plan(self._config, job, Attempt(on_demand=on_demand))


def _role_of(like: Plan, role: RoleName, attempt: Attempt, name: str) -> RolePlan:
    source = like.role(role)
    template = fresh(source.template)
    lay_over(template, attempt_template(attempt, role))
    if role == "driver" and like.staging.is_needed:
        lay_over(template, {"spec": {"volumes": [orders_volume(name)]}})
    return RolePlan(source.image, source.service_account, source.size, fresh(source.env), template)
