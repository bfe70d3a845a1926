"""Which remedy wins, where several would do."""

from dataclasses import dataclass, replace

import pytest

from orchestrator.check.placed_job import PlacedJob
from orchestrator.check.remedies.search import find_remedy
from simulator import Cluster
from simulator.model.affinity import REQUIRED
from tests.orchestrator.check.jobs import follow, in_pod, manifest, promised_verdict, read
from tests.orchestrator.check.remedies.following import GROUP, remedy_for
from tests.simulator.objects import ZONE, node, pod, priority_class, requiring, taint

ON_BATCH = in_pod(nodeSelector={"pool": "batch"})
WEB = node("web", 32, "128Gi", labels={"pool": "web"})
BUSY = pod("hog", 8, nodeName="batch")
GPUS = {"nvidia.com/gpu": "1"}


def batch(labels=None, **spec):
    return node("batch", 8, "32Gi", labels={"pool": "batch", **(labels or {})}, **spec)


def tolerated(remedy, job):
    """List the scopes of the job that have tolerations once the remedy is followed."""
    new, _ = follow(remedy, job)
    scopes = {"both": new} | {role: new.get(role, {}) for role in ("driver", "executor")}
    return [name for name, it in scopes.items() if "tolerations" in str(it.get("podTemplate"))]


def test_a_toleration_that_both_roles_need_is_written_once():
    remedy = remedy_for(ON_BATCH, [WEB, batch(taints=[taint("etl")])])
    assert (promised_verdict(remedy), tolerated(remedy, ON_BATCH)) == ("fits", ["both"])


def test_only_the_role_that_needs_a_toleration_gets_it():
    job = {"executor": ON_BATCH}
    assert tolerated(remedy_for(job, [WEB, batch(taints=[taint("etl")])]), job) == ["executor"]


def test_a_toleration_for_the_driver_can_make_room_for_executors():
    job = {"executor": {"instances": 1, "cores": 8}}
    remedy = remedy_for(job, [batch(), node("small", 2, taints=[taint("etl")])])
    assert (promised_verdict(remedy), tolerated(remedy, job)) == ("fits", ["driver"])


def test_additions_go_on_to_the_best_verdict_and_no_further():
    objects = [node(key, 4, taints=[taint(key)]) for key in ("a", "b", "c", "d")]
    remedy = remedy_for({"executor": {"instances": 2, "cores": 3}}, objects)
    assert (promised_verdict(remedy), remedy.count("key:")) == ("fits", 2)


def test_waiting_for_the_chosen_nodes_beats_running_elsewhere():
    remedy = remedy_for(ON_BATCH, [WEB, batch(taints=[taint("etl")]), BUSY])
    assert (promised_verdict(remedy), "nodeSelector" in remedy) == ("wait", False)


def test_a_job_that_waits_for_its_nodes_is_not_sent_elsewhere():
    assert remedy_for(ON_BATCH, [WEB, batch(), BUSY]) == (
        "The job starts by itself once this has cleared."
    )


@pytest.mark.parametrize(("pods", "verdict"), [([], "fits"), ([BUSY], "unknown")])
def test_an_unseen_autoscaler_does_not_hide_a_missing_toleration(pods, verdict):
    remedy = remedy_for(ON_BATCH, [WEB, batch({GROUP: "batch"}, taints=[taint("etl")]), *pods])
    assert (promised_verdict(remedy), tolerated(remedy, ON_BATCH)) == (verdict, ["both"])
    assert "nodeSelector" not in remedy


@pytest.mark.parametrize(("cores", "advice"), [(10, "cores: 8"), (24, "pool: web")])
def test_a_trim_beats_another_pool_which_beats_a_deep_cut(cores, advice):
    job = {"executor": {"instances": 1, "cores": cores, **ON_BATCH}}
    assert advice in remedy_for(job, [WEB, batch()])


def test_a_job_shrinks_no_further_than_a_toleration_leaves_necessary():
    job, large = {"executor": {"instances": 1, "cores": 40}}, node("b", 16, taints=[taint("etl")])
    assert "cores: 16" in remedy_for(job, [batch(), large])


@pytest.mark.parametrize(
    "kept",
    [
        node("kept", 32, taints=[taint("nvidia.com/gpu")]),
        node("kept", 32, room=GPUS, taints=[taint("dedicated", "ml")]),
        node("kept", 32, taints=[taint("CriticalAddonsOnly")]),
        node("kept", 32, taints=[taint("kubernetes.io/arch", "arm64")]),
        node("kept", 32, taints=[taint("arch", "arm64")]),
        node("kept", 32, taints=[taint("os", "Windows")]),
    ],
    ids=["a GPU taint", "a GPU node", "a system node", "another platform", "arm64", "Windows"],
)
def test_a_job_shrinks_rather_than_use_nodes_that_are_kept_for_other_work(kept):
    remedy = remedy_for({"executor": {"instances": 1, "cores": 24}}, [batch(), kept])
    assert ("cores: 7" in remedy, "tolerations" in remedy) == (True, False)


@pytest.mark.parametrize(
    ("job", "is_warned"),
    [
        ({}, True),
        (ON_BATCH, False),
        ({"executor": {"instances": 1, "gpu": {"quantity": 1}}}, False),
    ],
    ids=["as a last resort", "if the job chose them", "if it uses a GPU"],
)
def test_gpu_nodes_are_tolerated(job, is_warned):
    others = [] if is_warned else [WEB]
    remedy = remedy_for(job, [batch(room=GPUS, taints=[taint("nvidia.com/gpu")]), *others])
    assert (promised_verdict(remedy), "key: nvidia.com/gpu" in remedy) == ("fits", True)
    assert ("ask the cluster's administrator" in remedy) == is_warned
    assert ("are kept for pods that use their accel" in remedy) == ("executor" not in job)


def test_a_toleration_of_spot_nodes_says_so():
    remedy = remedy_for({"executor": ON_BATCH}, [WEB, batch(taints=[taint("capacity", "spot")])])
    assert remedy.endswith("The executor may then land on a spot node, which can be taken away.")


def test_fargate_s_taint_is_never_tolerated():
    fargate = batch(taints=[taint("eks.amazonaws.com/compute-type", "fargate")])
    assert "tolerations" not in remedy_for(ON_BATCH, [WEB, fargate])


@pytest.mark.parametrize(
    "rule",
    [
        in_pod(nodeSelector={"pool": "bacth"}),
        in_pod(nodeSelector={"pools": "batch"}),
        in_pod(affinity=requiring([("pool", "In", "bacth")])),
        {"sparkConf": {"spark.kubernetes.node.selector.pools": "batch"}},
    ],
    ids=["value", "key", "affinity", "conf"],
)
def test_a_misspelt_label_is_corrected_though_its_nodes_are_tainted_and_busy(rule):
    remedy = remedy_for(rule, [WEB, batch(taints=[taint("etl")]), BUSY])
    assert (promised_verdict(remedy), "is the nearest" in remedy) == ("wait", True)


def test_another_pool_is_not_passed_off_as_a_correction():
    remedy = remedy_for(ON_BATCH, [WEB])
    assert "pool: web" in remedy
    assert "no longer kept to the nodes that were chosen (pool=batch)" in remedy


@pytest.mark.parametrize(
    ("name", "advice"),
    [("nightyl", "priorityClassName: nightly"), ("urgent", "remove `priorityClassName`")],
)
@pytest.mark.parametrize("where", ["job", "manifest", "config"])
def test_an_unknown_priority_class_is_corrected_or_removed(where, name, advice):
    rule = {"priorityClassName": name}
    job = {"job": in_pod(**rule), "manifest": manifest(driver=rule), "config": {}}[where]
    config = {"defaults": in_pod(**rule)} if where == "config" else {}
    remedy = remedy_for(job, [WEB, priority_class("nightly", 10)], config)
    assert (promised_verdict(remedy), advice in remedy) == ("fits", True)


def test_a_selector_follows_a_volume_to_its_zone():
    required = requiring([(ZONE, "In", "a")])["nodeAffinity"][REQUIRED]
    claim, disk = (
        {"apiVersion": "v1", "kind": kind, "metadata": {"name": "state"}, "spec": spec}
        | {"status": {"phase": "Bound"}}
        for kind, spec in (
            ("PersistentVolumeClaim", {"volumeName": "state"}),
            ("PersistentVolume", {"nodeAffinity": {"required": required}}),
        )
    )
    volume = {"name": "state", "persistentVolumeClaim": {"claimName": "state"}}
    job = {"driver": in_pod(nodeSelector={ZONE: "b"}, volumes=[volume])}
    remedy = remedy_for(job, [*(node(it, labels={ZONE: it}) for it in "cba"), claim, disk])
    assert (promised_verdict(remedy), f"{ZONE}: a" in remedy) == ("fits", True)


@dataclass(frozen=True)
class Unheard:
    """A cause, or a refusal, of a kind that the search does not know."""


@pytest.mark.parametrize("field", ["refusals", "rejections"])
def test_an_obstacle_of_an_unknown_kind_has_no_remedy(field):
    placed = PlacedJob.of(*read({"driver": ON_BATCH}), Cluster.from_objects([WEB]), {})
    (obstacle,) = placed.placement.obstacles
    unheard = replace(obstacle.rejections[0], causes=(Unheard(),))
    obstacle = replace(obstacle, **{field: (Unheard() if field == "refusals" else unheard,)})
    placement = replace(placed.placement, obstacles=(obstacle,))
    assert find_remedy(replace(placed, placement=placement)) is None
