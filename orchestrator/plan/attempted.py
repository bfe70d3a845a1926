"""Writes what an attempt has changed into the job itself, for checks that take only a job."""

from __future__ import annotations

from orchestrator.plan.model import Plan
from orchestrator.spec import Job
from orchestrator.spec.spark_conf import FIELD_BY_KEY


def as_attempted(job: Job, plan: Plan) -> Job:
    """Return a job whose first attempt would have the plan's pods."""
    if plan.attempt.on_demand:
        job = job.model_copy(update={"interruptible": False})
    for key, value in plan.attempt.sizes.items() if plan.sizing == "auto" else ():
        if key in job.spark_conf or key not in FIELD_BY_KEY:
            job = job.model_copy(update={"spark_conf": job.spark_conf | {key: value}})
        if key in FIELD_BY_KEY:
            role, field = FIELD_BY_KEY[key]
            typed = int(value) if value.isdecimal() else value
            job = job.model_copy(
                update={role: getattr(job, role).model_copy(update={field: typed})}
            )
    return job
