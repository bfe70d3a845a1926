import pytest

from simulator import Cluster, Gang, Verdict, causes, place
from simulator.model.labels import HOSTNAME
from simulator.rejections import PoolCannotServe
from simulator.volume_causes import VolumeCause
from tests.simulator.autoscaling.karpenter.clusters import (
    CAPACITY,
    EXECUTORS,
    M5,
    ZONES,
    asked,
    executor,
    executors_by,
    node_class,
    node_pool,
    placed,
)
from tests.simulator.objects import ZONE, away_from, near, node, pod, requiring, spread

A, B, C = ZONES
POOL = [node_pool(*M5), node_class()]
SPREAD = executor(topologySpreadConstraints=spread(EXECUTORS))
WITH_DISK = executor(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])


def full_node(zone, labels):
    """Return a node of no pool, and the pod that fills it."""
    return [node(zone, labels={ZONE: zone}), pod(zone, 4, labels=labels, nodeName=zone)]


def disk_in(zone):
    term = {"key": "topology.ebs.csi.aws.com/zone", "operator": "In", "values": [zone]}
    affinity = {"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}}
    metadata = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return [
        {
            "kind": "PersistentVolume",
            "metadata": {"name": "disk"},
            "spec": {"nodeAffinity": affinity},
        },
        {"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"volumeName": "disk"}},
    ]


def test_spread_reaches_zones_that_have_no_node():
    placement = placed(POOL, SPREAD, 30)
    assert executors_by(ZONE, placement) == {A: 10, B: 10, C: 10}
    assert len(placement.new_nodes) == 7


def test_spread_starts_with_the_emptiest_zone():
    assert executors_by(ZONE, placed([*POOL, *full_node(A, EXECUTORS)], SPREAD, 2)) == {B: 1, C: 1}


def test_one_zone_does_not_use_up_the_limit_of_a_job_that_must_spread():
    objects = [
        node_pool(*M5, limits={"cpu": 50}),
        node_class(),
        *full_node(B, {}),
        *full_node(C, {}),
    ]
    assert sorted(executors_by(ZONE, placed(objects, SPREAD, 21)).values()) == [7, 7, 7]


def test_spread_counts_the_zones_of_pools_that_cant_serve_the_pod():
    narrow = node_pool(*M5, (ZONE, "In", B, C), labels={"team": "data"})
    objects = [narrow, node_pool(*M5, name="wide"), node_class()]
    rules = {"nodeSelector": {"team": "data"}, "topologySpreadConstraints": spread(EXECUTORS)}
    assert executors_by(ZONE, placed(objects, executor(3, **rules), 2)) == {B: 1, C: 1}

    refused = placed(objects, executor(3, **rules), 4)
    assert refused.verdict is Verdict.NEVER
    found = [cause for it in refused.obstacles[0].rejections for cause in it.causes]
    assert any(f"{ZONE}={A}" in it.why for it in found if isinstance(it, PoolCannotServe))

    narrowed = executor(3, affinity=requiring([(ZONE, "In", B, C)]), **rules)
    assert executors_by(ZONE, placed(objects, narrowed, 4)) == {B: 2, C: 2}


def test_no_new_node_is_left_without_a_pod():
    together = executor(affinity=near(EXECUTORS))
    gang = Gang(pod("driver", 1), together, 30, 1)
    placement = place(Cluster.from_objects(POOL), gang)
    assert placement.placed == 7
    used = {placement.driver_node, *placement.executor_nodes}
    assert {it.name for it in placement.new_nodes} == used


def test_spread_over_capacity_types_takes_from_two_pools():
    pools = [node_pool(*M5, (CAPACITY, "In", it), name=it) for it in ("spot", "on-demand")]
    manifest = executor(topologySpreadConstraints=spread(EXECUTORS, CAPACITY))
    assert executors_by(CAPACITY, placed(pools, manifest, 14)) == {"spot": 7, "on-demand": 7}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"affinity": away_from(EXECUTORS)}, ("m5.xlarge", 6)),
        ({"affinity": away_from(EXECUTORS, ZONE)}, ("m5.xlarge", 1)),
        ({"topologySpreadConstraints": spread(EXECUTORS, HOSTNAME, maxSkew=3)}, ("m5.2xlarge", 2)),
    ],
)
def test_a_node_is_sized_for_the_pods_that_may_share_it(rule, expected):
    template, nodes, _ = asked("offers", POOL, executor(**rule), 6)[0]
    assert (template.node.instance_types[0], nodes) == expected


def test_anti_affinity_by_zone_allows_one_pod_in_each_zone():
    manifest = executor(affinity=away_from(EXECUTORS, ZONE))
    assert executors_by(ZONE, placed(POOL, manifest, 3)) == {A: 1, B: 1, C: 1}
    assert placed(POOL, manifest, 4).verdict is Verdict.NEVER


def test_pod_affinity_chooses_the_zone():
    manifest, cache = (
        executor(affinity=near({"app": "cache"}, ZONE)),
        full_node(C, {"app": "cache"}),
    )
    assert executors_by(ZONE, placed([*POOL, *cache], manifest, 9)) == {C: 9}
    (rejection,) = asked("rejections", [node_pool(*M5), node_class([A, B]), *cache], manifest)
    assert (rejection.nodes, rejection.pools) == ((), ("spark",))
    assert [type(it) for it in rejection.causes] == [causes.AffinityUnmet]


@pytest.mark.parametrize("classes", [[node_class()], []], ids=["class", "no class"])
def test_a_volume_chooses_the_zone(classes):
    (offer,) = asked("offers", [node_pool(*M5), *classes, *disk_in(B)], WITH_DISK, 1)
    assert offer.template.node.labels[ZONE] == B


def test_a_volume_outside_the_pools_zones_is_named():
    (rejection,) = asked("rejections", [node_pool(*M5), node_class([A]), *disk_in(B)], WITH_DISK)
    assert [isinstance(it, VolumeCause) for it in rejection.causes] == [True]


@pytest.mark.parametrize("key", [ZONE, "topology.k8s.aws/zone-id", "topology.ebs.csi.aws.com/zone"])
def test_spread_holds_by_any_label_of_the_zone_and_where_nothing_names_one(key):
    spreading = executor(topologySpreadConstraints=spread(EXECUTORS, key))
    assert placed([node_pool(*M5)], spreading, 9).verdict is Verdict.SCALE_UP
    assert executors_by(ZONE, placed(POOL, spreading, 21)) == {A: 7, B: 7, C: 7}


def test_executors_follow_their_driver_though_nothing_names_its_zone():
    follower = executor(affinity=near({"role": "driver"}, ZONE))
    assert placed([node_pool(*M5)], follower, 9).verdict is Verdict.SCALE_UP


def test_zones_that_are_not_known_give_no_refusal():
    manifest = executor(affinity=away_from(EXECUTORS, ZONE))
    objects = [node_pool(*M5), *full_node(A, EXECUTORS)]
    assert not asked("rejections", objects, manifest)
    (doubt,) = asked("doubts", objects, manifest)
    assert f"{ZONE} its nodes can have; the EC2NodeClass default in the snapshot" in doubt
