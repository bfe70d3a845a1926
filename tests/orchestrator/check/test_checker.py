import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from orchestrator.check import check_files
from orchestrator.errors import InvalidInput
from tests.orchestrator.check.jobs import BASE, check, follow, in_pod
from tests.simulator.objects import node, pod, taint

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "placement"
CASES = sorted(path.parent for path in (ROOT / "tests" / "data" / "cases").glob("*/job.yaml"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case_gives_its_outcome(case):
    expected = yaml.safe_load((case / "expect.yaml").read_text())
    cluster, config = (next(case.glob(name), None) for name in ("cluster.yaml", "berth.yaml"))
    try:
        report = check_files(
            case / "job.yaml", cluster=cluster or EXAMPLE / "cluster.yaml", config=config
        )
        outcome, output = report.verdict if report.launches else "unschedulable", str(report)
    except InvalidInput as error:
        outcome, output = "invalid", f"{error.message} {error.remedy}"

    assert outcome == expected["outcome"]
    assert [it for it in expected["mentions"] if it.lower() not in output.lower()] == []


def test_the_json_form():
    report = check({"executor": {"instances": 3, "cores": 2}}, [node("a", 6)]).to_json()
    (reason,) = report.pop("reasons")

    assert report == {
        "name": "etl",
        "verdict": "partial",
        "driver": {"node": "a"},
        "executors": {"wanted": 3, "placed": 2, "nodes": {"a": 2}},
        "unmodelled": [],
    }
    assert list(reason) == ["code", "message", "remedy"]
    assert reason["code"] == "insufficient_resources"


def test_a_declared_pool_scales_from_zero():
    pool = {"name": "big", "maxNodes": 9, "allocatable": {"cpu": 16, "memory": "58Gi"}}
    report = check({"executor": {"instances": 4, "cores": 8}}, [node("a")], {"nodePools": [pool]})
    assert (report.verdict, report.launches) == ("scale-up", True)
    assert "add 2 nodes to pool big" in report.reasons[0].remedy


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
