import pytest

from simulator import Cluster, Gang, Verdict, place
from simulator.gang.placement import may_launch
from tests.simulator.autoscaling.karpenter.clusters import (
    M5,
    ZONES,
    executor,
    node_class,
    node_pool,
    placed,
)
from tests.simulator.objects import ZONE, away_from, near, pod

A, B, _ = ZONES
DRIVER = {"role": "driver"}
POOL = [node_pool(*M5), node_class()]
FOLLOWER = executor(nodeSelector={ZONE: B}, affinity=near(DRIVER, ZONE))


@pytest.mark.parametrize(
    "manifest",
    [FOLLOWER, executor(nodeSelector={ZONE: A}, affinity=away_from(DRIVER, ZONE))],
    ids=["follows", "avoids"],
)
def test_a_zone_that_karpenter_is_free_to_choose_gives_no_refusal(manifest):
    cluster, gang = Cluster.from_objects(POOL), Gang(pod(labels=DRIVER), manifest, 2, 2)
    placement = place(cluster, gang)
    assert placement.verdict is Verdict.UNKNOWN
    assert may_launch(cluster, gang)
    (note,) = placement.unmodelled
    assert f"selecting {ZONE}={B} for the driver" in note


@pytest.mark.parametrize(("zone", "verdict"), [(B, Verdict.SCALE_UP), (A, Verdict.NEVER)])
def test_selecting_the_drivers_zone_settles_it(zone, verdict):
    driver = pod(labels=DRIVER, nodeSelector={ZONE: zone})
    assert placed(POOL, FOLLOWER, 2, driver=driver).verdict is verdict


def test_a_zone_that_the_drivers_pool_lacks_is_no_hope():
    first = node_pool(*M5, (ZONE, "In", A), name="first", weight=10)
    assert placed([first, *POOL], FOLLOWER, 2).verdict is Verdict.NEVER
