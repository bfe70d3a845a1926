import pytest

from tests.support.cases import FILE_CASES, assert_report_is_expected, expectation, unmentioned

STATUS_OF_RENDER = {"loads": 0, "invalid": 2}


@pytest.mark.parametrize("case", FILE_CASES, ids=lambda case: case.name)
async def test_each_file_from_another_tool_gives_its_outcome(call, monkeypatch, case):
    monkeypatch.chdir(case)
    expected = expectation(case)
    config = ["--config", "berth.yaml"] if (case / "berth.yaml").exists() else []
    job = ["job.yaml", *config, *expected.get("flags", [])]
    if expected["outcome"] in STATUS_OF_RENDER:
        result = await call("render", *job)
        assert result.status == STATUS_OF_RENDER[expected["outcome"]], result.err
    else:
        result = await call(*(check := ("check", *job, "--cluster", "cluster.yaml")))
        (report,) = (await call(*check, "-o", "json")).objects
        assert_report_is_expected(report, expected)
    assert unmentioned(expected["mentions"], result.out + result.err) == []
