import pytest

from simulator import Cluster, Gang, NodePool, Shortfall, Taint, Verdict, causes, place
from simulator.gang.placement import may_launch
from tests.simulator.objects import (
    ZONE,
    daemon,
    limit_range,
    near,
    node,
    pod,
    quota,
    spread,
    taint,
)

DRIVER = pod("driver", 1, labels={"role": "driver"})
SPOT = {
    "name": "spot",
    "maxNodes": 2,
    "labels": {"spot": "true"},
    "allocatable": {"cpu": 8, "memory": "32Gi"},
}
ON_SPOT = {"nodeSelector": {"spot": "true"}}
FULL = [node("a"), pod("hog", 4, nodeName="a")]


def executor(cpu=2, **spec):
    return pod("executor", cpu, labels={"role": "executor"}, **spec)


def placed(objects, pod=None, *, count=2, least=1, pools=(), driver=DRIVER):
    gang = Gang(driver, pod or executor(), count, least)
    return place(Cluster.from_objects(objects), gang, [NodePool.parse(it) for it in pools])


def spot_node(name, **labels):
    return node(name, 8, "32Gi", labels={"spot": "true", **labels})


VERDICTS = {
    "all have room": ("fits", [node("a", 5)], {}),
    "one executor has room": ("partial", [node("a", 4)], {}),
    "the quota allows one executor": ("partial", [node("a", 8), quota({"cpu": "4"})], {}),
    "partial comes before scale-up": ("partial", [node("a", 4)], {"pools": [SPOT]}),
    "a pool grows from zero": (
        "scale-up",
        [node("a")],
        {"pod": executor(**ON_SPOT), "pools": [SPOT]},
    ),
    "there are pools and no nodes": ("scale-up", [], {"pools": [SPOT]}),
    "other pods hold the room": ("wait", FULL, {}),
    "the holder is terminating": (
        "wait",
        [node("a"), pod("hog", 4, nodeName="a", metadata={"deletionTimestamp": "2030-01-01"})],
        {},
    ),
    "the node is cordoned": ("wait", [node("a", unschedulable=True)], {}),
    "the node is not ready": ("wait", [node("a", conditions={"Ready": "False"})], {}),
    "the quota is in use": ("wait", [node("a"), quota({"cpu": "4"}, used={"cpu": "3"})], {}),
    "no pool helps a full quota": (
        "wait",
        [quota({"cpu": "4"}, used={"cpu": "3"})],
        {"pools": [SPOT]},
    ),
    "the pod it needs is not there": (
        "wait",
        [node("a")],
        {"pod": executor(affinity=near({"app": "db"}))},
    ),
    "a pool at its maximum is busy": (
        "wait",
        [node("a", 1), spot_node("s"), pod("hog", 8, nodeName="s")],
        {"pools": [SPOT | {"maxNodes": 1}]},
    ),
    "growth and waiting are both needed": (
        "wait",
        [node("a", 1), spot_node("s"), pod("hog", 8, nodeName="s")],
        {"pools": [SPOT], "count": 8, "least": 8},
    ),
    "the minimum is too many": ("never", [node("a", 4)], {"least": 2}),
    "the driver leaves no room": ("never", [node("a", 2)], {}),
    "a DaemonSet holds the room": ("never", [node("a"), daemon("agent", 2, "a")], {}),
    "a static pod holds the room": (
        "never",
        [
            node("a"),
            pod(
                "etcd",
                2,
                nodeName="a",
                metadata={"annotations": {"kubernetes.io/config.mirror": "x"}},
            ),
        ],
        {},
    ),
    "the taint is for good": ("never", [node("a", taints=[taint("ml")])], {}),
    "the quota is too small": ("never", [node("a"), quota({"cpu": "2"})], {}),
    "a LimitRange refuses": ("never", [node("a"), limit_range(max={"cpu": "1"})], {}),
    "a pool's nodes are too small": ("never", [node("a")], {"pod": executor(9), "pools": [SPOT]}),
    "a pool's maximum is too low": (
        "never",
        [node("a", 1), spot_node("s")],
        {"pools": [SPOT], "count": 9, "least": 9},
    ),
    "a DaemonSet will be on new nodes too": (
        "never",
        [node("a"), spot_node("s"), daemon("agent", 1, "s")],
        {"pod": executor(8), "pools": [SPOT]},
    ),
    "no node has the needed pod's topology": (
        "never",
        [node("a")],
        {"pod": executor(affinity=near({"app": "db"}, ZONE))},
    ),
    "no node holds it beside its driver": (
        "never",
        [node("a", 2), node("b", 2)],
        {"pod": executor(affinity=near({"role": "driver"}))},
    ),
}


@pytest.mark.parametrize(("verdict", "objects", "options"), VERDICTS.values(), ids=VERDICTS)
def test_verdict(verdict, objects, options):
    placement = placed(objects, **options)
    assert placement.verdict == verdict
    assert bool(placement.obstacles) == (verdict != "fits" and bool(objects))


UNMODELLED = {
    "another scheduler": ("unknown", FULL, executor(schedulerName="volcano"), "volcano"),
    "a priority class": ("unknown", FULL, executor(priorityClassName="high"), "preemption"),
    "a priority class would not be enough": (
        "never",
        FULL,
        executor(9, priorityClassName="high"),
        "preemption",
    ),
    "Karpenter": (
        "unknown",
        [node("a", labels={"karpenter.sh/nodepool": "general"})],
        executor(64),
        "karpenter.sh/nodepool",
    ),
    "an autoscaler's pod": (
        "unknown",
        [node("a"), pod("cluster-autoscaler-7d9", 0, nodeName="a")],
        executor(64),
        "cluster-autoscaler-7d9",
    ),
    "an autoscaler and a full quota": (
        "wait",
        [node("a", labels={"agentpool": "x"}), quota({"cpu": "99"}, used={"cpu": "90"})],
        executor(64),
        "agentpool",
    ),
    "an autoscaler and a small quota": (
        "never",
        [node("a", labels={"agentpool": "x"}), quota({"cpu": "9"})],
        executor(64),
        "agentpool",
    ),
    "a RuntimeClass": (
        "unknown",
        [node("a", 1), node("b", taints=[taint("sandbox")])],
        executor(runtimeClassName="gvisor"),
        "gvisor",
    ),
    "a volume can only narrow the choice": (
        "fits",
        [node("a", 5)],
        executor(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "c"}}]),
        "volume data",
    ),
}


@pytest.mark.parametrize(
    ("verdict", "objects", "pod", "named"), UNMODELLED.values(), ids=UNMODELLED
)
def test_what_is_not_modelled_is_named(verdict, objects, pod, named):
    placement = placed(objects, pod)
    assert placement.verdict == verdict
    assert named in " ".join(placement.unmodelled)


@pytest.mark.parametrize(
    "spec", [{"priorityClassName": "low"}, {"priority": 9, "preemptionPolicy": "Never"}]
)
def test_a_pod_that_cannot_preempt_waits(spec):
    holder = pod("hog", 4, nodeName="a", priorityClassName="low", priority=1)
    placement = placed([node("a"), holder], executor(**spec))
    assert (placement.verdict, placement.unmodelled) == (Verdict.WAIT, ())


def test_a_placeholder_pod_is_preempted_before_a_pool_grows():
    cluster = [node("a", 5), pod("spare", 5, nodeName="a", priority=-10)]
    placement = placed(cluster, pools=[SPOT])
    assert (placement.verdict, placement.unmodelled, placement.new_nodes) == ("fits", (), ())
    assert [victim.name for victim in placement.victims] == ["spare"]


def test_a_job_that_preemption_would_not_place_has_no_victims():
    placement = placed(FULL, executor(9, priority=5), driver=pod("driver", priority=5))
    assert (placement.verdict, placement.victims, placement.unmodelled) == ("never", (), ())


def test_a_job_may_need_both_victims_and_new_nodes():
    driver = pod("driver", priority=5, nodeSelector={"kubernetes.io/hostname": "a"})
    gang, pools = Gang(driver, executor(**ON_SPOT), 2), [NodePool.parse(SPOT)]
    placement = place(cluster := Cluster.from_objects(FULL), gang, pools)
    assert (placement.verdict, [it.name for it in placement.victims]) == ("scale-up", ["hog"])
    assert may_launch(cluster, gang, pools)
    assert not may_launch(cluster, gang)


def test_declaring_the_pools_removes_the_unknown_about_an_autoscaler():
    group = "cloud.google.com/gke-nodepool"
    spot, system = spot_node("s", **{group: "spot"}), node("a", labels={group: "system"})
    assert placed([spot], executor(9)).verdict == "unknown"
    assert placed([spot], executor(9), pools=[SPOT]).unmodelled == ()
    # An undeclared group may grow, but only by nodes like those that it has.
    assert placed([spot, system], executor(9), pools=[SPOT]).verdict == "never"
    assert placed([spot, system], count=20, least=20, pools=[SPOT]).verdict == "unknown"


def test_a_pool_at_zero_gets_the_cloud_s_label_for_its_name():
    group = "cloud.google.com/gke-nodepool"
    pod = executor(nodeSelector={group: "spot"})
    assert placed([node("a", labels={group: "system"})], pod, pools=[SPOT]).verdict == "scale-up"


def test_pools_grow_by_no_more_than_is_needed():
    placement = placed([node("a", 1)], count=9, pools=[SPOT | {"maxNodes": 50}])
    assert placement.executor_nodes == {"spot-new-1": 3, "spot-new-2": 3, "spot-new-3": 3}


def test_a_pool_grows_in_each_zone_that_a_spread_needs():
    zones = [node(name, 1, labels={ZONE: name}) for name in ("a", "b")]
    rule = spread({"role": "executor"})
    placement = placed(zones, executor(topologySpreadConstraints=rule), count=4, pools=[SPOT])
    assert placement.placed == 4
    assert sorted(it.labels[ZONE] for it in placement.new_nodes) == ["a", "b"]


def test_the_driver_leaves_the_executors_their_only_pool():
    small = {"name": "small", "maxNodes": 1, "allocatable": {"cpu": 2, "memory": "8Gi"}}
    placement = placed([], executor(8), pools=[SPOT | {"maxNodes": 1}, small])
    assert (placement.verdict, placement.driver_node) == ("scale-up", "small-new-1")


def test_obstacles_hold_every_cause_of_each_group_of_nodes():
    tainted = [node(name, 1, taints=[taint("ml", "yes")]) for name in "ab"]
    (obstacle,) = placed([*tainted, node("c", 2)]).obstacles

    assert obstacle.role == "executor"
    assert [(it.nodes, it.causes) for it in obstacle.rejections] == [
        (("c",), (causes.Insufficient("cpu"),)),
        (
            ("a", "b"),
            (causes.UntoleratedTaint(Taint("ml", "yes", "NoSchedule")), causes.Insufficient("cpu")),
        ),
    ]
    assert obstacle.rejections[0].shortfalls == (Shortfall("cpu", 2000, 1000, 2000),)


def test_placing_changes_nothing():
    cluster = Cluster.from_objects([node("a", 1)])
    gang, pools = Gang(DRIVER, executor(), 4), [NodePool.parse(SPOT)]
    assert place(cluster, gang, pools) == place(cluster, gang, pools)
    assert (len(cluster.nodes), cluster.state.pods) == (1, {})
