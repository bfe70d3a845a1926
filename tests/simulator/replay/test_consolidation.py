import pytest

from simulator import Cluster
from simulator.replay import NodeUsage, Phase
from tests.simulator.objects import node, pod
from tests.simulator.replay.pools import node_pool, small_node, with_karpenter
from tests.simulator.workloads import blueprint, run, submission


def lifetimes(result):
    return [(it.node.name, it.added, it.removed) for it in result.nodes]


@pytest.mark.parametrize(("after", "removed"), [("0s", 175), ("2m", 295), ("Never", None)])
def test_a_node_goes_once_it_has_been_empty_for_long_enough(after, removed):
    result = run(with_karpenter(node_pool(after)), [submission()])
    assert lifetimes(result) == [("spark-new-1", 60, removed)]
    assert result.usage.node_hours == pytest.approx(((removed or 175) - 60) / 3600)


def test_a_pod_that_comes_in_time_keeps_the_node():
    result = run(with_karpenter(node_pool("2m")), [submission(), submission(at=290)])
    assert lifetimes(result) == [("spark-new-1", 60, 290 + 115 + 120)]


def test_a_node_with_a_tenants_pod_stays():
    cluster = with_karpenter(node_pool(), *small_node(), pod("tenant", nodeName="old"))
    assert lifetimes(run(cluster, [submission()])) == [("old", 0, None)]


def test_a_node_of_the_snapshot_gives_its_share_of_the_limit_back():
    cluster = with_karpenter(node_pool("1m", used={"cpu": "4"}, cpu=16), *small_node())
    result = run(cluster, [submission(blueprint(driver=8))])
    assert lifetimes(result) == [("old", 0, 60), ("spark-new-1", 120, 295)]
    assert result.jobs[0].outcome.phase is Phase.FINISHED


@pytest.mark.parametrize("policy", ["gang", "naive"])
def test_a_node_that_the_replay_added_does_too(policy):
    jobs = [submission(), submission(blueprint(driver=8), at=100)]
    result = run(with_karpenter(node_pool(cpu=16)), jobs, policy=policy)
    assert lifetimes(result) == [("spark-new-1", 60, 175), ("spark-new-1", 235, 350)]


def test_a_pool_whose_types_are_known_only_from_its_nodes_still_runs_a_later_job():
    cluster = Cluster.from_objects([node_pool(), *small_node()])
    assert run(cluster, [submission(at=600)]).jobs[0].outcome.phase is Phase.FINISHED


def test_cost_is_of_the_nodes_that_have_a_price():
    cluster = with_karpenter(node_pool(), *small_node(), node("system", 0))
    result = run(cluster, [submission(blueprint(1, 8), duration=3600)], driver_delay=0)
    old, large = 3670 / 3600, 1
    priced = NodeUsage(old + large, old * 1 + large * 3, old + large)
    assert result.usage_by_pool == {"spark": pytest.approx(priced)}
    assert result.usage == pytest.approx(priced._replace(node_hours=2 * old + large))
