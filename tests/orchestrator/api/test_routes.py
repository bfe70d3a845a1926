"""The HTTP contract, over a real socket with no client in between."""

import asyncio
import hashlib
import json

import aiohttp
import pytest

from tests.support.artifacts import tar_of
from tests.support.servers import reaches
from tests.support.specs import MAIN

JOB = {"name": "etl", "main": MAIN}
YAML = {"Content-Type": "application/yaml"}


@pytest.fixture
async def berth(simulated, request):
    options = getattr(request, "param", {})
    async with simulated(queues={"etl": {}}, **options) as client:
        yield client


@pytest.fixture
async def http(berth):
    async with aiohttp.ClientSession(berth.server) as session:
        yield session


async def answer(request):
    async with request as response:
        return response.status, await response.json(content_type=None)


async def problem(request):
    async with request as response:
        assert response.content_type == "application/problem+json"
        body = await response.json(content_type=None)
    assert body["status"] == response.status
    assert all(body[field] for field in ("type", "title", "detail", "code", "message", "remedy"))
    return response.status, body


async def events_of(request):
    async with request as response:
        assert response.content_type == "text/event-stream"
        blocks = (await response.text()).split("\n\n")[:-1]
    fields = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    return [(each["id"], json.loads(each["data"])["state"]) for each in fields]


async def test_a_job_is_taken_as_json_or_yaml(http):
    async with http.post(
        "/v1/jobs", data=f"main: {MAIN}".encode("utf-16"), headers=YAML
    ) as response:
        job = await response.json()
    assert (response.status, response.headers["Location"]) == (201, f"/v1/jobs/{job['id']}")
    assert (job["name"], job["state"], job["reason"], job["attempts"]) == (
        "main",
        "queued",
        None,
        [],
    )
    assert (await answer(http.post("/v1/jobs", json=JOB)))[0] == 201


async def test_internal_fields_stay_out_of_the_answer(http, berth):
    job = await berth.wait((await berth.submit(JOB)).id)
    _, body = await answer(http.get(f"/v1/jobs/{job.id}"))
    assert not {"failures", "notBefore"} & body.keys()
    assert not {"launchedAt", "planDigest"} & body["attempts"][0].keys()


async def test_an_idempotency_key_gives_one_job_however_many_race(http):
    key = {"Idempotency-Key": "night-1"}
    answers = await asyncio.gather(
        *(answer(http.post("/v1/jobs", json=JOB, headers=key)) for _ in range(20))
    )
    assert sorted(status for status, _ in answers) == [200] * 19 + [201]
    assert len({job["id"] for _, job in answers}) == 1
    same = f"main: {MAIN}\nname: etl"
    assert (await answer(http.post("/v1/jobs", data=same, headers=key | YAML)))[0] == 200
    assert (await problem(http.post("/v1/jobs", json=JOB | {"args": ["b"]}, headers=key)))[0] == 409


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        (b"", 422, "holds no job"),
        (b'{"main": ', 400, "not valid YAML or JSON"),
        (b"main: a.py\nmain: b.py", 400, "given twice"),
        (b"main: /etc/job.py", 422, "main: /etc/job.py is a path in a bundle"),
        (b"main: FILE:///etc/job.py", 422, "is a path in a bundle"),
        (b"main: file:///etc/job.py", 422, "is a path in a bundle"),
        (b"main: local:///a.py\ndeps: {files: [a.csv]}", 422, "deps.files[0]"),
        (b"main: a.py\nbundle: " + b"a" * 64, 422, "no such bundle"),
        (b"main: local:///a.py\nqueue: nope", 422, "no queue named"),
        (b"main: local:///a.py\nexecutor: {memmory: 1g}", 422, "executor.memmory"),
        (b"main: local:///a.py\n---\nmain: local:///b.py", 422, "holds 2 jobs"),
        (b'{"main": "local:///a.py", "\\ud800": 1}', 422, ""),
        (b" " * 2**21, 413, "over 1,024 KiB"),
    ],
    ids=lambda value: str(value)[:25],
)
async def test_bad_input_gets_a_problem_and_nothing_is_stored(http, body, status, said):
    got, content = await problem(
        http.post("/v1/jobs", data=aiohttp.BytesPayload(body), headers=YAML)
    )
    assert (got, said in content["message"]) == (status, True), content
    assert (await answer(http.get("/v1/jobs")))[1] == {"items": [], "next": None}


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
    request = http.post("/v1/jobs", data=json.dumps(JOB), headers=YAML | headers)
    assert (await problem(request))[0] == status


async def test_pages_hold_each_job_once_while_more_arrive(http, berth):
    ids = [(await berth.submit(JOB | {"queue": "etl"})).id for _ in range(5)]
    seen, cursor = [], ""
    while cursor is not None:
        _, page = await answer(http.get(f"/v1/jobs?state=&queue=etl&limit=2&cursor={cursor}"))
        seen, cursor = seen + [job["id"] for job in page["items"]], page["next"]
        await berth.submit(JOB | {"queue": "etl"})
    assert seen == ids[::-1]
    await berth.wait(ids[0])
    assert ids[0] in [job.id async for job in berth.jobs(states=["succeeded", "failed"])]
    assert [job async for job in berth.jobs(queue="default")] == []


async def test_events_start_from_the_first_resume_anywhere_and_end(http, berth):
    path = f"/v1/jobs/{(await berth.submit(JOB)).id}/events"
    live = await events_of(http.get(path))
    assert (live[0][1], live[-1][1]) == ("queued", "succeeded")
    for index, (event_id, _) in enumerate(live):
        assert (
            await events_of(http.get(path, headers={"Last-Event-ID": event_id}))
            == live[index + 1 :]
        )


async def test_the_stream_of_all_jobs_starts_from_now(http, berth):
    await berth.wait((await berth.submit(JOB)).id)
    async with http.get("/v1/events") as response:
        job_id = (await berth.submit(JOB)).id
        first = json.loads((await response.content.readuntil(b"\n\n")).partition(b"data: ")[2])
    assert (first["jobId"], first["state"]) == (job_id, "queued")


async def test_logs_follow_to_the_end_and_resume_from_an_offset(http, berth):
    path = f"/v1/jobs/{(await berth.submit(JOB)).id}/logs"
    async with http.get(f"{path}?follow=true") as response:
        whole = await response.text()
    async with http.get(f"{path}?offset=11") as response:
        assert whole == "Simulated: " + await response.text()
    for tail in (5, 10**6):
        async with http.get(f"{path}?tail={tail}") as response:
            assert await response.text() == whole[-tail:]
            assert response.headers["Berth-Log-Offset"] == str(len(whole[:-tail]))


@pytest.mark.parametrize("berth", [{"job_seconds": 600}], indirect=True)
async def test_cancel_answers_with_the_ended_job_and_can_be_repeated(http, berth):
    job_id = (await berth.submit(JOB)).id
    await reaches(berth, job_id, "running")
    for _ in range(2):
        status, job = await answer(http.post(f"/v1/jobs/{job_id}/cancel"))
        assert (status, job["state"]) == (200, "cancelled")


async def test_a_bundle_is_checked_on_upload_and_again_against_its_job(http):
    async def upload(data, digest=None):
        digest = digest or hashlib.sha256(data).hexdigest()
        return (await answer(http.put(f"/v1/bundles/{digest}", data=data)))[0], digest

    good, bad = tar_of({"./job.py": ""}), tar_of({"job.py": "", "random.py": ""})
    assert (await upload(good, "0" * 64))[0] == (await upload(tar_of({"../a": ""})))[0] == 422
    (first, digest), (again, _) = await upload(good), await upload(good)
    assert (first, again) == (201, 200)
    assert (await answer(http.post("/v1/jobs", json={"main": "job.py", "bundle": digest})))[
        0
    ] == 201
    for main, bundle, said in (
        ("../job.py", digest, "holds no"),
        ("job.py", (await upload(bad))[1], "random.py"),
    ):
        _, refusal = await problem(http.post("/v1/jobs", json={"main": main, "bundle": bundle}))
        assert said in refusal["message"]


async def test_check_gives_a_verdict_and_stores_nothing(http):
    status, fits = await answer(http.post("/v1/check", json={"main": "job.py"}))
    assert (status, fits["verdict"], fits["executors"]["placed"]) == (200, "fits", 2)
    status, never = await answer(http.post("/v1/check", json=JOB | {"executor": {"cores": 9}}))
    assert (status, never["verdict"], bool(never["reasons"][0]["remedy"])) == (200, "never", True)
    assert (await answer(http.get("/v1/jobs")))[1]["items"] == []


async def test_health(http):
    assert [(await answer(http.get(path)))[0] for path in ("/healthz", "/readyz")] == [200, 200]
