import pytest

from tests.orchestrator.api.requests import problem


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
