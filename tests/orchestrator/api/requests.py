"""Helpers for tests that call the routes over HTTP."""

import json

from tests.support.specs import MAIN

JOB = {"name": "etl", "main": MAIN}
YAML = {"Content-Type": "application/yaml"}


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
