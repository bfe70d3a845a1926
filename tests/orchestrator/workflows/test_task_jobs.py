import asyncio
from pathlib import Path

import pytest

from orchestrator import Client, InvalidInput
from orchestrator.backends.simulated import SimulatedRun
from orchestrator.workflows.identity import KEY_LABEL
from orchestrator.workflows.preparing import prepare_job
from orchestrator.workflows.task_jobs import TaskJobs
from tests.orchestrator.api.requests import JOB
from tests.support.artifacts import write_files
from tests.support.servers import eventually, reaches


def prepared(job=JOB, folder=Path(), key="k"):
    return prepare_job(job, folder, labels={KEY_LABEL: key}, render=lambda text, _: text)


async def test_only_the_keys_own_job_is_cancelled(team):
    ann = team["ann"]
    own = await (jobs := TaskJobs(ann, "k", pytest.fail)).start(prepared())
    others = await TaskJobs(ann, "l", pytest.fail).start(prepared(key="l")), await ann.rerun(own.id)
    assert await TaskJobs(ann, "k", pytest.fail, only="earlier").cancel() == []
    assert [(job.id, job.state) for job in await jobs.cancel()] == [(own.id, "cancelled")]
    assert not any([(await ann.get(job.id)).cancel_requested for job in others])


async def test_a_job_that_is_stopping_is_waited_for_and_then_replaced(team, monkeypatch):
    ann, warnings, may_stop, stop = team["ann"], [], asyncio.Event(), SimulatedRun.stop

    async def stop_slowly(run):
        await may_stop.wait()
        await stop(run)

    monkeypatch.setattr(SimulatedRun, "stop", stop_slowly)
    first = await (jobs := TaskJobs(ann, "k", warnings.append)).start(prepared())
    await reaches(ann, first.id, "running")
    await ann.cancel_matching(name=first.name)
    starting = asyncio.create_task(jobs.start(prepared()))
    try:
        await eventually(lambda: warnings)
        assert [job.id async for job in ann.jobs()] == [first.id]
    finally:
        may_stop.set()
    assert (await starting).id != first.id


async def test_a_submission_that_is_interrupted_can_be_cancelled(team):
    sending, may_arrive = asyncio.Event(), asyncio.Event()

    class Slow(Client):
        async def submit(self, *arguments, **options):
            sending.set()
            await may_arrive.wait()
            return await super().submit(*arguments, **options)

    async with Slow(team["ann"].server, token=team.tokens["ann"]) as client:
        starting = asyncio.create_task(
            (jobs := TaskJobs(client, "k", pytest.fail)).start(prepared())
        )
        await sending.wait()
        starting.cancel()
        may_arrive.set()
        with pytest.raises(asyncio.CancelledError):
            await starting
        assert [job.state for job in await jobs.cancel()] == ["cancelled"]


@pytest.mark.parametrize("line", ["queue: none", "schedule: {cron: '@daily'}"])
async def test_the_servers_refusal_names_the_line(team, tmp_path, line):
    write_files(tmp_path, {"etl/job.yaml": f"main: job.py\n{line}", "etl/job.py": ""})
    with pytest.raises(InvalidInput, match=rf"job\.yaml:2: {line.partition(':')[0]}: "):
        await TaskJobs(team["ann"], "k", pytest.fail).start(prepared("etl/job.yaml", tmp_path))
