import asyncio

import aiohttp
import pytest

from tests.orchestrator.api.requests import JOB, YAML, answer, problem
from tests.support.servers import reaches
from tests.support.specs import MAIN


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


@pytest.mark.parametrize("berth", [{"job_seconds": 600}], indirect=True)
async def test_cancel_answers_with_the_ended_job_and_can_be_repeated(http, berth):
    job_id = (await berth.submit(JOB)).id
    await reaches(berth, job_id, "running")
    for _ in range(2):
        status, job = await answer(http.post(f"/v1/jobs/{job_id}/cancel"))
        assert (status, job["state"]) == (200, "cancelled")


async def test_check_gives_a_verdict_and_stores_nothing(http):
    status, fits = await answer(http.post("/v1/check", json={"main": "job.py"}))
    assert (status, fits["verdict"], fits["executors"]["placed"]) == (200, "fits", 2)
    status, never = await answer(http.post("/v1/check", json=JOB | {"executor": {"cores": 9}}))
    assert (status, never["verdict"], bool(never["reasons"][0]["remedy"])) == (200, "never", True)
    assert (await answer(http.get("/v1/jobs")))[1]["items"] == []
