"""A plan's pods, in the simulator's terms. Jobs of one shape share the work of making them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.pods import spark_labels
from orchestrator.spec.fields import ROLES
from simulator import Gang


@dataclass(frozen=True)
class _Likeness:
    shape: str
    images: tuple[str | None, str | None]  # A node that has pulled one scores higher.
    plan: Plan = field(compare=False)


def gang_of(plan: Plan) -> Gang:
    """Its labels are the plan's own. Names, arguments and the like may be those of a like plan."""
    sample = _sample(_Likeness(plan.shape, (plan.driver.image, plan.executor.image), plan))
    labels = (
        plan.role(role).template["metadata"]["labels"] | spark_labels(plan, role) for role in ROLES
    )
    return sample.labelled(*labels)


@lru_cache(maxsize=256)
def _sample(likeness: _Likeness) -> Gang:
    plan = likeness.plan
    driver, executor = predict_pod(plan, "driver"), predict_pod(plan, "executor")
    return Gang(driver, executor, plan.instances, plan.min_instances)
