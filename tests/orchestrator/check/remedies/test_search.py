"""Follows the text of each remedy as a user would, then checks the edited files again."""

import re

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from orchestrator.plan import make_plan
from orchestrator.plan.simulation import queue_limit_fault
from simulator import Verdict
from tests.orchestrator.check.jobs import check, follow, in_pod, manifest, promised_verdict, read
from tests.simulator.objects import (
    ZONE,
    away_from,
    limit_range,
    near,
    node,
    pod,
    quota,
    requiring,
    spread,
    taint,
)

ONE = [node("a", 8, "32Gi", labels={"disk": "ssd"})]
EXECUTORS = {"spark-role": "executor"}
SIDECAR = {"name": "proxy", "image": "proxy"}
SPOT = {"requirement": {"key": "spot", "operator": "In", "values": ["true"]}}
POOL = {"name": "p", "maxNodes": 1, "allocatable": {"cpu": 8, "memory": "32Gi"}}


def executor(**fields):
    return {"executor": fields}


# The job, the objects, the config, and what the remedy must say.
FAULTS = {
    "a taint stops both roles": ({}, [node("a", taints=[taint("ml")])], {}, "operator: Exists"),
    "a misspelt selector": (in_pod(nodeSelector={"disk": "sdd"}), ONE, {}, "disk: ssd"),
    "a label that no node has": (in_pod(nodeSelector={"x": "y"}), ONE, {}, "job, remove `x`"),
    "a selector in the conf": (
        {"sparkConf": {"spark.kubernetes.node.selector.x": "y"}},
        ONE,
        {},
        "from `sparkConf`",
    ),
    "a platform's selector that the job can override": (
        {},
        ONE,
        {"defaults": executor(**in_pod(nodeSelector={"disk": "hdd"}))},
        "In the job, set",
    ),
    "a platform's selector that it cannot": (
        {},
        ONE,
        {"plugins": {"k8s": {"default-node-selector": {"x": "y"}}}},
        "config, remove `x` from `plugins.k8s.default-node-selector`",
    ),
    "half of an affinity": (
        in_pod(affinity=requiring([("disk", "Exists"), ("x", "Exists")])),
        ONE,
        {},
        "key: disk",
    ),
    "no spot nodes": (
        {"interruptible": True},
        ONE,
        {"defaults": {"interruptible": SPOT}},
        "interruptible: false",
    ),
    "too much heap": (executor(memory="30g"), ONE, {}, "memory: 21g"),
    "heap in the conf": (
        {"sparkConf": {"spark.executor.memory": "30g"}},
        ONE,
        {},
        "spark.executor.memory: 21g",
    ),
    "too much overhead": (executor(memoryOverhead="40g"), ONE, {}, "memoryOverhead: 29g"),
    "too many cores": (executor(cores=12), ONE, {}, "cores: 7"),
    "the driver takes it all": ({"driver": {"cores": 8}}, ONE, {}, "cores: 7"),
    "too many GPUs": (
        executor(gpu={"quantity": 4}),
        [node("a", room={"nvidia.com/gpu": "2"})],
        {},
        "quantity: 2",
    ),
    "too high a minimum": (executor(instances=90, minInstances=90), ONE, {}, "minInstances: 7"),
    "a taint and a size at once": (
        executor(cores=12),
        [node("a", 1), node("b", 8, taints=[taint("ml", "yes")])],
        {},
        "cores: 8",
    ),
    "a pool at its maximum": (
        executor(instances=3, minInstances=3, cores=6),
        [],
        {"nodePools": [POOL]},
        "maxNodes: 3",
    ),
    "a spread with no zones": (
        executor(**in_pod(topologySpreadConstraints=spread(EXECUTORS))),
        ONE,
        {},
        "ScheduleAnyway",
    ),
    "the driver's anti-affinity is to its executors": (
        {"driver": in_pod(affinity=away_from(EXECUTORS))},
        ONE,
        {},
        "driver.podTemplate.spec.affinity.podAntiAffinity",
    ),
    "executors have anti-affinity to each other": (
        executor(minInstances=2, **in_pod(affinity=away_from(EXECUTORS))),
        ONE,
        {},
        "executor.podTemplate.spec.affinity.podAntiAffinity",
    ),
    "host ports": (in_pod(hostNetwork=True), ONE, {}, "hostNetwork: false"),
    "a quota wants limits": ({}, [*ONE, quota({"limits.cpu": "9"})], {}, "coreLimit"),
    "a quota wants a sidecar's requests": (
        manifest(executor={"sidecars": [SIDECAR]}),
        [*ONE, quota({"cpu": "9", "memory": "9Gi"})],
        {},
        "sidecars",
    ),
    "a quota is too small": (executor(memory="8g"), [*ONE, quota({"memory": "8Gi"})], {}, "4g"),
    "a default limit is too low": (
        executor(cores=4),
        [*ONE, limit_range(default={"cpu": "1"})],
        {},
        "coreLimit: '4'",
    ),
    "a maximum is too low": (
        executor(cores=4),
        [*ONE, limit_range(max={"cpu": "2"})],
        {},
        "cores: 2",
    ),
    "a minimum is too high": ({}, [*ONE, limit_range(min={"memory": "2Gi"})], {}, "memory"),
}


def assert_helps(report, job, objects, config):
    remedy = report.reasons[0].remedy
    new_job, new_config = follow(remedy, job, config)
    after = check(new_job, objects, new_config).verdict
    assert after == promised_verdict(remedy)
    assert after.is_better_than(report.verdict)
    parsed_config, parsed_job = read(new_job, new_config)
    assert queue_limit_fault(parsed_config, make_plan(parsed_config, parsed_job)) is None


@pytest.mark.parametrize(("job", "objects", "config", "advice"), FAULTS.values(), ids=FAULTS)
def test_each_kind_of_fault_has_a_remedy(job, objects, config, advice):
    report = check(job, objects, config)
    assert report.verdict == "never"
    assert advice in report.reasons[0].remedy
    assert_helps(report, job, objects, config)


SHIPPER = SIDECAR | {"args": ["--to", "logs.internal"], "env": [{"name": "A", "value": "hush"}]}
WANTS_REQUESTS = [*ONE, quota({"cpu": "9", "memory": "9Gi"})]


@pytest.mark.parametrize("field", ["containers", "initContainers"])
@pytest.mark.parametrize("job", [{}, manifest()], ids=["Job", "SparkApplication"])
def test_a_remedy_for_the_config_s_sidecar_gives_only_what_to_add(job, field):
    config = {"defaults": in_pod(**{field: [SHIPPER]})}
    report = check(job, WANTS_REQUESTS, config)
    assert "cpu: 100m" in report.reasons[0].remedy
    assert not re.search("hush|logs.internal|image", str(report))
    assert_helps(report, job, WANTS_REQUESTS, config)


def test_a_remedy_for_the_job_s_own_sidecar_leaves_out_its_values():
    report = check(in_pod(containers=[SHIPPER]), WANTS_REQUESTS)
    assert "merge this into `podTemplate.spec.containers` by name" in report.reasons[0].remedy
    assert "cpu: 100m" in report.reasons[0].remedy
    assert not re.search("hush|logs.internal", str(report))


def test_a_report_hides_a_secret_that_the_api_server_echoes():
    config = {"defaults": {"env": {"DB_PASS": "hush-1234"}}}
    denied = 'admission webhook "policy" denied the request: DB_PASS is "hush-1234"'
    failed = 'failed calling webhook "audit": cannot parse "hush-1234"'
    report = check({}, ONE, config, admitted={"driver": denied, "executor": failed})
    assert (str(report).count('"[redacted]"'), "hush" in str(report)) == (2, False)


# The job, the queue's limits, the cluster, and what the remedy must say.
TOO_LARGE_FOR_QUEUE = {
    "too many executors": (executor(instances=6), {"cpu": "4"}, ONE, "instances: 3"),
    "a minimum that must fall too": (
        executor(instances=6, minInstances=5),
        {"pods": "3"},
        ONE,
        "minInstances: 2",
    ),
    "dynamic allocation": (
        {"dynamicAllocation": {"enabled": True, "minExecutors": 6}},
        {"cpu": "4"},
        ONE,
        "minExecutors: 3",
    ),
    "one large executor": (executor(instances=1, memory="9g"), {"memory": "8Gi"}, ONE, "4g"),
    "a large driver": ({"driver": {"cores": 5}}, {"requests.cpu": "4"}, ONE, "cores: 2"),
    "a taint as well": (
        executor(instances=6),
        {"cpu": "4"},
        [node("a", 8, taints=[taint("ml")])],
        "operator: Exists",
    ),
}


def with_queue_limits(limits):
    return {"queues": {"default": {"limits": limits}}}


@pytest.mark.parametrize(
    ("job", "limits", "objects", "advice"), TOO_LARGE_FOR_QUEUE.values(), ids=TOO_LARGE_FOR_QUEUE
)
def test_a_job_that_is_too_large_for_its_queue_has_a_remedy(job, limits, objects, advice):
    config = with_queue_limits(limits)
    report = check(job, objects, config)
    assert (report.verdict, report.reasons[0].code) == ("never", "queue_limit")
    assert advice in report.reasons[0].remedy
    assert_helps(report, job, objects, config)


def test_a_remedy_that_makes_a_job_larger_keeps_it_within_its_queue():
    job, objects = executor(instances=3), [*ONE, limit_range(min={"memory": "2Gi"})]
    config = with_queue_limits({"memory": "8Gi"})
    report = check(job, objects, config)
    assert {reason.code for reason in report.reasons} == {"limit_range"}
    assert "instances: 2" in report.reasons[0].remedy
    assert_helps(report, job, objects, config)


def test_no_edit_is_promised_if_no_job_fits_the_queue():
    (reason,) = check({}, ONE, with_queue_limits({"pods": "1"})).reasons
    assert reason.remedy == "Ask for less, use another queue, or raise `queues.default.limits`."


def test_a_size_that_starts_now_beats_a_slightly_larger_one_that_waits():
    objects = [node("a", 8, "64Gi"), pod("hog", 1, "4Gi", nodeName="a")]
    remedy = check(executor(instances=1, memory="60g"), objects).reasons[0].remedy
    assert promised_verdict(remedy) == "fits"


@pytest.mark.parametrize(
    "key", ["node-role.kubernetes.io/control-plane", "node.kubernetes.io/not-ready"]
)
def test_the_cluster_s_own_taints_are_not_to_be_tolerated(key):
    assert "tolerations" not in str(check({}, [node("a", taints=[taint(key)])]))


def test_a_driver_that_may_displace_executors_is_steered_away():
    objects = [node("big", 16, "64Gi"), node("small", 2, "4Gi", labels={"size": "small"})]
    job = executor(instances=1, cores=16)
    (warning,) = check(job, objects).reasons

    steered, _ = follow(warning.remedy, job)

    assert steered["driver"] == in_pod(nodeSelector={"size": "small"})
    assert check(steered, objects).reasons == ()


nodes = st.lists(
    st.fixed_dictionaries(
        {
            "cpu": st.sampled_from([2, 4, 16]),
            "memory": st.sampled_from(["4Gi", "16Gi", "64Gi"]),
            "labels": st.dictionaries(st.sampled_from(["disk", ZONE]), st.sampled_from("xy")),
            "taints": st.lists(st.builds(taint, st.sampled_from(["ml", "batch"])), max_size=1),
        }
    ),
    min_size=1,
    max_size=4,
).map(lambda specs: [node(f"n{index}", **spec) for index, spec in enumerate(specs)])
others = st.lists(
    st.sampled_from(
        [
            pod("hog", 2, "3Gi", nodeName="n0"),
            quota({"cpu": "6"}, name="small"),
            quota({"limits.cpu": "40"}),
            limit_range(max={"memory": "8Gi"}),
        ]
    ),
    max_size=2,
)
rules = st.fixed_dictionaries(
    {},
    optional={
        "nodeSelector": st.fixed_dictionaries({"disk": st.sampled_from("xz")}),
        "tolerations": st.just([{"key": "ml", "operator": "Exists"}]),
        "affinity": st.sampled_from(
            [requiring([(ZONE, "In", "x")]), away_from(EXECUTORS), near({"app": "db"})]
        ),
    },
)
sizes = st.fixed_dictionaries(
    {
        "cores": st.sampled_from([1, 1, 1, 3, 20]),
        "memory": st.sampled_from(["1g", "1g", "8g", "60g"]),
    }
)
queue_limits = st.sampled_from([{}, {}, {"cpu": "6"}, {"memory": "20Gi", "limits.cpu": "3"}])


@st.composite
def jobs(draw):
    roles = {
        "driver": draw(sizes),
        "executor": draw(sizes) | {"instances": draw(st.integers(1, 4))},
    }
    if draw(st.booleans()):
        return manifest(**{name: role | draw(rules) for name, role in roles.items()})
    roles["executor"]["minInstances"] = draw(st.integers(1, roles["executor"]["instances"]))
    return {name: role | in_pod(**draw(rules)) for name, role in roles.items()}


@pytest.mark.long
@settings(max_examples=100, deadline=None)
@given(jobs(), nodes, others, rules, queue_limits)
def test_following_a_remedy_improves_the_verdict(job, nodes, others, platform_rules, limits):
    objects, config = nodes + others, {"defaults": in_pod(**platform_rules)}
    config |= with_queue_limits(limits)
    report = check(job, objects, config)
    if report.verdict is Verdict.FITS:
        assert report.executors_placed == report.executors_wanted
    elif promised_verdict(report.reasons[0].remedy):
        assert_helps(report, job, objects, config)
    else:
        event(f"no remedy for {report.verdict}")
        assert "In the" not in report.reasons[0].remedy
