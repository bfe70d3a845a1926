"""Settings take effect on a running server. test_platform.py has what that does to queued jobs."""

import base64
import contextlib
import json
import socket

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from orchestrator import BerthError, Client, InvalidInput
from orchestrator.access.identity import Grant
from orchestrator.store import Store
from tests.support.artifacts import tar_of
from tests.support.clocks import SkippingClock
from tests.support.ports import reserve_port
from tests.support.servers import (
    config_of,
    event_where,
    eventually,
    get_json,
    reaches,
    reason_with,
    server_and_client,
)
from tests.support.specs import MAIN, pod_spec, write_snapshot
from tests.support.stand_ins import objects_of

JOB = {"main": MAIN}
LARGE = {**JOB, "driver": {"cores": 12}}
POOL = {"name": "big", "maxNodes": 2, "allocatable": {"cpu": 32, "memory": "64Gi"}}


@pytest.fixture
def clock():
    return SkippingClock()


@pytest.fixture
async def start(tmp_path, snapshot, clock):
    """Starts a server whose jobs don't end. Returns a client, and a way to replace the config."""

    async def start(**first):
        base = {"backend": "simulated"}
        serving = server_and_client(
            tmp_path, base | first, clock, snapshot=snapshot, job_seconds=10**6
        )
        server, client = await stack.enter_async_context(serving)
        return client, lambda **config: server.replace_config(config_of(**base | config))

    async with contextlib.AsyncExitStack() as stack:
        yield start


@pytest.mark.parametrize(
    "config",
    [
        {"namespace": "novel"},
        {"defaults": {"image": "novel"}},
        {"queues": {"default": {"defaults": {"image": "novel"}}}},
        {"plugins": {"k8s": {"default-labels": {"team": "novel"}}}},
    ],
    ids=lambda config: next(iter(config)),
)
async def test_a_new_job_gets_a_new_default_and_a_running_one_keeps_its_plan(start, config):
    async def plan_of(job):
        await reaches(client, job.id, "running")
        return json.dumps(await get_json(client, f"/v1/jobs/{job.id}/config"))

    client, replace = await start()
    before = await plan_of(running := await client.submit(JOB))
    await replace(**config)
    assert "novel" in await plan_of(await client.submit(JOB))
    assert await plan_of(running) == before


@pytest.mark.parametrize(
    ("before", "after", "job", "said"),
    [
        ({}, {"placement": "off"}, LARGE, "can never run"),
        ({}, {"nodePools": [POOL]}, LARGE, "can never run"),
        ({"queues": {"default": {"limits": {"cpu": 1}}}}, {}, JOB, "cpu"),
        ({"maxQueued": 1, "maxRunning": 1}, {"maxRunning": 1}, JOB, "queue_full"),
        ({"maxRequestsPerSecond": 1}, {"maxRequestsPerSecond": 10**6}, JOB, "a second"),
    ],
    ids=["placement", "nodePools", "limits", "maxQueued", "maxRequestsPerSecond"],
)
async def test_a_limit_can_be_set_and_lifted(start, before, after, job, said):
    async def refusal():
        for _ in range(30):
            async with aiohttp.request("POST", f"{client.server}/v1/jobs", json=job) as answer:
                if not answer.ok:
                    return await answer.text()
        return ""

    client, replace = await start(**after)
    await replace(**before)
    assert said in await refusal()
    await replace(**after)
    assert (await client.submit(job)).state == "queued"


async def test_a_higher_max_starting_lets_a_job_through(start):
    client, replace = await start(placement="off", maxStarting=1)
    await reason_with(client, (await client.submit(LARGE)).id, "unschedulable")
    waiting = await client.submit(JOB)
    await replace(placement="off", maxStarting=2)
    assert await reaches(client, waiting.id, "running")


async def test_a_shorter_start_timeout_ends_only_new_attempts(start, clock):
    async def stalled():
        await reason_with(client, job_id := (await client.submit(LARGE)).id, "unschedulable")
        return job_id

    client, replace = await start(placement="off", startTimeout="1d")
    earlier = await stalled()
    await replace(placement="off", startTimeout="1m")
    later = await stalled()
    clock.skip(minutes=2)
    assert (await client.wait(later)).state == "failed"
    assert [it.state for it in (await client.get(earlier)).attempts] == ["starting"]


async def test_what_submitters_may_use_follows_allow(start, tmp_path):
    async with Store.open(f"sqlite:///{tmp_path / 'berth.db'}") as store:
        _, token = await store.tokens.create(Grant(user="etl", role="submitter"))
    job = JOB | pod_spec(volumes=[{"name": "data", "hostPath": {"path": "/data"}}])
    anyone, replace = await start()
    async with Client(anyone.server, token=token) as client:
        await replace(allow=["hostPath"])
        await client.submit(job)
        await replace()
        with pytest.raises(BerthError, match="hostPath"):
            await client.submit(job)


async def test_a_job_stays_on_its_backend_and_the_snapshot_is_read_only_once(start, snapshot):
    client, replace = await start()
    await reaches(client, (job := await client.submit(JOB)).id, "running")
    snapshot.unlink()
    await replace(backend="local")
    assert (await client.get(job.id)).state == "running"
    await client.cancel(job.id)
    assert (await client.wait(job.id)).state == "cancelled"


async def test_a_stall_is_explained_by_the_config_in_force(start):
    client, replace = await start(placement="off")
    job = await client.submit(LARGE)
    first = await reason_with(client, job.id, "unschedulable")
    await replace(
        placement="off", nodePools=[POOL | {"allocatable": {"cpu": 10, "memory": "64Gi"}}]
    )
    event = await event_where(client, job.id, lambda it: it.reason not in (None, first))
    assert "cores: 10" in event.reason.remedy


async def test_a_job_that_new_instance_types_leave_out_waits(start, snapshot, tmp_path, clock):
    def with_cores(cpu):
        types = [{"name": "only", "capacity": {"cpu": cpu, "memory": "64Gi"}}]
        (file := tmp_path / "types.json").write_text(json.dumps(types))
        return {"instanceTypes": str(file)}

    pool = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "batch"},
        "spec": {"template": {"spec": {"nodeClassRef": {"group": "example.com", "kind": "C"}}}},
        "status": {"conditions": [{"type": "Ready", "status": "True"}]},
    }
    write_snapshot(snapshot, pool)
    client, replace = await start(maxRunning=1, **with_cores(16))
    await reaches(client, (blocker := await client.submit(JOB)).id, "running")
    job = await client.submit(LARGE)
    await replace(maxRunning=1, **with_cores(4))
    await client.cancel(blocker.id)
    event = await event_where(client, job.id, lambda it: it.reason)
    assert "waits and will not fail" in event.reason.message


async def test_bundles_are_served_on_a_new_port_and_still_on_the_old_one(start):
    old, new = (f"http://127.0.0.1:{reserve_port()}" for _ in range(2))
    client, replace = await start(bundleStore=old)
    digest = await client.upload(bundle := tar_of({"job.py": "print(1)"}))
    for config in ({"bundleStore": new}, {}, {"bundleStore": f"{old}/"}):
        await replace(**config)
        for url in (old, new):
            async with aiohttp.request("GET", f"{url}/v1/bundles/{digest}") as answer:
                assert await answer.read() == bundle


async def test_a_config_whose_bundle_port_is_taken_is_refused_whole(start):
    client, replace = await start()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        url = f"http://127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(InvalidInput, match="Cannot listen"):
            await replace(bundleStore=url, queues={"etl": {}})
    with pytest.raises(InvalidInput, match="no queue named"):
        await client.submit({**JOB, "queue": "etl"})


async def test_a_refused_config_leaves_no_port_open(tmp_path):
    port = reserve_port()
    async with server_and_client(tmp_path) as (server, _):
        config = config_of(backend="simulated", bundleStore=f"http://127.0.0.1:{port}")
        with pytest.raises(InvalidInput, match="needs a cluster"):
            await server.replace_config(config)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))


@pytest.mark.asyncio(loop_scope="session")
async def test_a_cluster_and_its_settings_come_into_use(plane, namespace, tmp_path):
    config = {
        "backend": "direct",
        "namespace": namespace,
        "placement": "off",
        "defaults": {"image": "spark"},
    }
    edits = {
        "pipIndex": "https://packages.example.com/simple",
        "uiIngress": {"urlFormat": "ui.example.com/{{$appName}}"},
        "historyServerUrl": "https://history.example.com",
    }

    async def made(kind, group="api/v1"):
        path = f"/{group}/namespaces/{namespace}/{kind}"
        return (await eventually(lambda: objects_of(plane, path, job.id)))[0]

    async def history_link():
        links = (await client.get(job.id)).attempts[0].links
        return links and links.history

    async with server_and_client(tmp_path, kubeconfig=str(plane.kubeconfig)) as (server, client):
        await server.replace_config(config_of(**config))
        await server.replace_config(config_of(**config, **edits))
        job = await client.submit({**JOB, "deps": {"pip": ["six"]}})
        (script,) = (await made("secrets"))["data"].values()
        assert edits["pipIndex"] in base64.b64decode(script).decode()
        ingress = await made("ingresses", "apis/networking.k8s.io/v1")
        assert ingress["spec"]["rules"][0]["host"] == "ui.example.com"
        assert (await eventually(history_link)).startswith(edits["historyServerUrl"])


async def test_new_keys_for_a_bucket_are_used_by_the_next_launch(tmp_path):
    signed_with = []

    async def refuse(request):
        signed_with.append(request.headers["Authorization"].partition("Credential=")[2][:3])
        return web.Response(status=403)

    (app := web.Application()).router.add_route("*", "/{path:.*}", refuse)
    async with TestServer(app) as s3, server_and_client(tmp_path) as (server, client):
        bucket = {"endpoint": str(s3.make_url("")), "region": "here", "secretAccessKey": "secret"}
        for key in ("old", "new"):
            await server.replace_config(config_of(buckets={"code": bucket | {"accessKeyId": key}}))
            await client.wait((await client.submit({"main": "s3a://code/job.py"})).id)
    assert signed_with == ["old", "new"]
