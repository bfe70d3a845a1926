import pytest

from tests.orchestrator.check.jobs import check, in_pod, manifest
from tests.simulator.objects import limit_range, node, pod, quota, requiring, taint

SSD = in_pod(nodeSelector={"disk": "ssd"})
SPOT_RULE = {"key": "spot", "operator": "In", "values": ["true"]}


@pytest.mark.parametrize(
    ("job", "config", "place"),
    [
        ({"executor": SSD}, {}, "the job's executor.podTemplate.spec.nodeSelector"),
        (
            manifest(executor={"nodeSelector": {"disk": "ssd"}}),
            {},
            "the job's spec.executor.nodeSelector",
        ),
        ({"sparkConf": {"spark.kubernetes.node.selector.disk": "ssd"}}, {}, "the job's sparkConf"),
        ({}, {"defaults": SSD}, "the config's defaults.podTemplate.spec.nodeSelector"),
        (
            {"queue": "etl"},
            {"queues": {"etl": {"defaults": SSD}}},
            "the config's queues.etl.defaults",
        ),
        (
            {},
            {"plugins": {"k8s": {"default-affinity": requiring([("disk", "Exists")])}}},
            "the config's plugins.k8s.default-affinity",
        ),
        (
            {"interruptible": True},
            {"defaults": {"interruptible": {"requirement": SPOT_RULE}}},
            "the config's defaults.interruptible.requirement",
        ),
    ],
)
def test_a_reason_names_the_layer_that_brought_the_rule(job, config, place):
    assert f"from {place}" in check(job, [node("a")], config).reasons[0].message


def test_a_memory_request_is_shown_as_its_sum():
    sidecar = {"name": "proxy", "image": "proxy", "resources": {"requests": {"memory": "1Gi"}}}
    config = {"defaults": {"executor": {"memory": "12g", **in_pod(containers=[sidecar])}}}

    (reason,) = check({}, [node("b")], config).reasons

    assert (
        "- b: needs 17.8Gi memory, has at most 14.6Gi free of 16Gi (3.2Gi short)" in reason.message
    )
    assert "12288Mi heap + 4915Mi overhead (0.4 of the heap) = 17203Mi" in reason.message
    assert "the rest of the pod adds 1Gi" in reason.message
    assert "the config's defaults" in reason.message


def test_a_thousand_nodes_read_in_ten_lines():
    nodes = [node(f"n{i}", taints=[taint("team", f"t{i % 50}")]) for i in range(1000)]
    (reason,) = check({}, [*nodes, node("tiny", 1)]).reasons

    lines = reason.message.splitlines()
    assert len(lines) <= 10
    assert lines[1] == "- tiny: needs 1 cpu, has none free of 1"
    assert lines[2] == "- 20 nodes (n0, n100 and 18 more): untolerated taint team=t0:NoSchedule"
    assert lines[6] == "- 920 other nodes: untolerated taint (920)"


def test_a_label_that_some_of_the_nodes_lack_is_said_to_be_lacking():
    nodes = [node("a", labels={"pool": "web"}), node("b")]
    report = check(in_pod(nodeSelector={"pool": "batch"}), nodes)
    assert "fails pool=batch (has web, or no such label)" in report.reasons[0].message


def test_both_roles_are_explained_at_once():
    report = check({}, [node("a", taints=[taint("ml")])])
    assert [reason.message.splitlines()[0] for reason in report.reasons] == [
        "No node could ever take the driver:",
        "No node could ever take an executor:",
    ]
    assert str(report).count("Remedy:") == 1


def test_never_describes_an_idle_cluster_and_wait_the_present_one():
    objects = [node("a", 8), pod("hog", 6, nodeName="a")]
    waiting, hopeless = (check({"executor": {"cores": n}}, objects).reasons[0] for n in (4, 9))
    assert "needs 4 cpu, has at most 1 free of 8" in waiting.message
    assert "needs 9 cpu, has at most 7 free of 8" in hopeless.message


@pytest.mark.parametrize(
    ("policy", "code", "text"),
    [
        (quota({"cpu": "2"}), "quota_exceeded", "needs 2 of cpu, and 1 of 2 would be in use"),
        (limit_range(max={"cpu": "1"}), "limit_range", "allows at most 1 of cpu"),
        (limit_range(default={"cpu": "1"}), "limit_range", "a request of 2 and a limit of 1"),
    ],
)
def test_a_policy_is_named_with_its_figures(policy, code, text):
    (reason,) = check({"executor": {"cores": 2}}, [node("a", 8), policy]).reasons
    assert reason.code == code
    assert text in reason.message
