import copy

import pytest

from simulator import Cluster, Verdict
from simulator.autoscaling.karpenter.objects import KarpenterObjects
from simulator.autoscaling.karpenter.provider import Karpenter
from simulator.model.node import Node
from tests.simulator.autoscaling.karpenter.clusters import (
    FAMILY,
    M5,
    asked,
    daemon_set,
    executor,
    node_claim,
    node_class,
    node_pool,
    placed,
    pool_node,
)
from tests.simulator.objects import node, requiring, taint

OBJECTS = [
    node_pool(
        {"key": FAMILY, "operator": "In", "values": ["m5", "r5"], "minValues": 1},
        labels={"team": "ml"},
        template={"taints": [taint("soft", effect="PreferNoSchedule")]},
        status={"resources": {"cpu": 8}, "conditions": [{"type": "Ready", "status": "True"}]},
        limits={"cpu": 100},
        weight=1,
    ),
    node_class(["a"], kubelet={"maxPods": 9, "evictionHard": {"memory.available": "5%"}}),
    node_claim(),
    daemon_set(port=80, affinity=requiring([("team", "In", "ml")]), tolerations=[{"key": "soft"}]),
]


def read(*objects):
    result = KarpenterObjects()
    for it in objects:
        result = result.with_object(it)
    return result


def damaged(value, wrong):
    """Yield copies of a value, each with one part replaced by something wrong."""
    parts = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in parts:
        for replacement in (wrong, *damaged(value[key], wrong)):
            changed = copy.copy(value)
            changed[key] = replacement
            yield changed


def test_an_update_that_changes_nothing_gives_the_same_instance():
    objects = read(*OBJECTS)
    for it in copy.deepcopy(OBJECTS):
        it["metadata"]["resourceVersion"] = "2"
        assert objects.with_object(it) is objects
    assert (
        objects.with_object(node_pool() | {"apiVersion": "hypershift.openshift.io/v1"}) is objects
    )
    assert objects.without("NodePool", "", "other") is objects
    assert objects.with_limit("spark", "cpu", 100_000) is objects
    assert objects.without_node(Node.parse(node("of no pool"))) is objects


def test_a_removed_node_takes_its_usage_and_its_claim_with_it():
    objects = read(OBJECTS[0], node_claim(node_name="old")).without_node(Node.parse(pool_node()))
    assert (objects.pools["spark"].used, objects.claims) == ({"cpu": 0}, {})


def test_a_simulated_node_is_forgotten_likewise_only_if_it_stands_for_a_claim():
    pool, claim = OBJECTS[0], node_claim()
    objects, offers = read(pool, claim), asked("offers", [pool, claim], executor(), 1)
    of_claim, new = (objects.without_node(it.template.node) for it in offers)
    assert (of_claim.pools["spark"].used, of_claim.claims) == ({"cpu": 0}, {})
    assert new is objects


def test_a_pool_that_cannot_be_read_is_named_and_gives_no_refusal():
    broken = node_pool((FAMILY, "Within", "m5"))
    placement = placed([broken])
    assert placement.verdict is Verdict.UNKNOWN
    (note,) = set(placement.unmodelled)
    assert note.startswith("the NodePool spark can't be read, as 'Within' is not one of In,")
    objects = read(node_pool(), broken)
    assert not objects.pools
    assert not objects.with_object(node_pool()).unreadable
    assert not objects.without("NodePool", "", "spark").unreadable


def test_a_class_that_cannot_be_read_gives_no_refusal():
    objects = [node_pool(*M5), node_class(kubelet={"maxPods": "vcpus * 10"})]
    assert placed(objects, executor(64)).verdict is Verdict.UNKNOWN


@pytest.mark.parametrize("wrong", [None, "9e99", -1, [[]], {"a": {}}], ids=str)
def test_no_damage_to_an_object_causes_a_crash(wrong):
    whole, cluster, notes = read(*OBJECTS), Cluster(), 0
    pod = cluster.candidate(executor(nodeSelector={"team": "ml"}))
    for original in OBJECTS:
        for it in damaged(original, wrong):
            karpenter = Karpenter(whole.with_object(it | {"kind": original["kind"]}))
            notes += len(karpenter.objects.unreadable)
            for offer in karpenter.offers(cluster.state, pod, 3):
                assert offer.nodes >= 1
                offer.template.takes(cluster.state, pod)
            list(karpenter.doubts(cluster.state, pod))
            list(karpenter.statuses(cluster.state))
    assert notes


def test_daemons_start_where_their_selector_and_tolerations_let_them():
    objects = read(
        daemon_set("anywhere", tolerations=[{"operator": "Exists"}]),
        daemon_set("untainted"),
        daemon_set("gpu", nodeSelector={"gpu": "true"}, tolerations=[{"key": "gpu"}]),
    )

    def daemons(**fields):
        new = Node.parse(node("a", **fields))
        return [it.name for it in objects.daemon_sets.values() if it.starts_on(new)]

    assert daemons(conditions={"Ready": "False"}) == ["anywhere", "untainted"]
    assert daemons(labels={"gpu": "true"}, taints=[taint("gpu")]) == ["anywhere", "gpu"]


def test_a_pool_whose_taint_has_no_such_effect_is_unreadable_and_refuses_nothing():
    placement = placed([node_pool(template={"taints": [taint("team", effect="NoShedule")]})])
    assert (placement.verdict, "NoShedule has none" in placement.unmodelled[0]) == ("unknown", True)
