"""Caps dynamic allocation at the executors that fit a queue's limits beside the job's driver."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.errors import Fault
from orchestrator.plan.conf import SourcedConf
from orchestrator.plan.layers import JOB
from orchestrator.plan.model import Plan
from orchestrator.spec import Config
from orchestrator.spec.spark_conf import DYNAMIC

_MAX_EXECUTORS = f"{DYNAMIC}.maxExecutors"
_SPARKS_DEFAULT = 2**31 - 1


def cap_executors(config: Config, plan: Plan, conf: SourcedConf) -> tuple[Plan, SourcedConf]:
    """Return the plan and its conf with `maxExecutors` lowered to what its queue allows."""
    name = plan.policy.queue
    if not (plan.has_dynamic_allocation and name in config.queues and config.queues[name].limits):
        return plan, conf
    from orchestrator.plan.simulation import most_executors  # It loads numpy.

    # A job that starts with more than fit is refused, and a cap would only confuse the cause.
    if (most := most_executors(config, plan)) is None or most < plan.instances:
        return plan, conf
    plan = replace(plan, has_limited_growth=True)
    asked, source = conf.get(_MAX_EXECUTORS, (str(_SPARKS_DEFAULT), None))
    if int(asked) <= most:
        return plan, conf
    warnings = plan.warnings
    if source == JOB:
        problem = (
            f"This is lowered from {asked} to {most}: no more executors fit beside the driver "
            f"within the limits of the queue {name}."
        )
        fix = f"For more, use smaller executors, or have `queues.{name}.limits` raised."
        warnings += (str(Fault(("dynamicAllocation", "maxExecutors"), problem, fix)),)
    plan = replace(plan, conf=plan.conf | {_MAX_EXECUTORS: str(most)}, warnings=warnings)
    return plan, conf | {_MAX_EXECUTORS: (str(most), f"queues.{name}.limits")}
