import pytest

from simulator import Cluster, Gang, place
from simulator.apiserver.priorities import UnknownPriorityClass
from tests.simulator.objects import node, pod, priority_class

CLASSES = [priority_class("high", 9), priority_class("system-node-critical", 2000001000)]


def info(**fields):
    return {"kind": "SnapshotInfo", "metadata": {"name": "berth"}, **fields}


def test_a_class_that_the_cluster_lacks_is_refused():
    cluster, misspelt = Cluster.from_objects([node("a"), *CLASSES]), pod(priorityClassName="hihg")
    assert cluster.refusals(misspelt) == (UnknownPriorityClass("hihg", ("high",)),)
    assert place(cluster, Gang(pod(), misspelt, 1)).verdict == "never"
    assert place(cluster, Gang(misspelt, pod(), 1)).verdict == "never"


def test_a_cluster_whose_classes_were_listed_may_have_none():
    cluster = Cluster.from_objects([info(listed=["PriorityClass"])])
    assert cluster.refusals(pod(priorityClassName="high")) == (UnknownPriorityClass("high", ()),)


@pytest.mark.parametrize(
    ("objects", "name"),
    [
        (CLASSES, "high"),
        (CLASSES, "system-cluster-critical"),
        (CLASSES, None),
        ([], "high"),
        ([*CLASSES, info(unseen={"PriorityClass": "stale"})], "new"),
    ],
)
def test_a_class_that_may_exist_is_not_refused(objects, name):
    assert Cluster.from_objects(objects).refusals(pod(priorityClassName=name)) == ()
