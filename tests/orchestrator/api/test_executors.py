import pytest

from orchestrator.store import Store
from tests.support.servers import reaches
from tests.support.specs import MAIN


@pytest.fixture
async def job_id(team):
    job = await team["ann"].submit({"main": MAIN, "queue": "team"})
    await reaches(team["ann"], job.id, "running")
    async with Store.open(team.database, as_server=False) as store:
        await store.executor_logs.save(await store.get_job(job.id), 3, "It died.", b"last words\n")
    return job.id


async def test_those_who_may_read_the_driver_s_log_may_read_an_executor_s(team, job_id):
    for user, status in {"ann": 200, "bob": 200, "ops": 200, "eve": 403, "wall": 403}.items():
        for path in ("logs?executor=3", "executors"):
            async with team.request(user, "GET", f"/v1/jobs/{job_id}/{path}") as answer:
                assert answer.status == status, (user, path)


@pytest.mark.parametrize(
    ("query", "status", "text"),
    [
        ("executor=3&offset=5", 200, "words\n"),
        ("executor=4", 404, "There is output of these: 3."),
        ("executor=", 400, "executor"),
        ("executor=one", 400, "such as 1"),
        ("executors=3", 400, "Did you mean"),
    ],
)
async def test_no_mistaken_request_gets_the_driver_s_log_instead(team, job_id, query, status, text):
    async with team.request("ann", "GET", f"/v1/jobs/{job_id}/logs?{query}") as answer:
        assert (answer.status, text in await answer.text()) == (status, True)
