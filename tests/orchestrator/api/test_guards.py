import asyncio
import contextlib
import resource
import socket
import subprocess

import aiohttp
import psutil
import pytest

from orchestrator import BerthError, Client, Forbidden, InvalidInput, TooMany, Unavailable
from orchestrator.access.identity import Grant
from orchestrator.store import Store
from orchestrator.store.logs import LogChunk
from tests.orchestrator.api.requests import problem
from tests.support.commands import berth
from tests.support.postgres import own_postgres
from tests.support.servers import eventually, log_of, reaches, server_process
from tests.support.specs import MAIN, record_of

JOB = {"main": MAIN}


async def status_of(call):
    with pytest.raises(BerthError) as refusal:
        await call
    return refusal.value.status


async def drained(stream):
    return [each async for each in stream]


async def test_tokens_close_a_running_server_and_each_role_keeps_to_its_own(simulated, tmp_path):
    async def token(*arguments):
        return await berth("token", *arguments, "--data-dir", tmp_path / "data")

    async with (
        simulated(job_seconds=600, queues={"etl": {}}) as anyone,
        contextlib.AsyncExitStack() as stack,
    ):
        assert await anyone.submit(JOB)
        made = await asyncio.gather(
            token("create", "etl", "--queue", "etl"),
            token("create", "--user", "reports"),
            token("create", "wall", "--role", "viewer"),
            token("create", "ops", "--role", "admin"),
        )
        etl, reports, wall, ops = [
            await stack.enter_async_context(Client(anyone.server, token=each.out.strip()))
            for each in made
        ]
        job = await etl.submit(JOB, idempotency_key="k")
        assert (job.user, job.queue) == ("etl", "etl")
        assert (await reports.submit(JOB, idempotency_key="k")).id != job.id
        assert await status_of(anyone.get(job.id)) == 401
        assert (await wall.get(job.id)).id == job.id
        for call in (
            etl.submit(JOB | {"queue": "default"}),
            etl.check(JOB | {"namespace": "kube-system"}),
            *(wall.submit(JOB), wall.upload(b""), wall.cancel(job.id)),
            *(reports.cancel(job.id), log_of(reports, job.id)),
        ):
            assert await status_of(call) == Forbidden.status
        assert await log_of(etl, job.id) == await log_of(ops, job.id)
        assert (await ops.cancel(job.id)).state == "cancelled"

        later = await etl.submit(JOB)
        await anext(stream := etl.events(later.id))
        assert (await token("revoke", "etl")).status == 0
        await ops.cancel(later.id)
        assert await status_of(drained(stream)) == 401
        assert await status_of(etl.get(job.id)) == 401
        listed = await token("list")
        assert (listed.out.count("valid"), listed.out.count("revoked"), "berth_" in listed.out) == (
            3,
            1,
            False,
        )
        async with aiohttp.request("GET", f"{anyone.server}/readyz") as response:
            assert response.status == 200


async def test_wrong_tokens_are_limited_and_keep_out_no_good_one(simulated, tmp_path):
    async with Store.open(f"sqlite:///{tmp_path}/data/berth.db") as store:
        _, good = await store.tokens.create(Grant(user="etl", role="viewer"))
    async with simulated() as anyone, aiohttp.ClientSession(anyone.server) as http:

        async def answer_to(token):
            async with http.get("/v1/jobs", headers={"Authorization": f"Bearer {token}"}) as answer:
                return answer.status, answer.headers.get("Retry-After")

        guesses = await asyncio.gather(*(answer_to(f"berth_{n}") for n in range(100)))
        assert set(guesses) == {(401, None), (429, "1")}
        assert await answer_to(good) == (200, None)
        assert await answer_to("") == (401, None)  # Livy's clients wait to be asked for one.


async def test_tls(tmp_path, snapshot):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=berth"
    make += " -addext subjectAltName=IP:127.0.0.1"
    await asyncio.to_thread(
        subprocess.run,
        [*make.split(), "-keyout", key, "-out", cert],
        check=True,
        capture_output=True,
    )
    flags = "--backend=simulated", "--cluster", snapshot, "--tls-cert", cert, "--tls-key", key
    async with server_process(*flags) as (_, url):
        assert url.startswith("https://")
        assert (await berth("list", "--server", url, env={"SSL_CERT_FILE": str(cert)})).status == 0
        untrusting = await berth("list", "--server", url)
    assert (untrusting.status, "SSL_CERT_FILE" in untrusting.err) == (1, True)


async def test_past_a_limit_comes_a_4xx(simulated):
    async with simulated(job_seconds=600, maxQueued=1, maxRunning=1) as client:
        first = await client.submit(JOB)
        await reaches(client, first.id, "running")
        await client.submit(JOB)
        with pytest.raises(TooMany, match="queue is full"):
            await client.submit(JOB)
        for huge in ({"executor": {"instances": 10**6}}, {"args": ["a"] * 10**4}):
            assert await status_of(client.submit(JOB | huge)) == InvalidInput.status
    async with simulated(maxRequestsPerSecond=2) as client:
        answers = await asyncio.gather(
            *(client.get(first.id) for _ in range(50)), return_exceptions=True
        )
    assert {getattr(each, "status", 200) for each in answers} == {200, 429}


async def test_a_reader_that_stops_reading_costs_bounded_memory(tmp_path, snapshot):
    async with Store.open(f"sqlite:///{tmp_path}/berth.db") as store:
        job = await store.enqueue_job(record_of(state="succeeded"), "{}")
        chunk = b"x" * 2**18
        await asyncio.gather(
            *(
                store.logs.append(job, LogChunk(n * len(chunk), 1, "c", chunk))
                for n in range(1, 241)
            )
        )
    flags = "--backend=simulated", "--cluster", snapshot, "--data-dir", tmp_path
    async with server_process(*flags) as (process, url), Client(url) as client:
        before = psutil.Process(process.pid).memory_info().rss
        with contextlib.ExitStack() as stack:
            for _ in range(20):
                stalled = stack.enter_context(
                    socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))
                )
                stalled.sendall(b"GET /v1/jobs/j1/logs HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert len(await log_of(client, "j1")) == 60 * 2**20
            assert psutil.Process(process.pid).memory_info().rss - before < 200 * 2**20


async def test_a_full_disk_gives_503_and_loses_nothing(tmp_path, snapshot):
    flags = "--backend=simulated", "--cluster", snapshot, "--data-dir", tmp_path, "--job-seconds=0"
    async with server_process(*flags) as (process, url), Client(url) as client:
        # The limit on a file's size stands in for the disk, and needs no root.
        limit = psutil.Process(process.pid).rlimit
        limit(resource.RLIMIT_FSIZE, (2**19, resource.RLIM_INFINITY))
        taken = []

        async def is_full():
            try:
                taken.append((await client.submit(JOB)).id)
            except Unavailable:
                return True

        await eventually(is_full)
        limit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert {(await client.wait(job_id)).state for job_id in taken} == {"succeeded"}
        assert sorted([job.id async for job in client.jobs()]) == sorted(taken)


async def test_a_database_outage_gives_503_and_loses_nothing(simulated):
    with own_postgres() as postgres:
        async with simulated(job_seconds=1, database=postgres.url) as client:
            job = await client.submit(JOB)
            waiting = asyncio.create_task(client.wait(job.id))
            await reaches(client, job.id, "running")
            await asyncio.to_thread(postgres.crash)
            for call in (
                client.submit(JOB),
                client.get(job.id),
                client._request_json("GET", "/readyz"),
            ):
                assert await status_of(call) == 503
            await asyncio.to_thread(postgres.start)
            job = await waiting
            assert (job.state, len(job.attempts)) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "example.com"}, 403),
        ({"Content-Type": "text/plain"}, 415),
    ],
)
async def test_a_web_page_cannot_submit_a_job(http, headers, status):
    request = http.post("/v1/jobs", json=JOB, headers=headers)
    assert (await problem(request))[0] == status
