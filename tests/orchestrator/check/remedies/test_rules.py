"""When a remedy corrects a job's rules, when it changes them, and when it leaves them."""

import pytest

from simulator.model.labels import INSTANCE_TYPE, REGION
from tests.orchestrator.check.jobs import check, in_pod, promised_verdict
from tests.orchestrator.check.remedies.following import GROUP, node_pool, remedy_for
from tests.simulator.objects import ZONE, near, node, pod, requiring, taint
from tests.simulator.storage import bound, mounting, storage_class

GENERAL = node_pool("general", "m5.large", "m5.4xlarge")
SMALL = node("small", 4, labels={"pool": "web"})
# Berth knows none of its instance types.
NOVEL = node_pool("novel", "r9z.4xlarge", labels={"pool": "batch"})


def selecting(labels, **executor):
    return {"executor": executor | in_pod(nodeSelector=labels)}


@pytest.mark.parametrize(
    "job", [selecting({"pool": "batch"}), {"executor": {"instances": 1, "cores": 4}}]
)
def test_a_job_that_may_be_right_is_neither_moved_nor_shrunk(job):
    (reason,) = check(job, [SMALL, NOVEL]).reasons
    assert (
        reason.remedy == "The job is launched all the same, as what is not modelled may make room."
    )


def test_a_real_verdict_is_worth_a_little_more_harm_than_unknown():
    novel = node_pool("novel", "r9z.4xlarge", labels={"pool": "batch-2"})
    remedy = remedy_for(selecting({"pool": "batch-1"}), [SMALL, novel])
    assert (promised_verdict(remedy), "batch-2" in remedy) == ("fits", False)


@pytest.mark.parametrize("taints", [[], [taint("etl")]], ids=["open", "tainted"])
def test_a_misspelt_instance_type_is_corrected_from_the_catalogue(taints):
    pool, broken = node_pool("any", taints=taints), node_pool("broken", taints=[taint("nvme")])
    for each in (pool, broken):
        each["spec"]["template"]["spec"]["requirements"] = []
    broken["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    remedy = remedy_for(selecting({INSTANCE_TYPE: "m5.4xlarg"}), [SMALL, pool, broken])
    assert (promised_verdict(remedy), "nvme" in remedy) == ("scale-up", False)
    assert f"{INSTANCE_TYPE}: m5.4xlarge" in remedy


def test_a_pool_that_is_not_ready_is_not_said_to_suit():
    broken = node_pool("broken", "m5.4xlarge", labels={"pool": "batch"}, taints=[taint("nvme")])
    broken["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
    assert "nvme" not in remedy_for(selecting({"pool": "batch"}), [SMALL, NOVEL, broken])


def test_a_typo_is_corrected_under_an_autoscaler_that_berth_cannot_see():
    objects = [SMALL, node("b", 8, labels={"pool": "batch", GROUP: "b"})]
    assert "pool: batch" in remedy_for(selecting({"pool": "bacth"}), objects)


@pytest.mark.parametrize(
    ("key", "written", "there"),
    [("kubernetes.io/arch", "arm64", "amd64"), (REGION, "eu-west-1", "us-east-1")],
)
def test_another_real_value_is_a_change_of_rule(key, written, there):
    remedy = remedy_for(selecting({key: written}), [node("a", labels={key: there})])
    assert f"no longer kept to the nodes that were chosen ({key}={written})" in remedy
    assert ("image must be built" in remedy) == (written == "arm64")


@pytest.mark.parametrize(
    ("key", "value", "meant"),
    [
        ("eks.amazonaws.com/capacityType", "ON_DEMAND", "karpenter.sh/capacity-type=on-demand"),
        ("example.com/instance-family", "m5", "karpenter.k8s.aws/instance-family=m5"),
    ],
)
@pytest.mark.parametrize("in_selector", [True, False])
def test_a_label_is_found_under_another_key(key, value, meant, in_selector):
    affinity = in_pod(affinity=requiring([(key, "In", value)]))
    remedy = remedy_for(selecting({key: value}) if in_selector else affinity, [SMALL, GENERAL])
    assert (promised_verdict(remedy), f"{meant} is the nearest" in remedy) == ("scale-up", True)


@pytest.mark.parametrize("free", [2, 5, 9])
def test_a_job_that_waits_is_cut_once_and_by_half_at_most(free):
    job = {"executor": {"instances": 4, "minInstances": 4, "cores": 4}}
    remedy = remedy_for(job, [node("a", 32, "128Gi"), pod("hog", 32 - free, nodeName="a")])
    assert ("To do better" in remedy) == (free == 9)


def test_the_driver_gets_the_zone_that_its_executors_select_and_must_share():
    follows = near({"spark-role": "driver"}, ZONE)
    job = {"executor": in_pod(nodeSelector={ZONE: "b"}, affinity=follows)}
    pool = node_pool("general", "m5.4xlarge", labels={ZONE: "b"})
    remedy = remedy_for(job, [node("a", labels={ZONE: "a"}), pool])
    assert (promised_verdict(remedy), "remove" in remedy) == ("scale-up", False)
    assert f"it needs {ZONE}=b too" in remedy


def test_the_driver_gets_a_node_that_holds_the_executors_that_share_its_claim():
    job = in_pod(volumes=mounting("data")) | {"executor": {"instances": 3, "cores": 2}}
    remedy = remedy_for(job, [GENERAL, storage_class(), *bound()])
    assert (promised_verdict(remedy), f"{INSTANCE_TYPE}: m5.4xlarge" in remedy) == (
        "scale-up",
        True,
    )


def test_a_selector_that_keeps_new_nodes_from_a_volume_is_named():
    pool = node_pool("general", "m5.large")
    zones = {"key": ZONE, "operator": "In", "values": ["a", "b"]}
    pool["spec"]["template"]["spec"]["requirements"].append(zones)
    job = {"driver": in_pod(nodeSelector={ZONE: "a"}, volumes=mounting("data"))}
    remedy = remedy_for(job, [pool, storage_class(), *bound(at={ZONE: "b"})])
    assert f"The driver asks for {ZONE}=a, but the claim data is in b." in remedy


def test_a_toleration_that_keeps_the_verdict_says_what_it_gains():
    small = node_pool("small", "m5.xlarge")
    job = {"executor": {"instances": 4, "minInstances": 1, "cores": 2}}
    job["executor"] |= in_pod(volumes=mounting("data"))
    large = node_pool("large", "m5.4xlarge", taints=[taint("etl")])
    large["spec"]["weight"] = 10
    remedy = remedy_for(job, [small, large, storage_class(), *bound()])
    assert "The verdict stays `scale-up`, with room for every executor." in remedy
