import contextlib
import json

from orchestrator import open_files
from tests.orchestrator.api.requests import JOB, events_of
from tests.support.servers import eventually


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


async def test_an_event_id_from_the_future_is_refused_and_the_client_starts_afresh(http, berth):
    job = await berth.wait((await berth.submit(JOB)).id)
    for path in ("/v1/events", f"/v1/jobs/{job.id}/events"):
        async with http.get(path, headers={"Last-Event-ID": "999"}) as response:
            assert response.status == 409
            assert (await response.json())["code"] == "unknown_event"
    states = [event.state async for event in berth.events(job.id, after=999)]
    assert (states[0], states[-1]) == ("queued", "succeeded")


async def test_streams_cannot_take_the_files_that_other_requests_need(http, monkeypatch):
    monkeypatch.setattr(open_files, "limit", lambda: 288)
    async with contextlib.AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(http.get("/v1/events")) for _ in range(41)]
        assert [each.status for each in streams] == [200] * 40 + [503]
        assert streams[-1].headers["Connection"] == "close"
        assert (await streams[-1].json())["code"] == "too_many_open_files"
        streams[0].close()

        async def has_room():
            async with http.get("/v1/events") as response:
                return response.ok

        await eventually(has_room)
