"""A cluster's cached answers never differ from those of a cluster that is built afresh."""

import random
from itertools import islice

from simulator import Cluster, Gang, framework, ranking
from simulator.gang.placement import may_ever_launch, may_launch
from simulator.plugins import node_resources_fit
from tests.simulator.objects import limit_range, node, pod, quota
from tests.simulator.test_framework import recorded_cases


def rebuilt(cluster):
    return cluster.keeping(lambda _: True)


def best_by_the_full_table(cluster, probe):
    result = rebuilt(cluster).evaluate(probe)
    in_order = [it.name for it in cluster.nodes if it.name in result.feasible]
    return max(in_order, key=lambda name: result.scores.get(name, 0), default=None)


def change_at_random(cluster, dice, case, probe):
    """Make one random change to the cluster."""
    some_node = dice.choice([it for it in case["objects"] if it["kind"] == "Node"])
    namespace = {"namespace": probe["metadata"].get("namespace", "default"), "name": "policy"}
    policy = dice.choice(
        [
            quota({"pods": "20"}, used={"pods": str(dice.choice([0, 18, 20]))}),
            limit_range(defaultRequest={"cpu": "300m"}, min={"memory": "200Mi"}),
        ]
    ) | {"metadata": namespace}
    match dice.randrange(16):
        case 0:
            cluster.remove(some_node)
        case 1:
            cluster.add(some_node)
        case 2:
            cluster.add(policy)
        case 3:
            cluster.remove(policy)
        case 4 | 5 | 6 if cluster.state.pods:
            cluster.remove_pod(*dice.choice(list(cluster.state.pods)))
        case _:
            cluster.schedule(probe)


def test_answers_follow_every_change_to_a_cluster_and_to_its_copies():
    dice = random.Random(0)
    for case in recorded_cases()[:48]:
        clusters = [Cluster.from_objects(case["objects"])]
        probes = [it["pod"] for it in case["probes"][:3]]
        for _ in range(40):
            cluster, probe = dice.choice(clusters), dice.choice(probes)
            if dice.random() < 0.05:
                clusters.append(cluster.copy())
            change_at_random(cluster, dice, case, probe)

            chosen = framework.best_node(cluster.state, cluster.candidate(probe))
            assert chosen == best_by_the_full_table(cluster, probe)
            gang, fresh = Gang(probes[0], probe, 2, 2), rebuilt(cluster)
            assert may_launch(cluster, gang) == may_launch(fresh, gang)
            assert may_ever_launch(cluster, gang) == may_ever_launch(fresh, gang)


def test_one_node_scores_as_it_does_among_all():
    """With sizes that round awkwardly, and nodes and pods that lack cpu or memory."""
    dice = random.Random(0)
    sizes = [("7910m", "29123456Ki"), (3, "7Gi"), (0, "8Gi"), (5, "0"), (64, "250Gi")]
    cluster = Cluster.from_objects([node(f"n{n}", *size) for n, size in enumerate(sizes)])
    probes = [pod(cpu=c, memory=m) for c in (0, "70m", "333m") for m in ("0", "97Mi", "1e9")]
    bare = pod()
    del bare["spec"]["containers"][0]["resources"]
    for _ in range(700):  # Past the length at which `changed_rows` starts again.
        probe = dice.choice([*probes, bare])
        if len(cluster.state.pods) > 60:
            cluster.remove_pod(*dice.choice(list(cluster.state.pods)))
        cluster.bind(probe, f"n{dice.randrange(len(sizes))}")
        candidate = cluster.candidate(probe)
        kept, fresh = (
            ranking.resource_scores(it.state, candidate) for it in (cluster, rebuilt(cluster))
        )
        fits = ~node_resources_fit.insufficient_nodes(cluster.state, candidate)
        assert kept[fits].tolist() == fresh[fits].tolist()


def test_a_run_of_pods_lands_as_they_would_one_by_one():
    for case in recorded_cases()[:40]:
        for probe in (it["pod"] for it in case["probes"][:4]):
            cluster = Cluster.from_objects(case["objects"])
            for name in islice(framework.best_nodes(cluster.state, cluster.candidate(probe)), 6):
                assert name == best_by_the_full_table(cluster, probe)
                cluster.bind(probe, name)


def test_answers_follow_the_use_of_a_quota():
    cluster, gang = Cluster.from_objects([node("a")]), Gang(pod(), pod(), 1)
    for used, launches in (("0", True), ("1", False), ("0", True)):
        cluster.add(quota({"pods": "2"}, used={"pods": used}))
        assert may_launch(cluster, gang) == launches
