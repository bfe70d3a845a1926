import pytest

from simulator import Cluster, Gang, Verdict, place
from simulator.gang.placement import may_launch
from tests.simulator.autoscaling.karpenter.clusters import AZURE, executor, node_pool, placed
from tests.simulator.objects import ZONE, near, node, pod, taint
from tests.simulator.workloads import pool


def limited(cpu, name="spark", used=0, **template):
    status, template = {"resources": {"cpu": used}}, {"nodeClassRef": AZURE, **template}
    return node_pool(name=name, limits={"cpu": cpu}, status=status, template=template)


@pytest.mark.parametrize(
    ("objects", "verdict"),
    [
        ([limited(42)], Verdict.UNKNOWN),
        ([limited(41)], Verdict.NEVER),
        ([limited(41), node("for-the-driver", 1)], Verdict.UNKNOWN),
        ([limited(64, used=32)], Verdict.WAIT),
        ([limited(22), limited(22, "other")], Verdict.UNKNOWN),
        ([limited(22), limited(18, "other")], Verdict.NEVER),
        ([limited(22), limited(99, "other", taints=[taint("other")])], Verdict.NEVER),
        ([limited(22), node_pool(name="open", template={"nodeClassRef": AZURE})], Verdict.UNKNOWN),
        ([limited(22), node("static", 20)], Verdict.UNKNOWN),
        ([limited(22), node("static", 20), pod("busy", 8, nodeName="static")], Verdict.WAIT),
    ],
)
def test_with_no_table_the_pods_together_must_fit_the_limits_and_the_nodes(objects, verdict):
    cluster, gang = Cluster.from_objects(objects), Gang(pod("driver", 1), executor(4), 10, 10)
    assert place(cluster, gang).verdict is verdict
    assert may_launch(cluster, gang) == verdict.launches


@pytest.mark.parametrize(("nodes", "verdict"), [(5, Verdict.UNKNOWN), (4, Verdict.NEVER)])
def test_a_declared_pool_adds_what_its_maximum_holds(nodes, verdict):
    gang = Gang(pod("driver", 1), executor(4), 10, 10)
    assert place(Cluster.from_objects([limited(22)]), gang, [pool(nodes)]).verdict is verdict


def test_room_that_preemption_would_make_counts():
    objects = [limited(22), node("static", 20), pod("busy", 20, nodeName="static")]
    assert placed(objects, executor(4, priority=10), 10).verdict is Verdict.UNKNOWN


def test_a_pool_counts_though_executors_wait_for_their_driver():
    follower = executor(4, affinity=near({"role": "driver"}, ZONE))
    known = node_pool(name="known", limits={"cpu": 30})
    assert placed([limited(22), known], follower, 10).verdict is Verdict.UNKNOWN


@pytest.mark.parametrize("pool", [limited(30), limited(64, used=34)], ids=["never", "wait"])
def test_the_obstacle_is_the_limit(pool):
    (obstacle,) = (it for it in placed([pool], executor(4), 10).obstacles if it.limits)
    assert (obstacle.role, obstacle.seated) == ("executor", 7)
    assert [(it.resource, it.limit - it.used) for it in obstacle.limits] == [("cpu", 1000)]
