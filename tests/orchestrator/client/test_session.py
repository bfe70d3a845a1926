import asyncio
import itertools

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from orchestrator import BerthError, Client
from tests.support.servers import eventually
from tests.support.specs import MAIN


async def drain(stream):
    return [each async for each in stream]


async def test_closing_ends_streams_and_later_calls_until_it_is_opened_again(simulated):
    async with simulated(job_seconds=600) as served:
        async with Client(served.server) as client:
            job = await client.submit({"main": MAIN})
            half_read = client.events(job.id)
            await anext(half_read)
            streams = client.logs(job.id, follow=True), client.events(job.id)
            readers = [asyncio.create_task(drain(stream)) for stream in streams]
            await eventually(lambda: len(client._session.open_responses) == 3)
        for call in (*readers, drain(half_read), client.get(job.id)):
            with pytest.raises(BerthError, match="client is closed"):
                await call
        async with client:
            assert not (await client.get(job.id)).state.is_final


async def test_closing_ends_a_call_that_has_no_answer_yet():
    has_arrived = asyncio.Event()

    async def never_answer(_):
        has_arrived.set()
        await asyncio.Event().wait()

    async with RawTestServer(never_answer) as stand_in:
        async with Client(str(stand_in.make_url(""))) as client:
            call = asyncio.create_task(client.get("j1"))
            await has_arrived.wait()
        with pytest.raises(BerthError, match="client is closed"):
            await call


async def test_closing_may_come_at_any_turn_of_the_loop():
    async def stream_nothing(request):
        await web.StreamResponse().prepare(request)
        await asyncio.Event().wait()

    async with RawTestServer(stream_nothing) as stand_in:
        for host, turns in itertools.product(["127.0.0.1", "localhost"], range(1, 40)):
            async with Client(f"http://{host}:{stand_in.port}") as client:
                call = asyncio.create_task(client.wait("j1"))
                for _ in range(turns):
                    await asyncio.sleep(0)
            with pytest.raises(BerthError, match="client is closed"):
                await call
