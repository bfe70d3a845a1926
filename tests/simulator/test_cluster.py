import copy

import pytest

from simulator import Cluster, InvalidObject
from tests.simulator.objects import away_from, daemon, limit_range, node, pod, taint
from tests.simulator.test_framework import recorded_cases


def test_schedule_fills_the_cluster_and_then_says_why():
    cluster = Cluster.from_objects([node("a", 2), node("b", 1)])
    template = pod(cpu=1)

    assert sorted(cluster.schedule(template) for _ in range(3)) == ["a", "a", "b"]
    assert cluster.schedule(template) is None
    assert cluster.evaluate(template).message == "0/2 nodes are available: 2 Insufficient cpu."


def test_nothing_that_is_handed_in_is_changed():
    objects = [node("a"), limit_range(default={"cpu": "2"}), pod("p", hostNetwork=True)]
    before = copy.deepcopy(objects)
    Cluster.from_objects(objects[:2]).schedule(objects[2])
    assert objects == before


def test_an_empty_cluster_has_its_own_message():
    assert Cluster().evaluate(pod()).message == "no nodes available to schedule pods"


def test_the_order_of_objects_does_not_decide_a_tie():
    nodes = [node("b"), node("a"), node("c")]
    assert {Cluster.from_objects(it).schedule(pod()) for it in (nodes, nodes[::-1])} == {"a"}


def test_removing_a_pod_frees_its_room_its_port_and_its_anti_affinity():
    holder = pod("holder", 4, affinity=away_from({"app": "x"}))
    holder["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    newcomer = copy.deepcopy(holder) | {"metadata": {"name": "new", "labels": {"app": "x"}}}
    cluster = Cluster.from_objects([node("a")])

    cluster.bind(holder, "a")
    assert cluster.evaluate(newcomer).feasible == []
    cluster.remove(holder)
    assert cluster.evaluate(newcomer).feasible == ["a"]


def test_a_pod_from_the_watch_replaces_the_one_that_was_bound_ahead_of_it():
    cluster = Cluster.from_objects([node("a"), node("b")])
    cluster.bind(pod("p", 4), "a")
    cluster.add(pod("p", 4, nodeName="b"))
    assert cluster.evaluate(pod()).feasible == ["a"]

    cluster.add(pod("p", 4, nodeName="b") | {"status": {"phase": "Succeeded"}})
    assert cluster.evaluate(pod()).feasible == ["a", "b"]


def test_a_pod_without_a_node_takes_no_room():
    cluster = Cluster.from_objects([node("a"), pod("pending", 4), pod("lost", 4, nodeName="gone")])
    assert cluster.evaluate(pod(cpu=4)).feasible == ["a"]


def test_a_changed_node_keeps_its_pods():
    cluster = Cluster.from_objects([node("a", 4), pod("p", 3, nodeName="a")])
    cluster.add(node("a", 5))
    assert cluster.evaluate(pod(cpu=2)).feasible == ["a"]
    assert cluster.evaluate(pod(cpu=3)).feasible == []


def test_a_copy_is_independent():
    loner = pod(labels={"app": "x"}, affinity=away_from({"app": "x"}))
    cluster = Cluster.from_objects([node("a"), node("b")])
    cluster.schedule(loner)
    clone = cluster.copy()

    assert clone.schedule(loner) == "b"
    clone.add(node("c"))
    assert cluster.evaluate(loner).feasible == ["b"]
    assert clone.evaluate(loner).feasible == ["c"]


def test_the_idle_cluster_follows_later_changes():
    cluster = Cluster.from_objects([node("a"), pod("p", 4, nodeName="a")])
    assert cluster.at_rest().evaluate(pod(cpu=4)).feasible == ["a"]
    cluster.add(daemon("agent", 1, "a"))
    assert cluster.at_rest().evaluate(pod(cpu=4)).feasible == []
    cluster.remove_pod("default", "agent")
    assert cluster.at_rest().evaluate(pod(cpu=4)).feasible == ["a"]


@pytest.mark.parametrize(
    "conditions", [{"Ready": "False"}, {"Ready": "Unknown"}, {"DiskPressure": "True"}]
)
def test_a_node_condition_counts_before_its_taint_arrives(conditions):
    cluster = Cluster.from_objects([node("a", conditions=conditions), node("b")])
    assert cluster.evaluate(pod()).feasible == ["b"]


@pytest.mark.parametrize(
    ("key", "tolerations", "seconds"),
    [
        ("drain", [], [0]),
        ("drain", [{"key": "drain", "operator": "Exists"}], []),
        ("drain", [{"key": "drain", "tolerationSeconds": 60}, {"operator": "Exists"}], [60]),
        ("node.kubernetes.io/unreachable", [], [300]),
        ("node.kubernetes.io/unreachable", [{"operator": "Exists"}], []),
    ],
)
def test_a_no_execute_taint_evicts_when_the_toleration_runs_out(key, tolerations, seconds):
    tainted = node("a", taints=[taint(key, effect="NoExecute"), taint("other")])
    cluster = Cluster.from_objects([tainted, pod(nodeName="a", tolerations=tolerations)])
    assert [eviction.seconds for _, eviction in cluster.evictions()] == seconds


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (node("a", memory="4GB"), "Node a is invalid: '4GB' is not a Kubernetes quantity"),
        (pod("p") | {"spec": {}}, "Pod default/p has no 'containers'"),
        (pod("p", tolerations="all"), "Pod default/p has a field of the wrong type"),
        ({"metadata": {}}, "An object has no 'kind'"),
    ],
)
def test_a_malformed_object_is_named(obj, message):
    with pytest.raises(InvalidObject, match=message):
        Cluster.from_objects([obj])


def test_loading_at_once_gives_what_adding_one_by_one_does():
    extra = [pod("karpenter-1", nodeName="gone", priority=5), pod("pending"), pod("pending", 2)]
    for case in recorded_cases()[:60]:
        objects = [*case["objects"], *extra]
        at_once, one_by_one = Cluster.from_objects(objects).state, Cluster()
        for obj in sorted(objects, key=lambda it: it["metadata"]["name"]):
            one_by_one.add(obj)
        for part in ("pods", "footprint_counts", "priorities", "ports", "autoscaler_pods"):
            assert getattr(at_once, part) == getattr(one_by_one.state, part)
        for resource in at_once.totals | one_by_one.state.totals:
            assert at_once.totals[resource] == one_by_one.state.totals[resource]


def test_a_sum_over_pods_follows_each_copy_on_its_own():
    def cores(footprint, is_simulated):
        return {"simulated" if is_simulated else "real": footprint.requests["cpu"] // 1000}

    cluster = Cluster.from_objects([node("a"), pod("one"), pod("two", 2, nodeName="a")])
    assert cluster.state.sum_pods(cores) == {"real": 3}
    clone = cluster.copy()
    clone.remove(pod("two"))
    clone.schedule(pod("four", 4))
    assert clone.state.sum_pods(cores) == {"real": 1, "simulated": 4}
    assert cluster.state.sum_pods(cores) == {"real": 3}
