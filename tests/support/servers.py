"""Real Berth servers for tests: in this process, or as `berth serve`."""

import asyncio
import contextlib
import re
import socket
import sys

import orjson

from orchestrator import Client
from orchestrator.server import ServerOptions, listen, serving
from orchestrator.spec import read_config

BERTH = (sys.executable, "-m", "orchestrator")


def free_ports(count, host="127.0.0.1"):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((host, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def config_of(**content):
    return read_config(orjson.dumps(content)).config


@contextlib.asynccontextmanager
async def server(data_dir, config=None, **site):
    """Yield a client. Jobs that still run at the end are left running, as a real server's are."""
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    async with (
        serving(config_of(**(config or {})), ServerOptions(data_dir, **site), listener),
        Client(url) as client,
    ):
        yield client


@contextlib.asynccontextmanager
async def server_process(*flags, port=0):
    """Yield the process and its URL."""
    process = await asyncio.create_subprocess_exec(
        *BERTH, "serve", "--port", str(port), *map(str, flags), stderr=asyncio.subprocess.PIPE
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
