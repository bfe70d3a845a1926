"""Faults that a real API server can't be made to show on cue come from a scripted stand-in."""

import asyncio
import contextlib
import json
import time

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from orchestrator import Unavailable
from orchestrator.kube import Kube, Reflector, reflector
from orchestrator.timing import cancel_all
from tests.support.control_plane import control_plane
from tests.support.servers import eventually


def item(name, version="1"):
    return {"kind": "Pod", "metadata": {"name": name, "uid": name, "resourceVersion": version}}


def listing(*names, version="1", more=None):
    metadata = {"resourceVersion": version, "continue": more}
    return web.json_response(
        {"kind": "PodList", "metadata": metadata, "items": list(map(item, names))}
    )


def watch(*events):
    return web.Response(
        text="".join(json.dumps({"type": t, "object": o}) + "\n" for t, o in events)
    )


@contextlib.asynccontextmanager
async def scripted(tmp_path, *answers):
    """An answer is a response, or None for silence. Silence follows the last."""
    requests, script = [], iter(answers)

    async def handle(request):
        requests.append((time.monotonic(), request))
        answer = next(script, None)
        return await asyncio.Event().wait() if answer is None else answer

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handle)
    async with Server(app, host="127.0.0.1") as server:
        (tmp_path / "token").write_text("first")
        kubeconfig = {
            "clusters": [{"name": "a", "cluster": {"server": str(server.make_url(""))}}],
            "users": [{"name": "a", "user": {"tokenFile": str(tmp_path / "token")}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "current-context": "a",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        async with Kube.connect(str(tmp_path / "kubeconfig")) as kube:
            yield kube, requests


@contextlib.asynccontextmanager
async def following(kube, path="/api/v1/pods"):
    changes = []
    changed, deleted = (
        lambda o, sign=sign: changes.append(sign + o["metadata"]["name"]) for sign in "+-"
    )
    task = asyncio.create_task(Reflector(kube, path, changed, deleted).run())
    try:
        yield changes
    finally:
        await cancel_all(task)


@pytest.mark.parametrize("in_stream", [True, False])
async def test_it_pages_resumes_from_bookmarks_and_after_a_410_lists_again(tmp_path, in_stream):
    gone = watch(("ERROR", {"code": 410})) if in_stream else web.Response(status=410)
    large = item("c", "7") | {"data": "x" * 5 * 2**20}
    answers = (
        *(listing("a", more="next"), listing(more="on"), listing("b", version="5")),
        watch(("ADDED", large), ("BOOKMARK", item("", "9"))),
        *(gone, listing("b", version="20")),
    )
    async with scripted(tmp_path, *answers) as (kube, requests), following(kube) as changes:
        await eventually(lambda: len(requests) > len(answers))
    assert changes == ["+a", "+b", "+c", "+b", "-a", "-c"]
    assert [r.query["resourceVersion"] for _, r in requests if "watch" in r.query] == [
        "5",
        "9",
        "20",
    ]


async def test_errors_and_silence_are_retried_with_backoff_and_retry_after_is_honoured(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(reflector, "_SILENCE_SECONDS", 0.2)
    busy = web.Response(status=429, text="slow down", headers={"Retry-After": "1"})
    answers = listing(), busy, web.Response(status=502), None, watch(("ADDED", item("a")))
    async with scripted(tmp_path, *answers) as (kube, requests), following(kube) as changes:
        await eventually(lambda: changes)
    times = [moment for moment, _ in requests]
    assert times[2] - times[1] >= 0.99
    assert times[3] - times[2] >= 0.3


async def test_a_rejected_token_is_read_again(tmp_path):
    async with scripted(tmp_path, web.Response(status=401), web.json_response({})) as (
        kube,
        requests,
    ):
        (tmp_path / "token").write_text("second")
        await kube.call("GET", "/version")
    assert [r.headers["Authorization"] for _, r in requests] == ["Bearer first", "Bearer second"]


async def test_a_call_gives_up_as_unavailable(tmp_path):
    async with scripted(tmp_path, *(web.Response(status=503) for _ in range(9))) as (
        kube,
        requests,
    ):
        with pytest.raises(Unavailable, match="503"):
            await kube.call("GET", "/version")
    assert len(requests) == 3


async def test_a_watch_outlives_a_restart_of_the_real_api_server():
    path = "/api/v1/namespaces/default/configmaps"
    async with (
        control_plane() as plane,
        Kube.connect(str(plane.kubeconfig)) as kube,
        following(kube, path) as changes,
    ):
        await kube.call("POST", path, {"metadata": {"name": "before"}})
        await eventually(lambda: "+before" in changes)
        await plane.restart_api()
        await kube.delete(f"{path}/before")
        await kube.call("POST", path, {"metadata": {"name": "after"}})
        await eventually(lambda: {"-before", "+after"} <= set(changes))
