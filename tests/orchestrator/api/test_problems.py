import pytest
from yarl import URL

from tests.orchestrator.api.requests import JOB, YAML, problem


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/v1/jobs/nope", 404),
        ("GET", "/v1/jobs/nope/events", 404),
        ("GET", "/v1/jobs/nope/logs", 404),
        ("POST", "/v1/jobs/nope/cancel", 404),
        ("GET", "/v2", 404),
        ("DELETE", "/v1/jobs", 405),
        ("GET", "/v1/jobs?limit=1001", 400),
        ("GET", "/v1/jobs?state=done", 400),
        ("GET", "/v1/jobs?cursor=x", 400),
        ("GET", "/v1/events?after=" + "9" * 30, 400),
        ("PUT", "/v1/bundles/abc", 400),
    ],
)
async def test_every_error_is_a_problem_document(http, method, path, status):
    assert (await problem(http.request(method, path)))[0] == status


async def test_text_that_cannot_be_stored_is_the_callers_fault_wherever_it_is(http):
    for bad in ("\ud800", "\0"):
        for path, job in (
            ("/v1/jobs", {**JOB, "sparkConf": {f"spark.a{bad}": "1"}}),
            ("/v1/check", {**JOB, "podTemplate": {"metadata": {"annotations": {bad: "1"}}}}),
            ("/batches", {"file": JOB["main"], "conf": {f"spark.a{bad}": "1"}}),
        ):
            status, body = await problem(http.post(path, json=job))
            assert status in (400, 422)
            assert "NUL or half a surrogate pair" in body["message"]
    for bad in ("%ED%A0%80", "%00", "%FF"):
        assert (await problem(http.get(URL(f"/v1/jobs?queue={bad}", encoded=True))))[0] == 400


@pytest.mark.parametrize(("copies", "status"), [(1000, 400), (20, 422)])
async def test_aliases_give_a_job_no_more_room_than_its_body_has(http, berth, copies, status):
    job = f"main: {JOB['main']}\nargs: [&a {'x' * 100_000}{', *a' * copies}]"
    assert (await problem(http.post("/v1/jobs", data=job, headers=YAML)))[0] == status
    assert [each async for each in berth.jobs()] == []
