import pytest

from tests.orchestrator.check.jobs import check, in_pod
from tests.simulator.objects import node, pod, taint


def full(name, **fields):
    return [node(name, **fields), pod(f"hog-{name}", 4, nodeName=name)]


BATCH, WEB = {"labels": {"pool": "batch"}}, {"labels": {"pool": "web"}}
CLUSTERS = {
    "one node is cordoned, and the others are full": (
        [node("a", unschedulable=True, **BATCH), *full("b", **BATCH)],
        "insufficient_resources",
    ),
    "the only chosen node is cordoned": (
        [node("a", unschedulable=True, **BATCH), *full("b", **WEB), node("c", **WEB)],
        "node_cordoned",
    ),
    "the chosen nodes are tainted, and outnumbered": (
        [node("a", 1, "1Gi", taints=[taint("batch")], **BATCH), node("b", **WEB), node("c", **WEB)],
        "untolerated_taint",
    ),
    "some chosen nodes are kept for others, and the rest are full": (
        [*(node(name, taints=[taint("ml")], **BATCH) for name in "ab"), *full("c", **BATCH)],
        "insufficient_resources",
    ),
    "no node is chosen, and all are tainted": (
        [node("a", taints=[taint("web")], **WEB)],
        "node_label_mismatch",
    ),
}


@pytest.mark.parametrize(("objects", "code"), CLUSTERS.values(), ids=CLUSTERS)
def test_the_code_is_that_of_the_nodes_that_the_job_aims_at(objects, code):
    report = check(in_pod(nodeSelector={"pool": "batch"}), objects)
    assert [reason.code for reason in report.reasons] == [code, code]


def test_a_job_with_a_gpu_aims_at_the_nodes_that_have_one():
    gpus = node("g", room={"nvidia.com/gpu": "1"}, taints=[taint("nvidia.com/gpu")])
    job = {"executor": {"gpu": {"name": "nvidia.com/gpu", "quantity": 1}}}
    assert [it.code for it in check(job, [node("a"), node("b"), gpus]).reasons] == [
        "untolerated_taint"
    ]
