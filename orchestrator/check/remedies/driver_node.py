"""Proposes node selectors for a driver whose place decides where its executors can go."""

from collections import Counter
from collections.abc import Iterator

from orchestrator.check.edits import Edit
from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.node_labels import required_labels
from orchestrator.check.remedies.ways import Harm, Way
from simulator import Obstacle, volume_causes
from simulator.gang.autoscaler import Autoscaler
from simulator.model.labels import HOSTNAME, INSTANCE_TYPE
from simulator.plugins.inter_pod_affinity import query_for, required_affinity
from simulator.quantity import format_quantity


def select(key: str, value: str) -> Edit:
    return Edit("job", ("driver", "podTemplate", "spec", "nodeSelector", key), value)


def beside_executors(placed: PlacedJob) -> Iterator[Way]:
    """Give the driver each label that its executors select and must share with it."""
    driver, shared = placed.candidate("driver"), _shared_topology_keys(placed)
    own = {it.key for it in driver.constraints.node_selector}
    for wanted in required_labels(placed, "executor") if shared else ():
        if shared & {wanted.key, HOSTNAME} and wanted.key not in own and len(wanted.values) == 1:
            note = f"Executors must be near the driver, so it needs {wanted} too."
            yield Way(Harm.ADDITION, [[select(wanted.key, wanted.values[0])]], note)


def with_room_for_executors(placed: PlacedJob, obstacle: Obstacle) -> Iterator[Way]:
    """Choose an instance type for the driver that also holds the executors that must join it."""
    found = (cause for group in obstacle.rejections for cause in group.causes)
    shares_claim = any(
        isinstance(it, volume_causes.AttachedElsewhere) and it.holder.is_simulated for it in found
    )
    if not (shares_claim or HOSTNAME in _shared_topology_keys(placed)):
        return
    for count in dict.fromkeys((placed.plan.instances, placed.plan.min_instances)):
        if name := _type_for(placed, obstacle, count):
            note = f"The driver then runs only on {name}, with the executors that share its node."
            yield Way(Harm.NEAR_CHANGE, [[select(INSTANCE_TYPE, name)]], note)


def _shared_topology_keys(placed: PlacedJob) -> set[str]:
    """Return the labels on which the executors' affinity requires them to match the driver."""
    driver, executor = placed.candidate("driver"), placed.candidate("executor")
    return {
        term.topology_key
        for term in required_affinity(executor)
        if query_for(placed.cluster.state, (term,)).selects(driver.namespace, driver.labels)
    }


def _type_for(placed: PlacedJob, obstacle: Obstacle, executors: int) -> str | None:
    """Name the type that a pool would add for one pod as large as the driver and the executors."""
    cluster, driver = placed.cluster, placed.pods["driver"]
    total = Counter(cluster.candidate(driver).footprint.resources.requests())
    total.update({name: amount * executors for name, amount in obstacle.requests.items()})
    requests = {name: format_quantity(name, amount) for name, amount in total.items()}
    containers = [{"name": "all", "resources": {"requests": requests}}]
    whole = cluster.candidate({**driver, "spec": {**driver["spec"], "containers": containers}})
    grown = Autoscaler(cluster, placed.pools).grown_for(whole)
    added = [it for it in grown.nodes if it.pool] if grown else []
    return added[-1].labels.get(INSTANCE_TYPE) if added else None
