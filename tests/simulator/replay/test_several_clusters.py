import pytest

from simulator.admission import QueueRules
from simulator.replay import NamedCluster, NodeLoss, Phase, Settings, Variant, replay_among
from tests.simulator.objects import pod
from tests.simulator.replay.test_engine import outcomes, spot_cluster, spot_job, timeline_of
from tests.simulator.workloads import blueprint, nodes, pool, submission


def run(clusters, jobs, losses=(), pools=None, **settings):
    named = [NamedCluster(name, it, (pools or {}).get(name, ())) for name, it in clusters.items()]
    return replay_among(named, jobs, losses, Settings(**settings))


def only_on(*names, pods=None, **fields):
    return submission(pods, clusters=dict.fromkeys(names, Variant(pods or blueprint())), **fields)


def routes(result):
    return [[it.cluster for it in job.dispatches] for job in result.jobs]


def test_a_job_goes_to_the_most_room_and_then_to_whichever_frees_first():
    jobs = [submission(duration=it) for it in (500, 500, 100, 100)]
    result = run({"east": nodes(2), "west": nodes(5)}, jobs)
    assert routes(result) == [["west"], ["west"], ["east"], ["east"]]
    assert [job.wait for job in result.jobs] == [15, 15, 15, 130]
    assert result.jobs[0].dispatches[0].ground == "the cluster west, which has the most room"
    assert result.utilisation("cpu", "east") == pytest.approx(2 * (115 + 100) / (2 * 515))


def test_each_cluster_has_its_own_pools_and_its_own_variant_of_a_job():
    variants = {"east": Variant(blueprint(1, 64)), "west": Variant(blueprint(1, 4), timeout=90)}
    jobs, pools = [submission(clusters=variants)], {"west": [pool(1)]}
    result = run({"east": nodes(8), "west": nodes(1)}, jobs, pools=pools)
    assert (routes(result), outcomes(result)) == ([["west"]], [("failed", "timeout")])
    assert list(result.usage_by_pool) == ["west/pool"]


def test_a_queues_limit_counts_its_jobs_on_all_clusters():
    jobs, queues = [only_on("east"), only_on("west")], {"default": QueueRules(limits={"cpu": "2"})}
    result = run({"east": nodes(8), "west": nodes(8)}, jobs, queues=queues)
    assert [job.wait for job in result.jobs] == [15, 130]


def test_a_long_line_for_one_cluster_hides_no_job_of_another():
    result = run({"east": nodes(2), "west": nodes(2)}, [only_on("east")] * 20 + [only_on("west")])
    assert result.jobs[-1].wait == 15


def test_a_job_is_refused_only_if_every_cluster_refuses_it():
    jobs = [submission(blueprint(4)), only_on("east", pods=blueprint(4)), submission(blueprint(9))]
    result = run({"east": nodes(2), "west": nodes(8)}, jobs)
    assert outcomes(result) == [("finished", ""), ("refused", "never"), ("refused", "never")]
    never = "The job has no place even on an idle cluster."
    assert result.jobs[2].outcome.detail == f"east: {never} west: {never}"


def test_a_loss_takes_only_its_own_clusters_node_and_the_retry_goes_elsewhere():
    jobs, losses = [submission(), only_on("west")], [NodeLoss(50, "n0", "east")]
    result = run({"east": nodes(8), "west": nodes(4)}, jobs, losses)
    assert routes(result) == [["east", "west"], ["west"]]
    assert [(it.cluster, it.removed) for it in result.nodes] == [("east", 50), ("west", None)]


FULL = [pod("tenant", 4, nodeName="spot-0")]
SPOT_CASES = {
    "has room": (spot_cluster(1), [], ["east", "west"], None),
    "has no spot nodes": (spot_cluster(0), [], ["east", "east"], 402),
    "is full": (spot_cluster(1, FULL), [], ["east", "east"], 702),
    "loses its own": (
        spot_cluster(1),
        [NodeLoss(500, "spot-0", "west")],
        ["east", "west", "east"],
        800,
    ),
}


@pytest.mark.parametrize(("west", "losses", "route", "at"), SPOT_CASES.values(), ids=SPOT_CASES)
def test_another_clusters_spot_nodes_are_tried_before_on_demand(west, losses, route, at):
    losses = [NodeLoss(100, "spot-0", "east"), *losses]
    result = run({"east": spot_cluster(1), "west": west}, [spot_job()], losses)
    changes = timeline_of(result.jobs[0])
    assert (400, "queued", "spot_elsewhere") in changes
    assert [when for when, _, cause in changes if cause == "spot_fallback"] == [at] * bool(at)
    assert (routes(result), changes[-1][1]) == ([route], Phase.FINISHED)


def test_spot_nodes_on_which_a_job_would_pass_its_queues_limit_are_not_tried():
    small, large = (Variant(it.blueprint, it.on_demand) for it in (spot_job(1), spot_job(3)))
    clusters = {"east": spot_cluster(1), "west": spot_cluster(1)}
    jobs, losses = (
        [spot_job(clusters={"east": small, "west": large})],
        [NodeLoss(9, "spot-0", "east")],
    )
    result = run(clusters, jobs, losses, queues={"default": QueueRules(limits={"cpu": "2"})})
    assert (routes(result), outcomes(result)) == ([["east", "east"]], [("finished", "")])


def test_plain_submission_takes_the_clusters_in_turn_whatever_their_room():
    jobs = [submission(), only_on("west"), submission(), submission()]
    result = run({"east": nodes(), "west": nodes(8)}, jobs, policy="naive")
    assert routes(result) == [["east"], ["west"], ["west"], ["east"]]
    assert len(result.ending(Phase.STUCK)) == 2


@pytest.mark.parametrize(
    ("jobs", "losses"), [([only_on("north")], []), ([], [NodeLoss(0, "n0")])], ids=["job", "loss"]
)
def test_a_cluster_that_is_not_there_is_an_error(jobs, losses):
    with pytest.raises(ValueError, match="names the cluster"):
        run({"east": nodes(2)}, jobs, losses)
