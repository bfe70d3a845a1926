import pytest

from tests.support.servers import get_json, reaches, reason_with
from tests.support.specs import MAIN


def queues(memory, **defaults):
    return {"etl": {"defaults": {"executor": {"memory": memory}, "retryDelay": 0, **defaults}}}


async def config_of_job(client, job, query=""):
    status, config = await get_json(client, f"/v1/jobs/{job.id}/config{query}")
    assert status == 200, config
    values = {each["path"]: (each["value"], each["source"]) for each in config.pop("values")}
    return config, values


async def test_an_ended_jobs_config_is_what_it_ran_with_whatever_the_config_says_now(
    simulated, database
):
    before = queues("2g", retries=3, env={"DB_PASSWORD": "hush-hush"})
    async with simulated(queues=before, database=database) as client:
        job = await client.submit({"main": MAIN, "queue": "etl", "args": ["--day", "1"]})
        await client.wait(job.id)
        config, values = await config_of_job(client, job)
    assert config == {"name": "main", "attempt": 1, "stored": True, "podsDiffer": False}
    assert values["retries"] == (3, "queues.etl.defaults")
    assert values["args"] == (["--day", "1"], "job")
    assert values["driver.metadata.labels.berth.dev/job-id"] == (job.id, "berth")
    assert values["sparkConf.spark.executor.memory"] == ("2048m", "queues.etl.defaults")
    assert ("DB_PASSWORD" in str(values), "hush" in str(values)) == (True, False)
    for edited in (queues("8g"), {}):
        async with simulated(queues=edited, database=database) as client:
            assert await config_of_job(client, job) == (config, values)


async def test_a_queued_job_shows_what_it_would_get_and_each_attempt_what_it_got(simulated):
    fields = {"main": MAIN, "queue": "etl", "timeout": "1s"}
    async with simulated(job_seconds=600, maxRunning=1, queues=queues("2g", retries=1)) as client:
        blocker = await client.submit({"main": MAIN})
        await reaches(client, blocker.id, "running")
        job = await client.submit(fields)
        config, _ = await config_of_job(client, job)
        assert (config["attempt"], config["stored"]) == (None, False)
    async with simulated(job_seconds=600, maxRunning=1) as client:
        await reason_with(client, job.id, "unknown_queue")
        status, problem = await get_json(client, f"/v1/jobs/{job.id}/config")
        assert (status, problem["code"]) == (409, "config_changed")
    async with simulated(job_seconds=600, queues=queues("3g", retries=5)) as client:
        assert len((await client.wait(job.id)).attempts) == 2
        for query, number in [("", 2), ("?attempt=1", 1)]:
            config, values = await config_of_job(client, job, query)
            assert config["attempt"] == number
            assert values["driver.metadata.labels.berth.dev/attempt"][0] == str(number)
            assert values["sparkConf.spark.executor.memory"][0] == "3072m"
            assert values["retries"] == (1, "the config at submission")


@pytest.mark.parametrize(("attempt", "status"), [("2", 404), ("0", 400), ("9" * 30, 400)])
async def test_an_attempt_that_never_was_is_named(simulated, attempt, status):
    async with simulated() as client:
        job = await client.wait((await client.submit({"main": MAIN})).id)
        found, problem = await get_json(client, f"/v1/jobs/{job.id}/config?attempt={attempt}")
    assert (found, "attempt" in problem["message"]) == (status, True)
