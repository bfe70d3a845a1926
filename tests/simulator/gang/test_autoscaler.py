import random

import pytest

from simulator import Cluster, Gang, NodePool, place
from simulator.admission import Live, Waiting, decide
from simulator.admission.policy import OVERDUE_AFTER
from simulator.gang.autoscaler import Autoscaler
from simulator.gang.placement import may_ever_launch, may_launch
from tests.simulator.autoscaling.clusters import EKS, info, status
from tests.simulator.autoscaling.karpenter.clusters import (
    M5,
    daemon_set,
    executor,
    node_class,
    node_pool,
    placed,
    pool_node,
)
from tests.simulator.objects import node, pod, taint

DRIVER = pod("driver", 1, labels={"role": "driver"})


def waiting(number, cpu, count, since=0):
    gang = Gang(DRIVER, executor(cpu), count, count)
    return Waiting(str(number), "default", 0, number, since, gang, (cpu, count))


def causes(objects, queued, live=(), now=0):
    decisions = decide(Cluster.from_objects(objects), queued, live, queues={}, slots=99, now=now)
    return [it.cause for it in decisions]


def test_launched_jobs_have_their_share_of_a_node_pool_s_limits_reserved():
    cluster = [node("drivers", 4, "8Gi"), node_pool(*M5, limits={"cpu": 64})]
    burst = [waiting(n, 15, 2) for n in range(3)]
    assert causes(cluster, burst) == ["scale-up", "scale-up", "reserved"]

    launched = [Live(it.id, it.queue, it.gang, it.shape) for it in burst[:2]]
    assert causes(cluster, burst[2:], launched) == ["reserved"]
    assert causes(cluster, burst[2:], launched[:1]) == ["scale-up"]


SMALL_NODES = [pool_node(name, 8) for name in ("a", "b", "c")]


@pytest.mark.parametrize(("after", "verdict"), [("30s", "wait"), ("Never", "never")])
def test_a_job_waits_for_empty_nodes_that_hold_a_limit_to_be_removed(after, verdict):
    pool = node_pool(*M5, limits={"cpu": 24}, disruption={"consolidateAfter": after})
    assert placed([pool, *SMALL_NODES], executor(15)).verdict == verdict


def test_a_limit_is_not_counted_once_for_idle_nodes_and_again_for_new_ones():
    placement = placed([node_pool(*M5, limits={"cpu": 24}), *SMALL_NODES], executor(7), 4)
    (limit,) = placement.obstacles[0].limits
    assert (placement.verdict, limit.pool, limit.limit) == ("never", "spark", 24_000)


@pytest.mark.parametrize("small", [0, 2])
def test_small_nodes_that_will_go_do_not_hide_what_fits_beside_a_large_one(small):
    nodes = [pool_node(f"small-{n}", 2, "m5.large") for n in range(small)]
    nodes += [pool_node("large", 15.9, "m5.4xlarge"), pod("hog", 15, nodeName="large")]
    cluster = [node_pool(*M5, limits={"cpu": 32}), *nodes]
    assert placed(cluster, executor(4), 6).verdict == "wait"
    refused = placed(cluster, executor(4), 7)
    assert (refused.verdict, refused.obstacles[0].seated) == ("never", 6)


@pytest.mark.parametrize(("busy", "verdict"), [(("small", "large"), "wait"), ((), "never")])
def test_nodes_that_are_empty_now_are_removed_together(busy, verdict):
    nodes = [pool_node("small", 2, "m5.large"), pool_node("large", 15.9, "m5.4xlarge")]
    cluster = [node_pool(*M5, limits={"cpu": 32}), *nodes, *(pod(it, nodeName=it) for it in busy)]
    assert placed(cluster, executor(4), 6).verdict == verdict


def test_small_jobs_cannot_keep_the_nodes_that_hold_a_large_job_s_limit_in_use():
    cluster = [node_pool(*M5, limits={"cpu": 24}), *SMALL_NODES]
    queued = [waiting(0, 15, 1), waiting(1, 1, 1, since=OVERDUE_AFTER)]
    assert causes(cluster, queued) == ["wait", "fits"]
    assert causes(cluster, queued, now=OVERDUE_AFTER) == ["wait", "behind"]


def test_executors_that_a_pool_would_serve_are_not_blamed_with_their_driver():
    placement = placed([node("a", 1), node_pool(*M5)], driver=pod("driver", 99))
    assert (placement.verdict, [it.role for it in placement.obstacles]) == ("never", ["driver"])


def test_pools_that_would_not_do_are_left_out_if_one_would():
    other = node_pool(*M5, name="other", template={"taints": [taint("ml")]})
    placement = placed([node("a", 1), node_pool(*M5), other])
    (obstacle,) = placement.obstacles
    assert placement.verdict == "scale-up"
    assert [(it.nodes, it.pools) for it in obstacle.rejections] == [(("a",), ())]


def test_a_declared_pool_overrides_the_node_pool_of_its_name():
    cluster = Cluster.from_objects([node_pool(*M5), node_pool(*M5, name="other")])
    declared = NodePool.parse({"name": "spark", "maxNodes": 1, "allocatable": {"cpu": 2}})
    kinds = {it.name: it.kind for it in Autoscaler(cluster, [declared]).statuses()}
    assert kinds == {"spark": "nodePools", "other": "Karpenter"}


def test_node_pools_that_can_no_longer_be_read_refuse_nothing():
    objects = [node("a"), node_pool(*M5)]
    assert placed(objects, executor(99)).verdict == "never"
    assert placed([*objects, info(NodePool="denied")], executor(99)).verdict == "unknown"


def _random_cluster(dice):
    ready = {"conditions": [{"type": "Ready", "status": dice.choice(["True", "True", "False"])}]}
    tainted = {"taints": [taint("spark")] * dice.randint(0, 1)}
    scale_up = dice.choice(["NoActivity", "Backoff"])
    parts = [
        [node_pool(*M5, limits={"cpu": dice.choice([8, 32, 200])}, status=ready, template=tainted)],
        [node_class(), daemon_set(tolerations=[{"operator": "Exists"}])],
        [pool_node("old"), pod("tenant", 6, nodeName="old", priority=dice.choice([0, 100]))],
        [EKS.node("batch", cpu=8), pod("hog", 7, nodeName="ip-batch-0")],
        [status({EKS.group("batch"): dice.randint(1, 4)}, scale_up=scale_up)],
        [info("ConfigMap", "NodePool")],
    ]
    return Cluster.from_objects([obj for part in parts if dice.random() < 0.75 for obj in part])


def test_the_queue_s_quick_answers_are_those_of_a_check():
    verdicts = set()
    for seed in range(150):
        dice = random.Random(seed)
        spec = {
            "tolerations": [taint("spark")] * dice.randint(0, 1),
            "priority": dice.choice([0, 9]),
        }
        count = dice.randint(1, 8)
        driver, executors = pod("driver", **spec), executor(dice.choice([1, 3, 7, 15, 40]), **spec)
        cluster, gang = (
            _random_cluster(dice),
            Gang(driver, executors, count, dice.randint(1, count)),
        )

        verdict = place(cluster, gang).verdict
        assert may_launch(cluster, gang) == verdict.launches, seed
        assert verdict.launches or may_ever_launch(cluster, gang) == (verdict == "wait"), seed
        verdicts.add(verdict)
    assert len(verdicts) == 6
