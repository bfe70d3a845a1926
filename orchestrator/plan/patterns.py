"""Plans like jobs once. Most of a busy queue differs only in names and arguments."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace

import orjson

from orchestrator.plan.model import Attempt, Plan, RolePlan
from orchestrator.plan.planner import attempt_template, make_plan
from orchestrator.plan.staging import orders_volume
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.job import OWN_FIELDS
from orchestrator.spec.merging import fresh, lay_over

_KEPT = 256
_LARGEST_KEPT = 16 * 1024


@dataclass(frozen=True, eq=False)
class Pattern:
    """The job and the plan of one of the like jobs. Both are only ever read."""

    job: Job
    plan: Plan


@dataclass(frozen=True)
class _Likeness:
    settings: bytes
    on_demand: bool
    job: Job | None = field(compare=False)  # Saves reading the settings again.


class Planner:
    """Gives what `make_plan` gives. A `spec` is a job's `to_json()`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._kept = functools.lru_cache(_KEPT)(self._make)

    def pattern(self, spec: Json, job: Job | None = None, *, on_demand: bool = False) -> Pattern:
        settings = orjson.dumps({key: it for key, it in spec.items() if key not in OWN_FIELDS})
        make = self._kept if len(settings) <= _LARGEST_KEPT else self._make
        return make(_Likeness(settings, on_demand, job))

    def plan(self, spec: Json, attempt: Attempt) -> tuple[Job, Plan]:
        """The plan is fresh: it shares nothing mutable with the pattern, or with another plan."""
        pattern = self.pattern(spec, on_demand=attempt.on_demand)
        own = {"name": spec.get("name"), "args": tuple(spec.get("args", ()))}
        job, like = pattern.job.model_copy(update=own), pattern.plan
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

    def _make(self, likeness: _Likeness) -> Pattern:
        job = likeness.job or Job.model_validate_json(likeness.settings)
        return Pattern(job, make_plan(self._config, job, Attempt(on_demand=likeness.on_demand)))


def _role_of(like: Plan, role: RoleName, attempt: Attempt, name: str) -> RolePlan:
    source = like.role(role)
    template = fresh(source.template)
    lay_over(template, attempt_template(attempt, role))
    if role == "driver" and like.staging.is_needed:
        lay_over(template, {"spec": {"volumes": [orders_volume(name)]}})
    return RolePlan(source.image, source.service_account, source.size, fresh(source.env), template)
