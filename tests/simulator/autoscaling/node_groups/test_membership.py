import pytest

from simulator import Node
from simulator.autoscaling.node_groups.membership import is_member
from tests.simulator.autoscaling.clusters import CLOUDS, GKE
from tests.simulator.objects import ZONE, node


@pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
def test_a_node_is_of_its_own_group_and_not_of_one_with_a_longer_name(cloud):
    joint = "" if "aks" in cloud.group_id else "-"  # AKS allows no dash.
    pools = ["spark", f"spark{joint}large", f"big{joint}spark"]
    for pool in pools:
        member = Node.parse(cloud.node(pool))
        assert [it for it in pools if is_member(member, cloud.group(it))] == [pool]


def test_a_gke_pool_has_a_group_in_each_zone():
    by_name = Node.parse(GKE.node("spark", zone="b"))
    by_label = Node.parse(node("renamed", labels={GKE.label: "spark", ZONE: "b"}))
    for member in (by_name, by_label):
        assert [it for it in "abc" if is_member(member, GKE.group("spark", it))] == ["b"]


def test_gke_may_shorten_a_pool_s_name():
    member = GKE.node("memory-hea", labels={GKE.label: "memory-heavy-executors"})
    assert is_member(Node.parse(member), GKE.group("memory-hea"))


def test_a_node_with_no_label_is_of_no_group():
    assert not any(
        is_member(Node.parse(node("spark")), it.group("spark")) for it in CLOUDS.values()
    )
