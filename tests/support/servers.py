"""Real Berth servers for tests: in this process, or as `berth serve`."""

import asyncio
import contextlib
import re
import sys

import aiohttp
import orjson
from prometheus_client.parser import text_string_to_metric_families

from orchestrator import Client
from orchestrator.api.listening import listen
from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.server import serving
from orchestrator.server_options import ServerOptions
from orchestrator.spec import read_config

BERTH = (sys.executable, "-m", "orchestrator")


def config_of(**content):
    return read_config(orjson.dumps(content)).config


@contextlib.asynccontextmanager
async def server_and_client(data_dir, config=None, clock=SYSTEM_CLOCK, **options):
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    config, options = config_of(**(config or {})), ServerOptions(data_dir, **options)
    async with serving(config, options, listener, clock) as running, Client(url) as client:
        yield running, client


@contextlib.asynccontextmanager
async def server(data_dir, config=None, **options):
    """Yield a client. Jobs that still run at the end are left running, as a real server's are."""
    async with server_and_client(data_dir, config, **options) as (_, client):
        yield client


async def get_json(client, path):
    """Return the status and the body of a route that the client has no method for."""
    async with aiohttp.request("GET", client.server + path) as response:
        return response.status, await response.json()


async def scrape(client):
    """Return each metric's value, by its name and its labels' values."""
    async with aiohttp.request("GET", f"{client.server}/metrics", raise_for_status=True) as answer:
        families = text_string_to_metric_families(await answer.text())
    samples = (sample for family in families for sample in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


@contextlib.asynccontextmanager
async def server_process(*flags, port=0, under=()):
    """Yield the process and its URL. `under` is a command that runs it."""
    process = await asyncio.create_subprocess_exec(
        *under,
        *BERTH,
        "serve",
        "--port",
        str(port),
        *map(str, flags),
        stderr=asyncio.subprocess.PIPE,
    )
    draining = None
    try:
        said = ""
        while not (url := re.search(r"listening on (\S+),", said)):
            line = await process.stderr.readline()
            assert line, f"the server did not start:\n{said}"
            said += line.decode()
        draining = asyncio.create_task(process.stderr.read())
        yield process, url[1]
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        if draining:
            lines = (await draining).decode().splitlines(keepends=True)
            sys.stderr.writelines(line for line in lines if '"level":"info"' not in line)


async def event_where(client, job_id, condition):
    """Return the job's first event that meets the condition."""
    seen = []
    async with contextlib.aclosing(client.events(job_id)) as events:
        async for event in events:
            if condition(event):
                return event
            seen.append(event)
    raise AssertionError(f"the job ended first: {seen}\n{(await log_of(client, job_id))[-3000:]}")


async def reaches(client, job_id, state):
    return await event_where(client, job_id, lambda event: event.state == state)


async def reason_with(client, job_id, code):
    event = await event_where(client, job_id, lambda e: e.reason and e.reason.code == code)
    return event.reason


async def log_of(client, job_id):
    return b"".join([data async for data in client.logs(job_id)]).decode()


async def log_matching(client, job_id, pattern):
    """Follow the log until it matches."""
    text = ""
    async with contextlib.aclosing(client.logs(job_id, follow=True)) as log:
        async for data in log:
            text += data.decode()
            if match := re.search(pattern, text):
                return match
    reason = (await client.get(job_id)).reason
    raise AssertionError(f"the log ended without {pattern}: {reason}\n{text[-5000:]}")


async def eventually(probe, seconds=60):
    """Return the probe's first true answer, for what sends no signal when it changes."""
    async with asyncio.timeout(seconds):
        while True:
            answer = probe()
            if answer := await answer if asyncio.iscoroutine(answer) else answer:
                return answer
            await asyncio.sleep(0.05)
