"""The four volume filters against a recording of kube-scheduler, and what that leaves out."""

import gzip
import json
from functools import cache
from pathlib import Path

import pytest

from simulator import Cluster
from simulator.model.labels import HOSTNAME
from simulator.plugins import registry
from simulator.plugins.volume_binding import node_requirements
from tests.simulator.objects import ZONE, node, pod
from tests.simulator.storage import (
    EBS,
    STATIC,
    attach_limit,
    bound,
    claim,
    mounting,
    storage_class,
    volume,
)

RECORDING = Path(__file__).parents[2] / "data" / "volumes.jsonl.gz"


@cache
def recorded_cases():
    with gzip.open(RECORDING) as lines:
        return [json.loads(line) for line in lines]


def assert_agrees(cluster, case):
    for probe in case["probes"]:
        result = cluster.evaluate(probe["pod"])
        expected = probe["feasible"], probe["message"]
        assert (result.feasible, result.message) == expected, json.dumps(probe["pod"])
        assert cluster.copy().schedule(probe["pod"]) in (probe["feasible"] or [None])


def test_every_recorded_answer_is_reproduced():
    assert sum(len(case["probes"]) for case in recorded_cases()) == 900
    for case in recorded_cases():
        assert_agrees(Cluster.from_objects(case["objects"]), case)


def test_a_cluster_fed_by_a_watch_agrees_too():
    """Each case replaces the last in one cluster, so no index or cache may go stale."""
    cluster, previous = Cluster(), []
    for case in recorded_cases()[:30]:
        for obj in previous:
            cluster.remove(obj)
        for obj in reversed(case["objects"]):
            cluster.add(obj)
        assert_agrees(cluster.keeping(lambda _: True), case)
        assert_agrees(cluster, case)
        previous = case["objects"]


def test_a_filter_that_is_not_active_rules_nothing_out():
    for case in recorded_cases()[:30]:
        cluster = Cluster.from_objects(case["objects"])
        for candidate in (cluster.candidate(it["pod"]) for it in case["probes"]):
            for each in registry.PLUGINS.filters:
                if not each.is_active(cluster.state, candidate):
                    assert not any(nodes.any() for _, nodes in each.run(cluster.state, candidate))


def rbd(*monitors, **fields):
    return {"rbd": {"image": "x", "monitors": list(monitors), **fields}}


@pytest.mark.parametrize(
    ("held", "wanted", "clashes"),
    [
        ({"gcePersistentDisk": {"pdName": "x"}}, None, True),
        ({"gcePersistentDisk": {"pdName": "x", "readOnly": True}}, None, False),
        ({"awsElasticBlockStore": {"volumeID": "x", "readOnly": True}}, None, True),
        (rbd("m1", "m2"), rbd("m2", pool="rbd"), True),
        (rbd("m1"), rbd("m2"), False),
        (rbd("m1"), rbd("m1", pool="other"), False),
    ],
)
def test_inline_disks_clash_on_one_node(held, wanted, clashes):
    holder = pod("holder", nodeName="a", volumes=[held])
    cluster = Cluster.from_objects([node("a"), node("b"), holder])
    feasible = cluster.evaluate(pod(volumes=[wanted or held])).feasible
    assert feasible == (["b"] if clashes else ["a", "b"])


def test_in_tree_disks_count_towards_their_csi_drivers_limit():
    holder = pod("holder", nodeName="a", volumes=[{"awsElasticBlockStore": {"volumeID": "x"}}])
    in_tree = bound(awsElasticBlockStore={"volumeID": "y"})
    cluster = Cluster.from_objects([node("a"), attach_limit("a", 1), holder, *in_tree])
    assert "max volume count" in cluster.evaluate(pod(volumes=mounting("data"))).message


def test_a_volume_that_is_reserved_for_an_earlier_claim_of_the_name_is_not_used():
    reserved = volume("x", claimRef={"namespace": "default", "name": "data", "uid": "1"})
    for uid, feasible in (("1", ["a"]), ("2", [])):
        objects = [node("a"), storage_class(driver=STATIC), reserved, claim(uid=uid)]
        assert (
            Cluster.from_objects(objects).evaluate(pod(volumes=mounting("data"))).feasible
            == feasible
        )


def test_with_no_storage_objects_at_all_no_claim_counts_as_missing():
    assert Cluster.from_objects([node("a")]).schedule(pod(volumes=mounting("data"))) == "a"


def test_volumes_do_not_keep_pods_from_sharing_what_caches_go_by():
    one, other, plain = (
        Cluster().candidate(pod(volumes=it))
        for it in (mounting("one"), mounting("other"), [{"name": "tmp", "emptyDir": {}}])
    )
    assert one.footprint is other.footprint is plain.footprint
    assert one.constraints is other.constraints is plain.constraints
    assert plain.volumes is None


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (bound(at={f"topology.{EBS}/zone": "a"}), [[f"{ZONE}=a"]]),
        (bound(at={HOSTNAME: "n"}), [[f"{HOSTNAME}=n"]]),
        (bound(at={"example.com/rack": "7"}), []),
        ([claim(), storage_class()], []),
        (
            [claim(), storage_class(zones="a"), volume("x", at={ZONE: "b"})],
            [[f"{ZONE}=a", f"{ZONE}=b"]],
        ),
    ],
)
def test_what_volumes_ask_of_a_new_node_is_in_standard_labels(objects, expected):
    cluster = Cluster.from_objects(objects)
    found = node_requirements(cluster.state, cluster.candidate(pod(volumes=mounting("data"))))
    assert [[str(term) for term in terms] for terms in found] == expected
