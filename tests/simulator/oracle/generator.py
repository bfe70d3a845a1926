"""Seeded random clusters, and pods to probe them with."""

from tests.simulator.oracle import corners
from tests.simulator.oracle.case import (
    FAMILIES,
    FEATURES,
    FINISHED_PHASES,
    HOST_PORTS,
    LIVE_PHASES,
    NAMESPACES,
    POD_LABELS,
    ZONE,
    Case,
    Dice,
    Json,
    bare_container,
    without_empty,
)
from tests.simulator.oracle.clouds import EKS, GKE
from tests.simulator.oracle.node_rules import add_node_affinity, add_tolerations, random_node_label
from tests.simulator.oracle.nodes import add_nodes
from tests.simulator.oracle.pod_rules import add_pod_affinity, add_topology_spread
from tests.simulator.oracle.resources import add_ports, add_resources, random_probe_demand, share_of


def random_case(seed: int, index: int) -> Case:
    name, family = f"s{seed}-{index:04d}", FAMILIES[index % len(FAMILIES)]
    dice = Dice(name)
    features = dice.some(FEATURES, 3, 6) if family == "mixed" else [family]
    case = Case(
        name, family, dice, features, dice.choice((EKS, GKE)), dice.choice(list(NAMESPACES))
    )
    add_nodes(case)
    if "corners" in features:
        corners.add_images(case)
    add_bound_pods(case)
    return case


def add_bound_pods(case: Case) -> None:
    crowd = {"resources", "pod-affinity", "topology-spread", "corners"}.intersection(case.features)
    for node_name in case.free:
        for _ in case.dice.repeat(0, 1, 2, 2, 3, 4) if crowd else case.dice.repeat(0, 0, 1, 2):
            add_workload(case, add_bound_pod(case, node_name, finished_odds=0.12))
    if "host-ports" in case.features:
        daemon_spec = {"containers": [bare_container("daemon")]}
        add_ports(case, daemon_spec, case.dice.some(HOST_PORTS, 2, 3))
        for node_name in case.free:
            add_bound_pod(case, node_name, finished_odds=0.02)["spec"].update(daemon_spec)


def add_bound_pod(case: Case, node_name: str, finished_odds: float) -> Json:
    pod = random_pod(case, f"bound-{len(case.bound_pods)}")
    pod["spec"]["nodeName"] = node_name
    finished = case.dice.chance(finished_odds)
    pod["status"] = {"phase": case.dice.choice(FINISHED_PHASES if finished else LIVE_PHASES)}
    case.bound_pods.append(pod)
    return pod


def add_workload(case: Case, pod: Json) -> None:
    spec = pod["spec"]
    if "resources" in case.features:
        free = case.free[spec["nodeName"]]
        demand = share_of(case, free, case.dice.choice((0.1, 0.25, 0.5, 0.8, 1.05)))
        add_resources(case, spec, demand)
        if pod["status"]["phase"] in LIVE_PHASES:
            for resource, amount in demand.items():
                free[resource] = max(0, free[resource] - amount)
    if "host-ports" in case.features and case.dice.chance(0.6):
        add_ports(case, spec, case.dice.some(HOST_PORTS, 1, 2))
    if "pod-affinity" in case.features and case.dice.chance(0.35):
        add_pod_affinity(case, pod)
    if "corners" in case.features:
        corners.vary_bound_pod(case, pod)


def random_pod(case: Case, name: str) -> Json:
    at_home = case.dice.chance(0.8)
    namespace = case.home_namespace if at_home else case.dice.choice(list(NAMESPACES))
    labels = {
        key: case.dice.choice(values)
        for key, values in POD_LABELS.items()
        if case.dice.chance(0.95 if key == "app" else 0.7)
    }
    container = bare_container("main")
    if case.dice.chance(0.8):
        container["resources"] = {
            "requests": {
                "cpu": case.dice.choice(("50m", "100m", "250m", "400m")),
                "memory": case.dice.choice(("128Mi", "512Mi", "1Gi")),
            }
        }
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": without_empty(name=name, namespace=namespace, labels=labels),
        "spec": {"containers": [container]},
    }


def random_probe(case: Case, name: str) -> Json:
    pod = random_pod(case, name)
    spec = pod["spec"]
    features = case.dice.some(case.features, 2, 3)
    spreads = "topology-spread" in features or case.family == "corners"
    if "taints" in features or (spreads and case.dice.chance(0.4)):
        add_tolerations(case, spec)
    if "node-affinity" in features:
        add_node_affinity(case, spec)
    elif spreads and case.dice.chance(0.4):
        spec["nodeSelector"] = dict([random_node_label(case, (ZONE, case.cloud.pool_label))])
    if "resources" in features:
        add_resources(case, spec, random_probe_demand(case))
    if "host-ports" in features:
        add_ports(case, spec, case.dice.some(HOST_PORTS, 1, 3))
    if "pod-affinity" in features and case.dice.chance(0.9):
        add_pod_affinity(case, pod)
    if spreads:
        add_topology_spread(case, pod)
    if "corners" in case.features:
        corners.vary_pod(case, pod)
    return pod
