"""Remedies for pools: the smallest limit that is enough, and the nodes that a pool would add."""

import pytest

from tests.orchestrator.check.jobs import check, in_pod, promised_verdict
from tests.orchestrator.check.remedies.following import (
    GROUP,
    autoscaler_status,
    follow_on_cluster,
    node_pool,
    remedy_for,
)
from tests.simulator.autoscaling.karpenter.clusters import FAMILY, node_claim, node_class
from tests.simulator.objects import node, quota, taint

BATCH = node("batch-1", 8, "32Gi", labels={GROUP: "batch"})


def executors(instances, least, **fields):
    return {"executor": {"instances": instances, "minInstances": least, "cores": 7} | fields}


def test_a_node_group_s_maximum_is_raised_to_just_enough():
    assert remedy_for(executors(3, 3), [BATCH, autoscaler_status(batch=1)]) == (
        "Have the cluster's administrator raise the maximum size of the node group batch to 3.\n"
        "That makes the verdict `scale-up`, with room for every executor."
    )


def test_a_pool_that_can_grow_for_some_executors_grows_for_all_before_any_is_cut():
    remedy = remedy_for(executors(5, 1), [BATCH, autoscaler_status(batch=2)])
    assert "node group batch to 5.\nThe verdict stays `partial`, with 1 of 5" in remedy
    assert "In the job" not in remedy


@pytest.mark.parametrize(("least", "is_enough"), [(1, True), (3, False)])
def test_a_toleration_that_starts_the_job_before_its_pool_may_grow_says_so(least, is_enough):
    tainted = node("batch-1", 8, "32Gi", labels={GROUP: "batch"}, taints=[taint("spark")])
    remedy = remedy_for(executors(3, least), [tainted, autoscaler_status(batch=2)])
    assert ("key: spark" in remedy, "node group batch to 3" in remedy) == (True, True)
    assert ("is enough to start it, with 2 of 3 executors" in remedy) == is_enough


def test_a_node_pool_that_lacks_disk_is_told_where_that_is_set():
    spark = {"name": "spark", "resources": {"requests": {"ephemeral-storage": "50Gi"}}}
    job, objects = {"executor": in_pod(containers=[spark])}, [node_pool("big", "m5.2xlarge")]
    class_ = node_class(blockDeviceMappings=[{"ebs": {"volumeSize": "20Gi"}}])
    assert "`blockDeviceMappings`" in remedy_for(job, [*objects, class_])
    assert "`blockDeviceMappings`" not in remedy_for(
        {"executor": {"gpu": {"quantity": 1}}}, objects
    )


def test_a_pool_whose_min_values_a_job_cannot_meet_is_told_to_lower_it():
    pool, job = node_pool("big", "m5.2xlarge", "r5.2xlarge"), in_pod(nodeSelector={FAMILY: "r5"})
    rule = {"key": FAMILY, "operator": "Exists", "minValues": 2}
    pool["spec"]["template"]["spec"]["requirements"].append(rule)
    assert remedy_for(job, [pool]).endswith(f"big lower its `minValues` for {FAMILY} to 1.")
    rule["minValues"] = 1
    assert check(job, [pool]).verdict == "scale-up"


def test_a_node_that_is_on_its_way_is_not_one_that_should_be_added():
    remedy = remedy_for({}, [node_pool("spark", "m5.2xlarge"), node_claim()])
    assert remedy.endswith("the autoscaler is already adding 1 node to pool spark.")


def test_a_job_is_not_cut_below_what_pools_can_give():
    objects = [BATCH, autoscaler_status(batch=9), quota({"pods": "4"})]
    remedy = remedy_for(executors(5, 1), objects)
    assert ("instances: 3" in remedy, "cores" in remedy) == (True, False)


@pytest.mark.parametrize(
    ("resource", "limit", "enough", "too_low"),
    [("cpu", "10", "26", "25"), ("memory", "40Gi", "97Gi", "96Gi")],
)
def test_a_node_pool_s_limit_is_raised_to_just_enough(resource, limit, enough, too_low):
    job, objects = (
        executors(3, 3),
        [node_pool("big", "m5.large", "m5.2xlarge", limits={resource: limit})],
    )
    remedy = remedy_for(job, objects)
    assert f"`spec.limits.{resource}` of the NodePool big to {enough}." in remedy
    assert promised_verdict(remedy) == "scale-up"
    assert (
        check(job, follow_on_cluster(remedy.replace(enough, too_low), objects)).verdict == "never"
    )


@pytest.mark.parametrize(
    ("job", "pool", "advice"),
    [
        ({}, {"taints": [taint("etl")]}, "key: etl"),
        (in_pod(nodeSelector={"pool": "bacth"}), {"labels": {"pool": "batch"}}, "pool: batch"),
        (executors(1, 1, cores=9), {}, "cores: 7"),
        ({}, {"taints": [taint("etl")], "limits": {"cpu": "0"}}, "NodePool big to 8."),
    ],
    ids=["a taint", "a misspelt label", "a size", "a taint and a limit"],
)
def test_a_node_pool_with_no_nodes_has_the_remedies_of_nodes(job, pool, advice):
    remedy = remedy_for(job, [node_pool("big", "m5.2xlarge", **pool)])
    assert (promised_verdict(remedy), advice in remedy) == ("scale-up", True)
