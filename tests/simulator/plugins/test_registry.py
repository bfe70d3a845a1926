"""A plugin that is added to the registry, and nowhere else, is honoured on every path."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest

from simulator import Cluster, Gang, framework, place
from simulator.admission import Ledger, decide, ledger, prepare
from simulator.gang.placement import may_launch
from simulator.model.labels import JOB_LABEL, ROLE_LABEL
from simulator.plugins import registry
from simulator.plugins.base import Dependency, Filter, Plugin, Scorer
from simulator.replay import Phase
from tests.simulator.objects import ZONE, node, pod
from tests.simulator.test_framework import recorded_cases
from tests.simulator.workloads import blueprint, live, nodes, pool, run, submission, waiting


@dataclass(frozen=True)
class Excluded:
    message = "node(s) failed the new filter"


def new_filter(excluded_nodes, depends_on, **fields):
    def run_filter(state, pod):
        yield Excluded(), excluded_nodes(state, pod)

    return Filter(run_filter, depends_on, **fields)


def in_maintenance(state, pod):
    return state.nodes.where(lambda it: "maintenance" in it.labels)


def over_a_quarter_of_cpu(state, pod):
    requested = state.requested("cpu") + pod.footprint.requests["cpu"]
    return requested > state.nodes.allocatable("cpu") / 4


def holding_two_pods(state, pod):
    return state.nodes.where(lambda it: len(state.pods_on(it.name)) >= 2)


def in_a_zone_with_four_pods(state, pod):
    return state.nodes.topology(ZONE).shared(state.requested("pods")) >= 4


def closed_to_the_namespace(state, pod):
    return state.nodes.named([state.namespace_labels(pod.namespace).get("closed")])


# Each leaves room for four one-core pods in `two_nodes()`, which has sixteen cores.
FILTERS = [
    new_filter(in_maintenance, Dependency.NODE),
    new_filter(over_a_quarter_of_cpu, Dependency.REQUESTS),
    new_filter(holding_two_pods, Dependency.PODS_ON_NODE),
    new_filter(in_a_zone_with_four_pods, Dependency.PODS_ON_OTHER_NODES),
    new_filter(closed_to_the_namespace, Dependency.OTHER_OBJECTS),
]


def namespace(**labels):
    return {"kind": "Namespace", "metadata": {"name": "default", "labels": labels}}


def two_nodes():
    return Cluster.from_objects(
        [
            node("small", 4, labels={ZONE: "a"}),
            node("large", 12, labels={ZONE: "a", "maintenance": "true"}),
            namespace(closed="large"),
        ]
    )


def cycle(cluster, jobs, *queued):
    prepare(cluster)
    decisions = decide(cluster.copy(), queued, jobs, queues={}, slots=9, now=0)
    return [it.cause for it in decisions]


def booked_nodes(cluster, jobs):
    prepare(cluster)
    jobs.catch_up(cluster, ())
    pods = jobs.reservations().cluster.state.pods.values()
    return Counter(it.node for it in pods if JOB_LABEL in it.labels)


@pytest.fixture
def register(monkeypatch):
    def add(**extension_points):
        plugins = *registry.PLUGINS.plugins, Plugin("New", **extension_points)
        monkeypatch.setattr(registry, "PLUGINS", registry.Registry(*plugins))

    return add


@pytest.fixture
def kept_bookings(monkeypatch):
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)


def test_every_kind_of_dependency_is_tried():
    assert [it.depends_on for it in FILTERS] == list(Dependency)


class TestAFilterOfEachKind:
    @pytest.fixture(autouse=True, params=FILTERS, ids=lambda it: it.depends_on.name)
    def _registered(self, request, register):
        register(filter=request.param)

    def test_schedule_and_evaluate(self):
        cluster = two_nodes()
        for _ in range(4):
            feasible = cluster.evaluate(pod()).feasible
            assert cluster.schedule(pod()) in feasible
        assert cluster.schedule(pod()) is None
        assert Excluded.message in cluster.evaluate(pod()).message

    @pytest.mark.parametrize(
        ("executors", "needed", "verdict"), [(3, 3, "fits"), (9, 3, "partial"), (4, 4, "never")]
    )
    def test_place(self, executors, needed, verdict):
        cluster, gang = two_nodes(), Gang(pod(), pod(), executors, needed)
        placement = place(cluster, gang)
        causes = [it.causes for each in placement.obstacles for it in each.rejections]
        assert (placement.verdict, placement.placed) == (verdict, 3)
        assert any(Excluded() in it for it in causes) == (verdict != "fits")
        assert may_launch(cluster, gang) == (verdict != "never")

    @pytest.mark.parametrize("few_bookings", [256, 0], ids=["fresh", "kept"])
    def test_decide_over_several_cycles(self, few_bookings, monkeypatch):
        monkeypatch.setattr(ledger, "_FEW_BOOKINGS", few_bookings)
        cluster, jobs, first = two_nodes(), Ledger(), live("job-1", blueprint(2))
        assert cycle(cluster, jobs, waiting(1, blueprint(2)), waiting(2)) == ["fits", "reserved"]

        jobs.add(first)
        for arriving in (first.gang.driver, first.gang.executor, first.gang.executor):
            assert cycle(cluster, jobs, waiting(2)) == ["reserved"]
            assert cluster.schedule(arriving)
        assert cycle(cluster, jobs, waiting(2), waiting(3, blueprint(4))) == ["wait", "never"]

        jobs.remove(first.id)
        for key in list(cluster.state.pods):
            cluster.remove_pod(*key)
        assert cycle(cluster, jobs, *map(waiting, (2, 3, 4))) == ["fits", "fits", "reserved"]

    @pytest.mark.usefixtures("kept_bookings")
    def test_a_kept_booking_gives_way_to_another_tenants_pod(self):
        cluster, jobs = two_nodes(), Ledger([live("a", blueprint(3, needed=1))])
        assert booked_nodes(cluster, jobs).total() == 4
        assert cluster.schedule(pod("tenant"))
        assert booked_nodes(cluster, jobs).total() == 3

    def test_replay(self):
        burst = [submission()] * 4
        assert [job.wait for job in run(two_nodes(), burst).jobs] == [15, 15, 130, 130]
        assert len(run(two_nodes(), burst, policy="naive").ending(Phase.STUCK)) == 4


@pytest.mark.parametrize("added", FILTERS[1:3], ids=lambda it: it.depends_on.name)
def test_a_pool_grows_by_what_a_filter_lets_each_node_hold(added, register):
    register(filter=added)
    placement = place(nodes(), Gang(pod(), pod(), 5, 5), [pool(9, cpu=8)])
    assert (placement.verdict, len(placement.new_nodes)) == ("scale-up", 3)


def test_a_pool_whose_new_nodes_a_filter_rules_out_is_named_with_that_cause(register):
    register(filter=new_filter(over_a_quarter_of_cpu, Dependency.REQUESTS))
    placement = place(nodes(), Gang(pod(), pod(), 1), [pool(9, cpu=2)])
    found = {(it.pools, it.causes) for each in placement.obstacles for it in each.rejections}
    assert (placement.verdict, found) == ("never", {(("pool",), (Excluded(),))})


def test_a_pool_does_not_grow_in_a_zone_that_a_filter_has_closed(register):
    register(filter=new_filter(in_a_zone_with_four_pods, Dependency.PODS_ON_OTHER_NODES))
    placement = place(nodes(), Gang(pod(), pod(), 9, 3), [pool(9, cpu=2, **{ZONE: "a"})])
    assert (placement.placed, len(placement.new_nodes)) == (3, 2)


@pytest.mark.usefixtures("kept_bookings")
def test_a_change_to_another_object_drops_cached_answers_and_bookings(register):
    register(filter=new_filter(closed_to_the_namespace, Dependency.OTHER_OBJECTS))
    cluster, jobs, wide = two_nodes(), Ledger([live("a")]), Gang(pod(), pod(), 8, 8)
    assert (may_launch(cluster, wide), booked_nodes(cluster, jobs)) == (False, {"small": 2})
    cluster.add(namespace(closed="small"))
    assert (may_launch(cluster, wide), booked_nodes(cluster, jobs)) == (True, {"large": 2})


def test_pods_that_differ_only_in_labels_do_not_share_an_answer(register):
    def is_shy(state, pod):
        return "shy" in pod.labels

    def excluded(state, pod):
        return holding_two_pods(state, pod) & is_shy(state, pod)

    register(filter=new_filter(excluded, Dependency.PODS_ON_NODE, is_active=is_shy))
    cluster = two_nodes()
    gangs = [Gang(pod(), pod(labels=labels), 8, 8) for labels in ({}, {"shy": "yes"}, {})]
    assert [may_launch(cluster, it) for it in gangs] == [True, False, True]


@pytest.mark.usefixtures("kept_bookings")
def test_kept_bookings_move_when_a_pod_arrives_that_activates_a_filter(register):
    def is_noisy(pod):
        return "noisy" in pod.labels

    def beside_a_noisy_pod(state, pod):
        return state.nodes.where(lambda it: any(map(is_noisy, state.pods_on(it.name))))

    register(
        filter=new_filter(
            beside_a_noisy_pod,
            Dependency.PODS_ON_NODE,
            is_active=lambda state, pod: any(map(is_noisy, [pod, *state.pods.values()])),
            is_activated_by=is_noisy,
        )
    )
    cluster, jobs = nodes(64, 4), Ledger([live("a")])
    assert booked_nodes(cluster, jobs) == {"n0": 2}
    cluster.bind(pod(labels={"noisy": "yes"}), "n0")
    assert booked_nodes(cluster, jobs) == {"n1": 2}


def test_in_replay_one_jobs_pending_executor_does_not_block_another_jobs(register):
    def beside_an_executor_of_its_job(state, pod):
        return state.nodes.where(
            lambda it: any(other.labels == pod.labels for other in state.pods_on(it.name))
        )

    register(
        filter=new_filter(
            beside_an_executor_of_its_job,
            Dependency.PODS_ON_NODE,
            is_active=lambda state, pod: pod.labels[ROLE_LABEL] == "executor",
        )
    )
    jobs = [submission(blueprint(2, needed=1), at=at) for at in (0, 20)]
    assert [job.wait for job in run(nodes(16), jobs).jobs] == [15, 15]


@pytest.mark.parametrize("is_normalized", [True, False])
@pytest.mark.parametrize("depends_on", Dependency, ids=lambda it: it.name)
def test_a_scorer_of_each_kind_sways_the_choice(depends_on, is_normalized, register):
    def prefer_small(state, pod, feasible):
        return 100.0 * state.nodes.named(["small"])

    assert two_nodes().schedule(pod()) == "large"
    register(scorer=Scorer(prefer_small, depends_on, weight=5, is_normalized=is_normalized))
    cluster = two_nodes()
    scores = cluster.evaluate(pod()).scores
    assert scores["small"] > scores["large"] + 400
    assert place(cluster, Gang(pod(), pod(), 4)).executor_nodes == {"small": 3, "large": 1}
    assert cluster.schedule(pod()) == "small"


def test_the_registered_plugins_keep_to_what_they_declare():
    def excluded(each, cluster, candidate):
        masks = [nodes for _, nodes in each.run(cluster.state, candidate)]
        return np.any([~cluster.state.nodes.all_nodes(), *masks], axis=0).tolist()

    for case in recorded_cases()[:70]:
        cluster = Cluster.from_objects(case["objects"])
        first = cluster.nodes[0].name
        empty = cluster.keeping(lambda _: False)
        first_alone = cluster.keeping(lambda it, first=first: it.node == first)
        for candidate in (cluster.candidate(it["pod"]) for it in case["probes"]):
            for each in registry.PLUGINS.filters:
                found = excluded(each, cluster, candidate)
                if not each.is_active(cluster.state, candidate):
                    assert not any(found)
                    assert not each.is_activated_by(candidate.bound("probe", first))
                if not each.reads_pods:
                    assert found == excluded(each, empty, candidate)
                if each.reads_one_node:
                    assert found[0] == excluded(each, first_alone, candidate)[0]
            feasible = framework.feasible_nodes(cluster.state, candidate)
            for each in registry.PLUGINS.scorers if feasible.any() else ():
                if not each.is_active(cluster.state, candidate):
                    assert np.ptp(each.run(cluster.state, candidate, feasible)) == 0
