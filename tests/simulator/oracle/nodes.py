"""Random nodes, in a few pools and zones."""

from dataclasses import dataclass

from tests.simulator.oracle.case import (
    CORDON,
    EFFECTS,
    GI,
    GPU,
    HOSTNAME,
    HUGEPAGES,
    MI,
    RACK,
    STORAGE,
    TAINTS,
    ZONE,
    Amounts,
    Case,
    Json,
    Labels,
    without_empty,
)
from tests.simulator.oracle.clouds import Machine
from tests.simulator.oracle.resources import spell_all


@dataclass(frozen=True)
class NodePool:
    name: str
    machine: Machine
    labels: Labels
    taints: list[Json]


def add_nodes(case: Case) -> None:
    names = case.dice.some(("general", "spark", "batch", "ml", "system"), 2, 4)
    pools = [random_node_pool(case, name) for name in names]
    zones = case.dice.some(case.cloud.zones, 2, 3)
    for index in range(case.dice.randint(3, 12)):
        add_node(case, index, case.dice.choice(pools), case.dice.choice(zones))


def random_node_pool(case: Case, name: str) -> NodePool:
    cloud = case.cloud
    machine = case.dice.choice(cloud.machines)
    labels = {
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": machine.arch,
        "node.kubernetes.io/instance-type": machine.name,
        "topology.kubernetes.io/region": cloud.region,
        cloud.pool_label: name,
        **(cloud.spot_labels if case.dice.chance(0.4) else cloud.on_demand_labels),
    }
    if case.dice.chance(0.85):
        labels[cloud.cpu_count_label] = str(machine.cpus)
    if case.dice.chance(0.3):
        labels["node-role.kubernetes.io/worker"] = ""
    tainted = {"taints": 0.98, "topology-spread": 0.3, "mixed": 0.25}.get(case.family, 0)
    taints = (
        [random_taint(case) for _ in case.dice.repeat(1, 2, 2, 3)]
        if case.dice.chance(tainted)
        else []
    )
    return NodePool(name, machine, labels, taints)


def random_taint(case: Case) -> Json:
    key, value = case.dice.choice(TAINTS)
    effect = case.dice.choices(EFFECTS, weights=(6, 3, 2))[0]
    return without_empty(key=key, value=value, effect=effect)


def add_node(case: Case, index: int, pool: NodePool, zone: str) -> None:
    salt = case.dice.randint(2, 254)
    name = case.cloud.node_name_format.format(pool=pool.name, index=index, salt=salt)
    labels = {**pool.labels, HOSTNAME: name}
    if case.dice.chance(0.92):
        labels[ZONE] = zone
    if case.dice.chance(0.5):
        labels[RACK] = case.dice.choice(("r1", "r2", "r3"))

    taints = list(pool.taints)
    cordoned = "taints" in case.features and case.dice.chance(0.15)
    if cordoned and case.dice.chance(0.6):  # The node controller adds this a moment later.
        taints.append({"key": CORDON, "effect": "NoSchedule"})
    if "taints" in case.features and case.dice.chance(0.2):
        taints.append(random_taint(case))
    taints = list({(taint["key"], taint["effect"]): taint for taint in taints}.values())

    capacity = random_capacity(case, pool.machine)
    reserved = {
        "cpu": case.dice.choice((0, 70, 110)),
        "memory": case.dice.choice((0, 700 * MI, 1_234_567 * 1024)),
        STORAGE: 10 * GI,
    }
    allocatable = {key: amount - reserved.get(key, 0) for key, amount in capacity.items()}
    case.free[name] = allocatable
    case.nodes.append(
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": labels},
            "spec": without_empty(taints=taints, unschedulable=cordoned),
            "status": {
                "capacity": spell_all(case, capacity),
                "allocatable": spell_all(case, allocatable),
                "conditions": [{"type": "Ready", "status": "True"}],
            },
        }
    )


def random_capacity(case: Case, machine: Machine) -> Amounts:
    crowded = "resources" in case.features and case.dice.chance(0.25)
    return without_empty(
        **{
            "cpu": machine.cpus * 1000,
            "memory": machine.memory_gib * GI,
            "pods": case.dice.randint(1, 3) if crowded else case.dice.choice((29, 58, 110)),
            STORAGE: case.dice.choice((20, 80, 100)) * GI,
            GPU: machine.gpus,
            HUGEPAGES: case.dice.choice((0, 0, 512 * MI, 2 * GI)),
        }
    )
