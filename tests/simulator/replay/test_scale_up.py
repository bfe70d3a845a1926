from simulator import Cluster
from simulator.replay import NodeLoss, Phase
from tests.simulator.autoscaling.clusters import EKS, status
from tests.simulator.objects import daemon, quota
from tests.simulator.replay.pools import node_pool, with_karpenter
from tests.simulator.replay.test_engine import outcomes
from tests.simulator.workloads import blueprint, nodes, pool, run, submission


def added(result):
    return [(it.node.name, it.node.allocatable["cpu"] // 1000, it.added) for it in result.nodes]


def test_karpenter_sizes_a_node_for_the_pods_that_are_pending_together():
    result = run(with_karpenter(node_pool()), [submission(blueprint(5, 3))])
    assert added(result) == [("spark-new-1", 4, 60), ("spark-new-2", 16, 135)]
    assert [it.levels[0].cpu for it in result.nodes] == [2000, 16_000]  # With the DaemonSet's pod.
    assert result.makespan == 235


def test_no_node_is_sized_for_pods_that_a_quota_refuses():
    cluster = with_karpenter(node_pool(), quota({"requests.cpu": "7"}))
    result = run(cluster, [submission(blueprint(5, 3, needed=1))])
    assert [cpu for _, cpu, _ in added(result)] == [4, 4]


def test_a_node_pool_never_passes_its_limit():
    result = run(with_karpenter(node_pool("Never", cpu=8)), [submission(blueprint(1, 3))] * 3)
    assert [cpu for _, cpu, _ in added(result)] == [4, 4]
    assert len(result.ending(Phase.FINISHED)) == 3


def test_a_node_group_grows_to_its_maximum_with_its_daemons():
    first = EKS.node("batch")
    objects = [first, daemon("agent", 1, first["metadata"]["name"])]
    cluster = Cluster.from_objects([*objects, status({EKS.group("batch"): 3})])
    result = run(cluster, [submission(blueprint(5, 3, needed=2))])
    assert [(it.pool, it.levels[-1].cpu, it.removed) for it in result.nodes] == [
        ("batch", 1000, None)
    ] * 3
    assert outcomes(result) == [("finished", "")]


def test_a_lost_node_of_karpenters_is_replaced_within_the_limit():
    cluster, losses = with_karpenter(node_pool(cpu=8)), [NodeLoss(200, "spark-new-2")]
    result = run(cluster, [submission(blueprint(1, 3))], losses)
    assert added(result)[1:] == [("spark-new-2", 4, 135), ("spark-new-2", 4, 260)]
    assert [it.is_consolidated for it in result.nodes] == [True, False, True]


def test_a_node_that_is_on_its_way_is_not_cut_off_by_the_start_timeout():
    arguments = nodes(), [submission(blueprint(1, 4))]
    (job,) = run(*arguments, pools=[pool(2)], start_timeout=30, node_delay=900).jobs
    assert (job.attempts, job.outcome.phase) == (1, Phase.FINISHED)
    (job,) = run(*arguments, pools=[pool(2)], start_timeout=30, node_delay=9000).jobs
    assert job.outcome[:3] == (30 + 20 * 60, Phase.FAILED, "start_timeout")
