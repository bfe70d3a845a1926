from datetime import date, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from orchestrator import BerthError, Client, InvalidInput
from tests.support.artifacts import write_files
from tests.support.specs import MAIN, record_of

TEMPLATE = "spark.kubernetes.driver.podTemplateFile"


async def test_a_path_gives_the_job_that_berth_submit_gives(simulated, call, tmp_path):
    files = {
        "app/job.yaml": f"\ufeffname: x\r\nmain: job.py\r\nsparkConf: {{{TEMPLATE}: pod.yaml}}\r\n",
        "app/pod.yaml": "metadata: {labels: {from: template}}",
        "app/job.py": "",
    }
    write_files(tmp_path, files)
    async with simulated() as berth:
        for path in ("app/job.yaml", "app/job.py"):
            key = "--idempotency-key", path  # A repeat must be the same job, with the same code.
            job_id = (await call("submit", path, "--server", berth.server, *key)).out.strip()
            for spelling in (path, tmp_path / path):
                assert (await berth.submit(spelling, idempotency_key=path)).id == job_id
        assert [job.labels async for job in berth.jobs(name="x")] == [{"from": "template"}]
        write_files(tmp_path, {"elsewhere/job.yaml": files["app/job.yaml"]})
        moved = await berth.submit("elsewhere/job.yaml", base="app", idempotency_key="app/job.yaml")
        assert [job.id async for job in berth.jobs(name="x")] == [moved.id]
        assert (await berth.check("app/job.yaml"))["name"] == "x"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "job.yaml: Cannot be read"),
        (f"main: {MAIN}\nretrys: 1", "job.yaml:2: retrys"),
        (f"main: {MAIN}\n\nqueue: etll", "job.yaml:3: queue"),
        ("main: gone.py", "job.yaml:1: main"),
        (f"main: {MAIN}\n---\nmain: {MAIN}", "holds 2 jobs"),
    ],
)
async def test_a_bad_file_is_refused_with_its_line(simulated, tmp_path, content, said):
    write_files(tmp_path, {"app/job.yaml": content} if content else {})
    async with simulated() as berth:
        with pytest.raises(InvalidInput, match=said):
            await berth.submit(tmp_path / "app/job.yaml")
        assert [job async for job in berth.jobs()] == []


async def test_a_time_may_be_a_local_datetime_a_date_or_text(simulated):
    async with simulated() as berth:
        time = (await berth.submit({"main": MAIN})).submitted_at
        local = time.astimezone().replace(tzinfo=None)
        for since in (time, local, local.date(), time.isoformat()):
            assert [job async for job in berth.jobs(since=since, until=date(2999, 1, 1))]
        assert not [job async for job in berth.jobs(since=local + timedelta(seconds=1))]


async def test_an_older_server_that_ignores_a_filter_is_not_believed():
    async def every_job(_):  # A stand-in for the first release.
        job = record_of().model_dump(mode="json", exclude={"labels"})
        return web.json_response({"items": [job], "next": None})

    app = web.Application()
    app.router.add_get("/v1/jobs", every_job)
    async with TestServer(app) as old, Client(str(old.make_url(""))) as client:
        assert len([job async for job in client.jobs(queue="default")]) == 1
        with pytest.raises(BerthError, match="too old"):
            await anext(client.jobs(user="nobody"))
