from collections import Counter
from dataclasses import replace

import pytest

from simulator import Verdict
from simulator.admission import Ledger, QueueRules, decide, exceeds_limits, prepare
from simulator.admission.driver_preference import with_preferred_node
from simulator.admission.policy import OVERDUE_AFTER
from tests.simulator.objects import away_from, near, node, pod, quota
from tests.simulator.workloads import blueprint, live, nodes, pool, waiting

GPU = "nvidia.com/gpu"
FILLS_FOUR = blueprint(3)
SIX_CORES = {"default": QueueRules(limits={"cpu": "6"})}


def causes(cluster, queued, running=(), *, queues=None, slots=100, now=0, **options):
    decisions = decide(
        cluster, queued, running, queues=queues or {}, slots=slots, now=now, **options
    )
    return [it.cause if it.action != "refuse" else f"refuse {it.cause}" for it in decisions]


def launches(cluster, queued, running=(), *, queues=None, slots=100):
    decisions = decide(cluster, queued, running, queues=queues or {}, slots=slots, now=0)
    return [it.id for it in decisions if it.action == "launch"]


def bind(cluster, job, driver, *executors):
    cluster.bind(job.gang.driver, driver)
    for name in executors:
        cluster.bind(job.gang.executor, name)
    return job


class TestReservations:
    def test_a_burst_launches_only_the_jobs_whose_executors_have_room(self):
        burst = [waiting(n, FILLS_FOUR) for n in range(4)]
        assert causes(nodes(4, 4), burst) == ["fits", "fits", "reserved", "reserved"]

    def test_deciding_changes_nothing(self):
        cluster, queued = nodes(4), [waiting(n, FILLS_FOUR) for n in range(3)]
        first = causes(cluster, queued, [live("a")], pools=[pool(2)])
        assert (len(cluster.nodes), cluster.state.pods) == (1, {})
        assert causes(cluster, queued, [live("a")], pools=[pool(2)]) == first

    def test_all_unbound_executors_are_reserved_and_not_just_the_minimum(self):
        cluster = nodes(5)
        earlier = bind(cluster, live("a", blueprint(3, needed=1)), "n0", "n0")
        assert causes(cluster, [waiting(1)], [earlier]) == ["reserved"]

    def test_bound_pods_are_not_reserved_again(self):
        cluster = nodes(6)
        earlier = bind(cluster, live("a", FILLS_FOUR), "n0", "n0", "n0", "n0")
        assert causes(cluster, [waiting(1), waiting(2)], [earlier]) == ["fits", "reserved"]

    def test_a_prepared_cluster_and_its_copies_follow_their_own_pods(self):
        cluster = nodes(4)
        prepare(cluster)
        earlier = bind(cluster, live("a", blueprint(2)), "n0", "n0", "n0")
        clone = cluster.copy()
        clone.remove_pod(*list(clone.state.pods)[-1])
        assert causes(cluster, [waiting(1)], [earlier]) == ["wait"]
        assert causes(clone, [waiting(1)], [earlier]) == ["reserved"]

    def test_a_terminating_executor_has_room_kept_for_its_replacement(self):
        cluster = nodes(4)
        earlier = bind(cluster, live("a"), "n0")
        leaving = {"name": "x", "deletionTimestamp": "2026-01-01T00:00:00Z"}
        labels = earlier.gang.executor["metadata"]["labels"]
        cluster.add(pod(labels=labels, metadata=leaving, nodeName="n0"))
        assert causes(cluster, [waiting(1)], [earlier]) == ["reserved"]

    def test_room_is_counted_node_by_node(self):
        assert causes(nodes(3, 3, 3), [waiting(n, blueprint(2, 2)) for n in range(2)]) == [
            "fits",
            "reserved",
        ]

    def test_a_driver_that_would_land_in_an_executors_only_room_waits_for_it_to_bind(self):
        cluster, wide = nodes(4, 3), blueprint(1, 4)
        earlier = bind(cluster, live("a", wide), "n1")
        assert causes(cluster, [waiting(1)], [earlier]) == ["reserved"]
        cluster.bind(earlier.gang.executor, "n0")
        assert causes(cluster, [waiting(1)], [earlier]) == ["fits"]

    def test_a_driver_that_would_take_its_own_executors_room_prefers_another_node(self):
        queued = [waiting(1, blueprint(1, 4)), waiting(2)]
        picky, _ = decide(nodes(4, 3), queued, [], queues={}, slots=2, now=0)
        assert (picky.action, picky.driver_node) == ("launch", "n1")
        (easy,) = decide(nodes(4, 3), [waiting(2)], [], queues={}, slots=1, now=0)
        assert (easy.action, easy.driver_node) == ("launch", None)

    def test_if_its_own_preference_outweighs_that_it_launches_with_a_warning(self):
        job = waiting(1, blueprint(1, 4))
        job = replace(job, gang=with_preferred_node(job.gang, "n0"))
        (decision,) = decide(nodes(4, 3), [job], [], queues={}, slots=1, now=0)
        assert decision.action == "launch"
        assert "may put the driver" in decision.detail

    @pytest.mark.parametrize(("pods", "cause"), [("3", "reserved"), ("4", "fits")])
    def test_a_pending_pod_is_charged_to_a_quota_once(self, pods, cause):
        cluster = nodes(16, others=[quota({"pods": pods})])
        earlier = live("a")
        cluster.add(earlier.gang.driver)
        assert causes(cluster, [waiting(1)], [earlier]) == [cause]

    def test_scale_up_reserves_its_share_of_the_pool(self):
        burst = [waiting(n, FILLS_FOUR) for n in range(3)]
        assert causes(nodes(), burst, pools=[pool(2)]) == ["scale-up", "scale-up", "reserved"]
        earlier = [live("a", FILLS_FOUR)]
        assert causes(nodes(), burst[:2], earlier, pools=[pool(2)]) == ["scale-up", "reserved"]

    def test_never_is_judged_without_reservations(self):
        queued = [waiting(1, FILLS_FOUR), waiting(2, blueprint(1, 5))]
        decisions = decide(nodes(4), queued, [live("a")], queues={}, slots=9, now=0)
        assert [it.action for it in decisions] == ["hold", "refuse"]
        assert decisions[1].placement.verdict is Verdict.NEVER

    def test_a_burst_of_unknowns_cannot_fill_the_nodes_with_drivers(self):
        autoscaled = node("a", 4, labels={"karpenter.sh/nodepool": "x"})
        burst = [waiting(n, blueprint(1, 8)) for n in range(4)]
        assert causes(nodes(others=[autoscaled]), burst) == ["unknown", *["reserved"] * 3]

    def test_unknowns_launch_together_if_they_would_fit_once_running_jobs_end(self):
        cluster = nodes(others=[node("a", 8, labels={"karpenter.sh/nodepool": "x"})])
        running = bind(cluster, live("r", blueprint(1, 7)), "a", "a")
        burst = [waiting(n, FILLS_FOUR) for n in range(3)]
        assert causes(cluster, burst, [running]) == ["unknown", "unknown", "reserved"]


def test_a_cycle_in_which_all_fit_applies_limits_and_leaves_changes_for_the_next():
    cluster, jobs = nodes(4), Ledger()
    prepare(cluster)
    assert causes(cluster, [waiting(1, FILLS_FOUR)], jobs) == ["fits"]
    jobs.add(live("a", FILLS_FOUR))
    queued = [waiting(2), waiting(3)]
    assert causes(cluster, queued, jobs, queues=SIX_CORES, all_fit=True) == ["fits", "queue_limit"]
    assert causes(cluster, queued, jobs, queues=SIX_CORES) == ["reserved"] * 2


class TestOrder:
    def test_priority_comes_before_submission(self):
        queued = [waiting(2), waiting(3, priority=5), waiting(1)]
        assert launches(None, queued) == ["job-3", "job-1", "job-2"]

    def test_jobs_beyond_the_slots_get_no_decision(self):
        assert causes(nodes(64), [waiting(n) for n in range(5)], slots=2) == ["fits", "fits"]
        assert causes(nodes(64), [waiting(1)], slots=0) == []

    @pytest.mark.parametrize("cluster", [None, nodes(64)])
    def test_queues_share_by_weight(self, cluster):
        queued = [waiting(n, queue="a" if n < 20 else "b") for n in range(40)]
        chosen = launches(cluster, queued, queues={"b": QueueRules(weight=3)}, slots=12)
        assert Counter(it.queue for it in queued if it.id in chosen) == {"a": 3, "b": 9}

    def test_a_share_is_that_of_the_dominant_resource(self):
        running = [
            live("m", blueprint(memory="200Gi"), queue="memory"),
            live("c", blueprint(8), queue="cpu"),
        ]
        queued = [waiting(1, queue="memory"), waiting(2, queue="cpu")]
        assert launches(nodes(64), queued, running, slots=1) == ["job-2"]


class TestLimits:
    @pytest.mark.parametrize("cluster", [None, nodes(64)])
    def test_every_wanted_executor_counts(self, cluster):
        queued = [waiting(1, blueprint(3, needed=1)), waiting(2), waiting(3, blueprint(6))]
        found = causes(cluster, queued, [live("a", blueprint(2))], queues=SIX_CORES)
        assert found[::2] == ["queue_limit", "refuse queue_limit"]
        assert found[1] in ("fits", "unknown")

    def test_a_hold_gives_the_figures_of_each_limit_that_is_in_the_way(self):
        queues = {"default": QueueRules(limits={"cpu": "6", "memory": "1Ti", "pods": "5"})}
        queued, running = [waiting(1, blueprint(2))], [live("a", blueprint(3))]
        (held,) = decide(None, queued, running, queues=queues, slots=1, now=0)
        assert held.detail.endswith(
            "It asks for 3 cpu, and the queue uses 4 of its limit of 6; "
            "3 pods, and the queue uses 4 of its limit of 5."
        )

    def test_a_job_may_reach_the_limit_exactly(self):
        assert exceeds_limits(blueprint(5).gang, SIX_CORES["default"]) is None
        assert "7 cpu" in exceeds_limits(blueprint(6).gang, SIX_CORES["default"])

    @pytest.mark.parametrize("limits", [{"pods": "2"}, {GPU: "1"}, {"requests.memory": "2Gi"}])
    def test_any_resource_can_be_limited(self, limits):
        assert exceeds_limits(blueprint(2, limits={GPU: "1"}).gang, QueueRules(limits=limits))

    @pytest.mark.parametrize(("endless", "cause"), [(False, "behind"), (True, "fits")])
    def test_small_jobs_cannot_keep_a_large_one_over_the_limit(self, endless, cause):
        queued, running = [waiting(1, blueprint(5)), waiting(2)], [live("a", endless=endless)]
        found = causes(nodes(64), queued, running, queues=SIX_CORES, now=OVERDUE_AFTER)
        assert found == ["queue_limit", cause]


class TestStarvation:
    QUEUED = (waiting(1, blueprint(7)), waiting(2))

    @pytest.mark.parametrize(
        ("now", "cause"), [(OVERDUE_AFTER - 1, "fits"), (OVERDUE_AFTER, "behind")]
    )
    def test_small_jobs_pass_a_large_one_for_a_time(self, now, cause):
        cluster = nodes(8)
        running = bind(cluster, live("a"), "n0", "n0")
        assert causes(cluster, self.QUEUED, [running], now=now) == ["wait", cause]

    def test_nobody_waits_for_room_that_berths_jobs_will_not_free(self):
        tenant = nodes(8, others=[pod("tenant", nodeName="n0")])
        assert causes(tenant, self.QUEUED, now=OVERDUE_AFTER) == ["wait", "fits"]
        cluster = nodes(8)
        streaming = bind(cluster, live("a", endless=True), "n0", "n0")
        assert causes(cluster, self.QUEUED, [streaming], now=OVERDUE_AFTER) == ["wait", "fits"]

    def test_a_job_that_waits_for_gpus_holds_back_only_jobs_that_want_them(self):
        cluster = nodes(others=[node("g", 32, room={GPU: "2"})])
        one, two = (blueprint(count, limits={GPU: "1"}) for count in (1, 2))
        running = bind(cluster, live("a", one), "g", "g")
        queued = [waiting(1, two), waiting(2, one), waiting(3)]
        assert causes(cluster, queued, [running], now=OVERDUE_AFTER) == ["wait", "behind", "fits"]

    def test_a_job_that_anti_affinity_keeps_off_every_node_holds_back_only_its_like(self):
        cluster = nodes(others=[node(it, 32, labels={"team": it}) for it in "ab"])
        rules = {"affinity": away_from({"app": "x"}), "nodeSelector": {"team": "a"}}
        apart, selected = (blueprint(labels={"app": "x"}, **it) for it in (rules, {}))
        running = bind(cluster, live("r", apart), "a", "a")
        queued = [waiting(1, apart), waiting(2), waiting(3, selected)]
        assert causes(cluster, queued, [running], now=OVERDUE_AFTER) == ["wait", "fits", "behind"]

    def test_a_job_whose_executors_seek_its_driver_still_has_room_kept(self):
        cluster, large = nodes(8), blueprint(7, affinity=near({"app": "x"}))
        large = replace(large, gang=large.gang.labelled({"app": "x"}, {}))
        running, queued = bind(cluster, live("a"), "n0", "n0"), [waiting(1, large), waiting(2)]
        assert causes(cluster, queued, [running], now=OVERDUE_AFTER) == ["wait", "behind"]

    def test_jobs_on_other_nodes_are_not_held(self):
        cluster = nodes(others=[node(it, 4, labels={"team": it}) for it in "ab"])
        small_a, large_a, small_b = (
            blueprint(count, nodeSelector={"team": it}, driver_spec={"nodeSelector": {"team": it}})
            for count, it in ((1, "a"), (3, "a"), (1, "b"))
        )
        running = bind(cluster, live("r", small_a), "a", "a")
        queued = [waiting(1, large_a), waiting(2, small_a), waiting(3, small_b)]
        assert causes(cluster, queued, [running], now=OVERDUE_AFTER) == ["wait", "behind", "fits"]
