import pytest

from simulator import Shortfall, Taint, Verdict, causes
from simulator.model.footprint import HostPort
from simulator.model.labels import Requirement
from simulator.rejections import PoolCannotServe, PoolUnavailable
from tests.simulator.autoscaling.karpenter.clusters import (
    AWS,
    AZURE,
    CAPACITY,
    FAMILY,
    M5,
    TYPE,
    ZONES,
    asked,
    daemon_set,
    executor,
    listening,
    node_class,
    node_pool,
    placed,
    pool_node,
)
from tests.simulator.objects import ZONE, requiring, taint

ON_AZURE = {"nodeClassRef": AZURE}
SKU_CPU, SKU_FAMILY = "karpenter.azure.com/sku-cpu", "karpenter.azure.com/sku-family"
NOT_READY = {
    "conditions": [
        {"type": "Ready", "status": "False", "reason": "UnhealthyDependents"},
        {"type": "NodeClassReady", "status": "False", "reason": "NodeClassNotFound"},
    ]
}


def rejection(objects, manifest):
    (found,) = asked("rejections", objects, manifest)
    assert not asked("doubts", objects, manifest)
    return found


def doubt(objects, manifest):
    (found,) = asked("doubts", objects, manifest)
    assert not asked("rejections", objects, manifest)
    return found


def selector_mismatch(key, value):
    return causes.LabelMismatch(Requirement(key, "In", (value,)), in_node_selector=True)


def with_disk(size):
    return executor(limits={"ephemeral-storage": size})


def test_a_rejection_has_every_cause_of_the_pool():
    pool = node_pool(
        *M5, labels={"team": "ml"}, template={"taints": [taint("spark")]}, status=NOT_READY
    )
    agent = daemon_set(port=9100, tolerations=[{"operator": "Exists"}])
    manifest = listening(executor(20, nodeSelector={"team": "ads", ZONE: "us-west-2a"}), 9100)
    found = rejection([pool, node_class(), agent], manifest)
    assert found.causes == (
        causes.UntoleratedTaint(Taint("spark", "", "NoSchedule")),
        selector_mismatch("team", "ads"),
        selector_mismatch(ZONE, "us-west-2a"),
        causes.PortTaken(HostPort(9100, "TCP", "0.0.0.0")),
        causes.Insufficient("cpu"),
        PoolUnavailable("not ready (NodeClassNotFound)"),
    )
    assert found.pool_labels == {"team": ("ml",), ZONE: ZONES}
    assert found.shortfalls == (Shortfall("cpu", 20_000, 14_890, 15_890, "m5.4xlarge"),)


def test_where_no_type_has_both_resources_the_nearest_is_named():
    pool = node_pool((TYPE, "In", "c5.4xlarge", "r5.2xlarge"))
    (shortfall,) = rejection([pool], executor(8, "50Gi")).shortfalls
    assert (shortfall.resource, shortfall.instance_type) == ("cpu", "r5.2xlarge")


def test_the_nearest_of_several_required_terms_is_blamed():
    terms = (
        [("a", "Exists"), ("b", "Exists")],
        [(FAMILY, "In", "r5")],
        [("c", "Exists"), ("d", "Exists")],
    )
    assert rejection([node_pool(*M5)], executor(affinity=requiring(*terms))).pool_labels == {
        FAMILY: ("m5",)
    }


@pytest.mark.parametrize(
    ("pool", "manifest", "why"),
    [
        (node_pool(replicas=3), executor(), "a fixed number of replicas"),
        (node_pool((FAMILY, "In", "m5"), (FAMILY, "In", "r5")), executor(), "its own requirements"),
        (node_pool(), executor(nodeSelector={f"{AWS}/cpu": "4"}), f"the label {AWS}/cpu"),
        (node_pool(), executor(nodeSelector={CAPACITY: "ondemand"}), "other than reserved, spot"),
        (
            node_pool({"key": ZONE, "operator": "Exists", "minValues": 2}),
            executor(nodeSelector={ZONE: ZONES[0]}),
            f"asks for 2 values of {ZONE}, and the pod leaves 1",
        ),
    ],
)
def test_karpenters_own_rules_are_named(pool, manifest, why):
    cause = rejection([pool, node_class()], manifest).causes[-1]
    assert isinstance(cause, PoolCannotServe)
    assert why in cause.why


def test_a_pool_that_lacks_a_label_is_not_said_to_have_anothers_value():
    pools = [node_pool(*M5, labels={"team": "ml"}), node_pool(*M5, name="plain")]
    (obstacle,) = placed(pools, executor(nodeSelector={"team": "ads"})).obstacles
    labels = {it.pools: it.pool_labels["team"] for it in obstacle.rejections}
    assert labels == {("spark",): ("ml",), ("plain",): ()}


def test_a_pool_that_is_not_ready_means_wait():
    assert placed([node_pool(*M5, status=NOT_READY)]).verdict is Verdict.WAIT


def test_a_limit_names_what_the_smallest_node_that_suits_would_take():
    pool = node_pool(*M5, limits={"cpu": 12, "memory": "1Ti"})
    (limit,) = asked("limits", [pool, pool_node()], executor(5))
    assert (limit.resource, limit.limit, limit.used, limit.wanted) == ("cpu", 12_000, 8000, 8000)
    assert not asked("limits", [pool, pool_node()], executor(3))
    assert not asked("limits", [pool, pool_node()], executor(50))


@pytest.mark.parametrize(
    ("pool", "manifest", "unknown"),
    [
        (node_pool(template=ON_AZURE), executor(), "its instance types"),
        (
            node_pool(template=ON_AZURE),
            executor(nodeSelector={SKU_FAMILY: "E"}),
            "its instance types",
        ),
        (node_pool((FAMILY, "In", "m5", "m99")), executor(200), "the instance family m99"),
        (node_pool(), executor(nodeSelector={TYPE: "m99.large"}), "the instance type m99.large"),
        (
            node_pool((f"{AWS}/instance-generation", "Gt", "98")),
            executor(),
            "so recent a generation",
        ),
        (node_pool(), executor(nodeSelector={CAPACITY: "reserved"}), "reserved capacity"),
        (
            node_pool(),
            with_disk("100Gi"),
            "how much ephemeral-storage its nodes have; the EC2NodeClass",
        ),
    ],
)
def test_what_the_catalogue_lacks_is_a_doubt(pool, manifest, unknown):
    assert unknown in doubt([pool], manifest)


def test_an_unknown_family_leaves_no_doubt_about_a_known_type():
    manifest = executor(8, nodeSelector={TYPE: "m5.large"})
    assert rejection([node_pool((FAMILY, "In", "m5", "m99"))], manifest).shortfalls


def test_a_class_in_the_snapshot_settles_the_disk():
    (shortfall,) = rejection([node_pool(*M5), node_class()], with_disk("100Gi")).shortfalls
    assert shortfall.free == 17 * 2**30 * 1000


def test_with_no_table_the_certain_refusals_remain():
    pool = node_pool((SKU_CPU, "Lte", "8"), template=ON_AZURE | {"taints": [taint("spark")]})
    agent = daemon_set(tolerations=[{"operator": "Exists"}])
    group = {"kubernetes.azure.com/agentpool": "etl"}
    found = rejection([pool, agent], executor(8, nodeSelector=group))
    assert [type(it) for it in found.causes] == [
        causes.UntoleratedTaint,
        causes.LabelMismatch,
        causes.Insufficient,
    ]
    assert found.shortfalls == (Shortfall("cpu", 8000, 6990, 7990),)


def test_with_no_table_a_request_beyond_a_limit_is_certain():
    objects = [node_pool(template=ON_AZURE, limits={"cpu": 4})]
    assert [it.wanted for it in asked("limits", objects, executor(6))] == [6010]
    assert not asked("doubts", objects, executor(6))


def test_with_no_table_no_node_has_all_of_a_bound_or_a_limit_allocatable():
    bounded = [node_pool((SKU_CPU, "Lt", "33"), template=ON_AZURE)]
    assert rejection(bounded, executor(32)).shortfalls
    assert doubt(bounded, executor(31))
    limited = [node_pool(template=ON_AZURE, limits={"memory": "8Gi"})]
    assert asked("limits", limited, executor(1, "8Gi"))
    assert doubt(limited, executor(1, "7Gi"))


def test_a_pools_own_nodes_prove_a_fit_but_no_refusal():
    seen = pool_node(instance_type="Standard_D8s_v5", **{SKU_FAMILY: "D"})
    objects = [node_pool(template=ON_AZURE), seen]
    (offer,) = asked("offers", objects, executor(4, nodeSelector={SKU_FAMILY: "D"}), 6)
    assert (offer.template.node.instance_types, offer.nodes) == (("Standard_D8s_v5",), 3)
    for selector in ({SKU_FAMILY: "E"}, {"karpenter.azure.com/sku-gpu-name": "T4"}, {ZONE: "b"}):
        assert not asked("offers", objects, executor(nodeSelector=selector), 1)
        assert doubt(objects, executor(nodeSelector=selector))
    assert doubt(objects, executor(16))


def test_a_label_of_the_providers_that_a_file_of_types_lacks_is_no_refusal():
    types = [{"name": "a", "labels": {FAMILY: "m5"}, "capacity": {"cpu": 8, "memory": "32Gi"}}]
    manifest = executor(nodeSelector={f"{AWS}/instance-category": "m"})
    placement = placed([node_pool()], manifest, types=types)
    assert placement.verdict == "unknown"
    assert f"which types have the label {AWS}/instance-category" in placement.unmodelled[0]
