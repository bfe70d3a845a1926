import pytest

from simulator import Cluster, Verdict
from simulator.autoscaling.karpenter.labels import CLAIM_LABEL
from simulator.autoscaling.karpenter.provider import Karpenter
from tests.simulator.autoscaling.karpenter.clusters import (
    CAPACITY,
    FAMILY,
    M5,
    TYPE,
    ZONES,
    asked,
    daemon_set,
    executor,
    listening,
    node_claim,
    node_class,
    node_pool,
    placed,
    pool_node,
)
from tests.simulator.objects import ZONE, daemon, taint


def first_offer(objects, manifest=None, count=1, **options):
    template, nodes, _ = asked("offers", objects, manifest or executor(), count, **options)[0]
    return template.node.labels[TYPE], nodes


def priced(name, cpu, price):
    offering = {"zone": ZONES[0], "capacityType": "spot", "price": price}
    return {"name": name, "capacity": {"cpu": cpu, "memory": "64Gi"}, "offerings": [offering]}


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (1, ("m5.xlarge", 1)),
        (3, ("m5.2xlarge", 1)),
        (4, ("m5.4xlarge", 1)),
        (22, ("m5.4xlarge", 3)),
    ],
)
def test_a_batch_gets_the_smallest_type_that_holds_as_many_as_any_does(count, expected):
    assert first_offer([node_pool(*M5)], count=count) == expected


def test_prices_outrank_size():
    types = [priced("small", 4, 0.9), priced("large", 8, 0.5)]
    ((template, *_),) = asked("offers", [node_pool()], executor(), 1, types=types)
    assert (template.node.instance_types, template.node.price) == (("large", "small"), 0.5)


def test_without_prices_an_ordinary_type_comes_before_a_smaller_one_with_a_gpu():
    pool = node_pool((TYPE, "In", "g5.xlarge", "m5.4xlarge"))
    assert first_offer([pool]) == ("m5.4xlarge", 1)
    assert first_offer([pool], executor(limits={"nvidia.com/gpu": 1})) == ("g5.xlarge", 1)


@pytest.mark.parametrize(
    ("other", "ordinary"),
    [
        ("c3.xlarge", "m5.2xlarge"),
        ("m4.xlarge", "m5.2xlarge"),
        ("i8ge.xlarge", "r5.4xlarge"),
        ("x2gd.xlarge", "r5.4xlarge"),
        ("c5d.xlarge", "c6i.xlarge"),
        ("m5zn.3xlarge", "m5.4xlarge"),
    ],
)
def test_without_prices_old_and_specialized_types_come_after_ordinary_ones(other, ordinary):
    assert first_offer([node_pool((TYPE, "In", other, ordinary))]) == (ordinary, 1)


def test_min_values_keeps_a_batch_from_outgrowing_the_smaller_family():
    families = {"key": FAMILY, "operator": "Exists", "minValues": 2}
    pool = node_pool(families, (TYPE, "In", "m5.2xlarge", "r5.2xlarge", "r5.8xlarge"))
    assert first_offer([pool], count=30) == ("m5.2xlarge", 10)


def test_pods_with_a_host_port_get_a_node_each():
    assert first_offer([node_pool(*M5)], listening(executor(), 7078), 5) == ("m5.xlarge", 5)


def test_a_new_node_has_the_labels_taints_and_daemons_that_filters_will_meet():
    template = {"taints": [taint("spark")], "startupTaints": [taint("warming")]}
    pool = node_pool(*M5, ("team", "Exists"), labels={"tier": "batch"}, template=template)
    everywhere = daemon_set("logs", "100m", tolerations=[{"operator": "Exists"}])
    selector = {"team": "ml", "topology.k8s.aws/zone-id": "id-b"}
    manifest = executor(nodeSelector=selector, tolerations=[{"key": "spark"}])
    objects = [pool, node_class(), everywhere, daemon_set("intolerant")]
    (((node, daemons), *_),) = asked("offers", objects, manifest, 1)
    expected = {"team": "ml", "tier": "batch", CAPACITY: "spot", "kubernetes.io/arch": "amd64"}
    expected |= {ZONE: "us-east-1b", "topology.ebs.csi.aws.com/zone": "us-east-1b"}
    assert expected.items() | {("topology.kubernetes.io/region", "us-east-1")} < node.labels.items()
    assert [it.key for it in node.taints] == ["spark"]
    assert (node.pool, node.capacity["cpu"], node.allocatable["cpu"]) == ("spark", 4000, 3920)
    assert [(it.name, it.owner_kind) for it in daemons] == [("logs", "DaemonSet")]


def test_daemon_sets_that_were_not_listed_are_taken_from_the_pools_nodes():
    objects = [node_pool(*M5), pool_node(), daemon("agent", 2, on="old")]
    assert first_offer(objects) == ("m5.2xlarge", 1)
    none_exist = {"kind": "SnapshotInfo", "metadata": {"name": "berth"}, "listed": ["DaemonSet"]}
    assert first_offer([*objects, none_exist]) == ("m5.xlarge", 1)


@pytest.mark.parametrize(
    ("others", "reported", "expected"),
    [
        ([], 0, ("m5.4xlarge", 2)),
        ([], 24, ("m5.2xlarge", 1)),
        ([pool_node()], 0, ("m5.4xlarge", 1)),
        ([pool_node(), node_claim(node_name="old", initialized=True)], 8, ("m5.4xlarge", 1)),
        ([pool_node(cpu=16), node_claim(cpu=12, initialized=True)], 16, ("m5.xlarge", 1)),
    ],
)
def test_a_limit_counts_the_status_or_the_nodes_and_claims_whichever_is_more(
    others, reported, expected
):
    pool = node_pool(*M5, limits={"cpu": 32}, status={"resources": {"cpu": reported}})
    assert first_offer([pool, *others], count=100) == expected


def test_a_node_that_is_being_deleted_frees_its_share():
    claim = node_claim(cpu=16, node_name="old")
    claim["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    objects = [node_pool(*M5, limits={"cpu": 16}), pool_node(cpu=16), claim]
    assert first_offer(objects, count=7) == ("m5.4xlarge", 1)


def test_simulated_nodes_use_up_a_limit_and_the_next_pool_takes_the_rest():
    first, second = node_pool(*M5, weight=10, limits={"nodes": 2}), node_pool(*M5, name="spare")
    placement = placed([first, second], count=14)
    assert [it.pool for it in placement.new_nodes] == ["spark", "spark", "spare"]


def test_a_claim_on_its_way_is_used_once_though_the_limit_is_reached():
    objects = [node_pool(*M5, limits={"cpu": 8}), node_claim()]
    placement = placed(objects, count=3)
    assert placement.verdict is Verdict.SCALE_UP
    assert [it.labels[CLAIM_LABEL] for it in placement.new_nodes] == ["claim"]
    assert not placed(objects, count=4).verdict.launches


def test_a_claim_stands_in_for_its_node_only_while_that_is_starting():
    pool, claim, node = node_pool(*M5, limits={"cpu": 8}), node_claim(node_name="old"), pool_node()
    assert not asked("offers", [pool, claim, node], executor(), 1)
    node["spec"]["taints"] = [taint("node.kubernetes.io/not-ready")]
    assert len(asked("offers", [pool, claim, node], executor(), 1)) == 1


def test_a_limit_in_use_means_wait_and_one_that_is_too_small_means_never():
    used = {"resources": {"cpu": 32}}
    assert placed([node_pool(*M5, limits={"cpu": 32}, status=used)]).verdict is Verdict.WAIT
    assert placed([node_pool(*M5, limits={"cpu": 4})]).verdict is Verdict.NEVER


def test_a_status_gives_usage_requirements_and_prices():
    pool = node_pool(
        (CAPACITY, "In", "spot"), limits={"cpu": 32}, disruption={"consolidateAfter": "1m30s"}
    )
    types = [priced("m5.2xlarge", 8, 0.25)]
    cluster = Cluster.from_objects([pool, pool_node()], instance_types=types)
    (status,) = Karpenter(cluster.autoscalers.karpenter).statuses(cluster.state)
    assert (status.nodes, status.limits, status.used["cpu"]) == (("old",), {"cpu": 32000}, 8000)
    assert (status.requirements, status.problem) == ((f"{CAPACITY}=spot",), None)
    assert (status.empty_for, status.prices) == (90, {"old": 0.25})
