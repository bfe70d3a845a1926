"""Turns a plan, the queues and the node pools into the simulator's terms.

This module loads numpy, so the package does not import it: `berth submit` has no use for it.
"""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.errors import Fault
from orchestrator.plan.claims import planned_claims, with_claims_as_written
from orchestrator.plan.model import Plan
from orchestrator.plan.pods import predict_pod
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, Json, RoleName
from simulator import Cluster, Gang, NodePool
from simulator.admission import QueueRules, exceeds_limits
from simulator.admission.shares import demand_of, executors_within, limits_of
from simulator.model.pod_volumes import planned
from simulator.model.resources import Amounts


def gang_of(plan: Plan, pods: Mapping[RoleName, Json] | None = None) -> Gang:
    """Return the plan's pods as a gang. `pods` replace the predicted ones, as after a dry run."""
    driver, executor = (simulated_pod(plan, role, pods[role] if pods else None) for role in ROLES)
    return Gang(driver, executor, plan.instances, plan.min_instances)


def simulated_pod(plan: Plan, role: RoleName, pod: Json | None = None) -> Json:
    """Return the role's pod, marked with the claims that Spark will create for it.

    It is only for the simulator. `pod` replaces the predicted one.
    """
    pod = with_claims_as_written(plan, role, pod or predict_pod(plan, role))
    return dict(planned(pod, planned_claims(plan, role, pod)))


def queue_rules(config: Config) -> dict[str, QueueRules]:
    return {name: QueueRules(queue.weight, queue.limits) for name, queue in config.queues.items()}


def queue_limits(config: Config, queue_name: str) -> dict[str, float]:
    """Return a queue's limits, with the keys and units of `requests_of`."""
    queue = config.queues.get(queue_name)
    return _in_whole_units(limits_of(QueueRules(limits=queue.limits))) if queue else {}


def requests_of(gang: Gang, defaults: Cluster | None = None) -> dict[str, float]:
    """Return what a gang counts for against its queue's limits: cores, bytes or a count.

    The LimitRanges of `defaults` fill in what its containers leave out.
    """
    return _in_whole_units(demand_of(gang, defaults or Cluster()))


def most_executors(config: Config, plan: Plan) -> int | None:
    """Return how many executors the job could have alone in its queue, or None if any number."""
    limits = config.queues[plan.policy.queue].limits
    return executors_within(gang_of(plan), QueueRules(limits=limits))


def _in_whole_units(amounts: Amounts) -> dict[str, float]:
    return {name: thousandths / 1000 for name, thousandths in amounts.items()}


def node_pools(config: Config) -> tuple[NodePool, ...]:
    return tuple(NodePool.parse(pool.to_json()) for pool in config.node_pools)


def queue_limit_fault(config: Config, plan: Plan) -> Fault | None:
    """Say why the job would pass its queue's limits even with the queue to itself, if it would."""
    name = plan.policy.queue
    rules = queue_rules(config).get(name)
    if rules and rules.limits and (excess := exceeds_limits(gang_of(plan), rules)):
        fix = f"Ask for less, use another queue, or raise `queues.{name}.limits`."
        return Fault(("queue",), excess, fix)
    return None
