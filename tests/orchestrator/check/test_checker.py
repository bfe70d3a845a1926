import json
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.check import Report, check_files
from orchestrator.errors import InvalidInput
from tests.orchestrator.check.jobs import BASE, check, follow, in_pod
from tests.simulator.objects import node, pod, taint
from tests.support.cases import CASES, assert_report_is_expected, expectation, unmentioned

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "placement"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_gives_its_outcome(case):
    expected = expectation(case)
    cluster, config = (next(case.glob(name), None) for name in ("cluster.yaml", "berth.yaml"))
    files = {"cluster": cluster or EXAMPLE / "cluster.yaml", "config": config}
    if expected["outcome"] == "invalid":
        with pytest.raises(InvalidInput) as refused:
            check_files(case / "job.yaml", **files)
        output = f"{refused.value.message} {refused.value.remedy}"
    else:
        report = check_files(case / "job.yaml", **files)
        assert_report_is_expected(report.to_json(), expected)
        assert Report.from_json(report.to_json()) == report
        output = f"{report} {[reason.code for reason in report.reasons]}"
    assert unmentioned(expected["mentions"], output) == []


def test_the_json_form():
    report = check({"executor": {"instances": 3, "cores": 2}}, [node("a", 6)]).to_json()
    (reason,) = report.pop("reasons")

    assert report == {
        "name": "etl",
        "verdict": "partial",
        "driver": {"node": "a"},
        "summary": "2 of 3 executors placed",
        "executors": {"wanted": 3, "placed": 2, "nodes": {"a": 2}, "afterScaleUp": 2},
        "unmodelled": [],
        "newNodes": [],
        "victims": [],
        "warnings": [],
    }
    assert list(reason) == ["code", "message", "remedy"]
    assert reason["code"] == "insufficient_resources"


def test_a_declared_pool_scales_from_zero():
    pool = {"name": "big", "maxNodes": 9, "allocatable": {"cpu": 16, "memory": "58Gi"}}
    report = check({"executor": {"instances": 4, "cores": 8}}, [node("a")], {"nodePools": [pool]})
    assert (report.verdict, report.launches) == ("scale-up", True)
    assert "add 2 nodes to pool big" in report.reasons[0].remedy


def test_a_report_of_an_older_server_is_read():
    report = check({}, [node("a", 8)])
    old = {
        k: v for k, v in report.to_json().items() if k not in ("newNodes", "victims", "warnings")
    }
    del old["executors"]["afterScaleUp"]
    assert Report.from_json(old) == report


@pytest.mark.parametrize(
    ("most", "after", "said"),
    [
        (9, 8, "pools grow for the rest: the autoscaler should add 3 nodes to pool big"),
        (2, 4, "runs with 4 of its 8 executors"),
        (1, 2, "No pool that Berth sees can grow"),
    ],
)
def test_partial_says_whether_pools_can_grow_for_the_rest(most, after, said):
    size = {"cpu": 9, "memory": "16Gi"}
    pool = {"name": "big", "maxNodes": most, "allocatable": size, "labels": {"pool": "big"}}
    job, nodes = {"executor": {"instances": 8, "cores": 4}}, [node("a", 9, labels={"pool": "big"})]
    report = check(job, nodes, {"nodePools": [pool]})

    assert (report.verdict, report.executors_placed) == ("partial", 2)
    assert report.executors_after_scale_up == after
    assert sum(it.count for it in report.new_nodes) == (after - 2) // 2
    assert said in report.reasons[0].remedy
    assert (report.reasons[0].code == "pool_at_maximum") == (after < 8)


def test_the_victims_of_a_job_are_named():
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}
    cluster = [node("a"), high, pod("small", 1, nodeName="a"), pod("large", 3, nodeName="a")]
    report = check(in_pod(priorityClassName="high") | {"executor": {"instances": 3}}, cluster)

    assert (report.verdict, report.victims) == ("fits", ("default/large", "default/small"))
    assert "preempts   default/large, default/small" in str(report)
    assert check({}, cluster).victims == ()


@pytest.mark.parametrize(
    ("driver", "is_warned"), [({}, True), ({"priorityClassName": "high"}, False)]
)
def test_an_executor_that_would_evict_its_driver_draws_a_warning(driver, is_warned):
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}
    job = {
        "driver": in_pod(**driver),
        "executor": in_pod(priorityClassName="high") | {"instances": 4},
    }
    report = check(job, [node("a"), high])

    assert (report.verdict, report.executors_placed, report.victims) == ("partial", 3, ())
    assert ("executor_may_preempt_driver" in [it.code for it in report.reasons]) == is_warned


def test_a_driver_is_at_risk_though_other_victims_would_do():
    high = {"kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100}
    started = {"status": {"startTime": "2026-01-01T00:00:00Z"}}
    cluster = [node("a", 3), high, *(pod(name, nodeName="a") | started for name in "bc")]
    report = check({"executor": in_pod(priorityClassName="high") | {"instances": 2}}, cluster)
    assert (report.verdict, report.victims) == ("fits", ("default/b", "default/c"))
    assert [reason.code for reason in report.reasons] == ["executor_may_preempt_driver"]


def test_a_check_of_files_has_the_job_s_warnings_and_says_what_was_not_seen(tmp_path):
    (tmp_path / "job.yaml").write_text(
        "main: local:///a.py\nsparkConf: {spark.executor.memroy: 1g}"
    )
    unseen = {
        "kind": "SnapshotInfo",
        "metadata": {"name": "berth"},
        "unseen": {"NodePool": "denied"},
    }
    (tmp_path / "cluster.json").write_text(json.dumps([node("a"), unseen]))
    typo, blind = check_files(tmp_path / "job.yaml", cluster=tmp_path / "cluster.json").warnings
    assert ("memroy" in typo, "NodePool" in blind) == (True, True)


def test_a_job_that_waits_is_held():
    report = check({}, [node("a"), pod("hog", 4, nodeName="a")])
    assert (report.verdict, report.launches) == ("wait", False)


async def test_check_and_submission_agree_on_a_queue_s_limits(simulated):
    job = BASE | {"queue": "etl", "executor": {"instances": 6}}
    async with simulated(queues={"etl": {"limits": {"cpu": "4"}}}) as client:
        report = await client.check(job)
        with pytest.raises(InvalidInput) as refused:
            await client.submit(job)
        (reason,) = report["reasons"]
        assert (report["verdict"], reason["code"]) == ("never", refused.value.code)
        assert reason["message"] in refused.value.message

        smaller, _ = follow(reason["remedy"], job)
        assert (await client.wait((await client.submit(smaller)).id)).state == "succeeded"


def test_a_toleration_that_runs_out_draws_a_warning():
    tolerations = [{"key": "drain", "effect": "NoExecute", "tolerationSeconds": 60}]
    report = check(
        in_pod(tolerations=tolerations), [node("a", taints=[taint("drain", "", "NoExecute")])]
    )
    assert report.verdict == "fits"
    assert "evicted after 60 s" in report.reasons[0].message


def test_a_file_with_several_jobs_is_refused(tmp_path):
    (tmp_path / "jobs.yaml").write_text("main: local:///a.py\n---\nmain: local:///b.py\n")
    with pytest.raises(InvalidInput, match="holds 2 jobs"):
        check_files(tmp_path / "jobs.yaml", cluster=EXAMPLE / "cluster.yaml")


def test_the_pytest_example_passes():
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_placement.py"]
    result = subprocess.run(command, cwd=EXAMPLE, capture_output=True, text=True, check=False)
    assert "1 passed" in result.stdout, result.stdout


def test_the_manual_shows_the_example_as_it_is():
    manual = (ROOT / "docs" / "placement.md").read_text()
    files = {
        name: EXAMPLE / f"{file}.yaml"
        for name, file in (("cluster", "cluster"), ("config", "berth"))
    }
    assert str(check_files(EXAMPLE / "too-big.yaml", **files)) in manual
    assert (EXAMPLE / "test_placement.py").read_text() in manual
