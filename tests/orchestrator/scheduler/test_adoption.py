"""Live attempts across a restart with another config. A stand-in plays the kubelet and operator."""

import asyncio
import contextlib
import json
import sqlite3

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from orchestrator import Conflict, Unavailable
from orchestrator.backends.direct import DirectRun
from orchestrator.clusters.placement import PlacementChecker
from orchestrator.store import Store
from tests.support.artifacts import write_files
from tests.support.clocks import SkippingClock
from tests.support.control_plane import control_plane
from tests.support.ports import reserve_port
from tests.support.postgres import new_database
from tests.support.servers import (
    config_of,
    event_where,
    eventually,
    get_json,
    log_matching,
    log_of,
    reaches,
    reason_with,
    server,
    server_and_client,
)
from tests.support.specs import MAIN, pod_spec
from tests.support.stand_ins import StandInOperator, ended, objects_of, running, set_status

on_shared_plane = pytest.mark.asyncio(loop_scope="session")
JOB = {"main": MAIN, "image": "spark"}
PRINTS_WHEN_TOLD = """
import os, pathlib, sys, time
print("ready", flush=True)
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.05)
print("connecting with", *map(os.getenv, ["DB_PASSWORD", "FROM_SECRET", "API_TOKEN"]))
"""


def cluster_config(**config):
    return {"backend": "direct", "placement": "off", **config}


def berth(plane, folder, clock=None, **config):
    options = {"kubeconfig": str(plane.kubeconfig), "clock": clock or SkippingClock()}
    return server(folder, cluster_config(**config), **options)


def kubeconfig_at(address, plane, folder):
    kubeconfig, file = json.loads(plane.kubeconfig.read_text()), folder / "kubeconfig"
    kubeconfig["clusters"][0]["cluster"] |= {"server": address, "tls-server-name": "127.0.0.1"}
    file.write_text(json.dumps(kubeconfig))
    return str(file)


async def driver_of(plane, namespace, job_id):
    path = f"/api/v1/namespaces/{namespace}/pods"
    return (await eventually(lambda: objects_of(plane, path, job_id)))[0]


@contextlib.contextmanager
def launches_stalled(monkeypatch):
    async def unreachable(*_):
        raise Unavailable("Kubernetes is away.", remedy="Wait.")

    with monkeypatch.context() as patches:
        patches.setattr(DirectRun, "launch", unreachable)
        yield


async def admit_without_launching(berth, monkeypatch, **fields):
    with launches_stalled(monkeypatch):
        async with berth as client:
            job = await client.submit(JOB | fields)
            await reason_with(client, job.id, "unavailable")
    return job.id


def as_schema_0001_left_it(folder):
    with sqlite3.connect(folder / "berth.db") as connection:
        assert connection.execute("DELETE FROM plans").rowcount
    connection.close()


@pytest.mark.parametrize("has_stored_plan", [True, False])
async def test_a_running_jobs_secrets_stay_out_of_its_log_when_its_queue_is_renamed(
    tmp_path, monkeypatch, has_stored_plan
):
    def queue(password):
        return {"defaults": {"env": {"DB_PASSWORD": password}}}

    code, data = write_files(tmp_path / "code", {"job.py": PRINTS_WHEN_TOLD}), tmp_path / "data"
    env = {"API_TOKEN": "the-jobs-own", "FROM_SECRET": {"secret": "db", "key": "key"}}
    job = {"main": "job.py", "queue": "etl", "args": [str(tmp_path / "go")], "env": env}
    monkeypatch.setenv("FROM_SECRET", "the-servers")
    async with server(data, {"queues": {"etl": queue("the-configs")}}) as client:
        job_id = (await client.submit(job, base=code)).id
        await log_matching(client, job_id, "ready")
    if has_stored_plan:  # Then it holds even though the secrets have been rotated.
        monkeypatch.setenv("FROM_SECRET", "rotated-1")
    else:
        as_schema_0001_left_it(data)
    renamed = {"load": queue("rotated-2" if has_stored_plan else "the-configs")}
    async with server(data, {"queues": renamed}) as client:
        (tmp_path / "go").touch()
        assert (await client.wait(job_id)).state == "succeeded"
        assert "connecting with [redacted] [redacted] [redacted]\n" in await log_of(client, job_id)


@on_shared_plane
async def test_an_admitted_attempt_is_launched_as_it_was_planned(
    plane, namespace, tmp_path, monkeypatch
):
    before = berth(plane, tmp_path, namespace=namespace, defaults={"driver": {"memory": "2g"}})
    job_id = await admit_without_launching(before, monkeypatch)
    edited = {
        "namespace": "default",
        "defaults": {"driver": {"memory": "8g"}},
        "startTimeout": "1s",
    }
    async with berth(plane, tmp_path, SkippingClock(minutes=1), **edited) as client:
        driver = await driver_of(plane, namespace, job_id)
        assert driver["spec"]["containers"][0]["resources"]["limits"]["memory"] == "2867Mi"
        await set_status(plane, driver, ended(0))
        job = await client.wait(job_id)
    assert (job.state, job.attempts[0].namespace) == ("succeeded", namespace)


@on_shared_plane
async def test_an_unlaunched_attempt_with_no_stored_plan_waits_for_its_queue(
    plane, namespace, tmp_path, monkeypatch
):
    before = berth(plane, tmp_path, namespace=namespace, queues={"etl": {}})
    job_id = await admit_without_launching(before, monkeypatch, queue="etl")
    as_schema_0001_left_it(tmp_path)
    async with berth(plane, tmp_path, SkippingClock(days=1)) as client:
        await event_where(client, job_id, lambda it: it.state == "queued" and it.reason)
        assert (await client.get(job_id)).reason.code == "unknown_queue"
    async with berth(plane, tmp_path, namespace=namespace, queues={"etl": {}}) as client:
        await set_status(plane, await driver_of(plane, namespace, job_id), ended(0))
        assert (await client.wait(job_id)).state == "succeeded"


@on_shared_plane
async def test_an_attempt_with_no_stored_plan_keeps_its_namespace(
    plane, namespace, tmp_path, monkeypatch
):
    job_id = await admit_without_launching(berth(plane, tmp_path, namespace=namespace), monkeypatch)
    as_schema_0001_left_it(tmp_path)
    async with berth(plane, tmp_path) as client:
        await set_status(plane, await driver_of(plane, namespace, job_id), ended(0))
        assert (await client.wait(job_id)).state == "succeeded"
        _, config = await get_json(client, f"/v1/jobs/{job_id}/config")
        assert (config["attempt"], config["stored"]) == (1, False)


async def test_a_running_attempt_gains_a_stored_plan_that_later_edits_leave_alone(
    tmp_path, snapshot
):
    def simulated(memory):
        config = {"backend": "simulated", "defaults": {"driver": {"memory": memory}}}
        return server(tmp_path, config, snapshot=snapshot, job_seconds=600)

    async def stored_config():
        _, config = await get_json(client, f"/v1/jobs/{job_id}/config")
        return config["stored"] and config

    async with simulated("2g") as client:
        await reaches(client, job_id := (await client.submit(JOB)).id, "running")
        launched_with = await stored_config()
    as_schema_0001_left_it(tmp_path)
    async with simulated("2g") as client:
        assert await eventually(stored_config) == launched_with
    async with simulated("3g") as client:
        assert await stored_config() == launched_with


@on_shared_plane
async def test_a_launch_waits_for_a_bucket_that_the_config_has_lost(
    plane, namespace, tmp_path, monkeypatch
):
    bucket = {"endpoint": "http://127.0.0.1:1", "accessKeyId": "a", "secretAccessKey": "b"}
    config = {"namespace": namespace, "buckets": {"code": bucket}}
    before = berth(plane, tmp_path, **config)
    job_id = await admit_without_launching(before, monkeypatch, main="s3a://code/job.py")
    launched, clock = asyncio.Event(), SkippingClock(days=1)

    async def launch(*_):
        launched.set()
        await asyncio.Event().wait()

    monkeypatch.setattr(DirectRun, "launch", launch)
    options = {"kubeconfig": str(plane.kubeconfig), "clock": clock}
    async with server_and_client(tmp_path, cluster_config(), **options) as (running_server, client):
        assert "`buckets`" in (await reason_with(client, job_id, "config_changed")).remedy
        assert (await client.get(job_id)).state == "queued"  # So it takes no other job's slot.
        await running_server.replace_config(config_of(**cluster_config(**config)))
        await launched.wait()
        assert (await client.get(job_id)).state == "starting"


@on_shared_plane
async def test_a_stalled_launch_uses_a_bucket_as_soon_as_the_config_mends_it(
    plane, namespace, tmp_path
):
    def config(port):
        bucket = {"endpoint": f"http://127.0.0.1:{port}", "region": "us-east-1"}
        keys = {"accessKeyId": "a", "secretAccessKey": "b"}
        return cluster_config(namespace=namespace, buckets={"code": bucket | keys})

    async def has_every_object(_):
        return web.Response(headers={"ETag": '"a"'}, body=b"x")

    options = {"kubeconfig": str(plane.kubeconfig)}
    async with (
        RawTestServer(has_every_object) as stand_in_for_s3,
        server_and_client(tmp_path, config(port=1), **options) as (running_server, client),
    ):
        job_id = (await client.submit(JOB | {"main": "s3a://code/job.py"})).id
        await reason_with(client, job_id, "unavailable")
        await running_server.replace_config(config_of(**config(stand_in_for_s3.port)))
        await driver_of(plane, namespace, job_id)
        assert len((await client.get(job_id)).attempts) == 1


@on_shared_plane
async def test_a_launch_that_is_refused_after_an_edit_costs_the_job_nothing(
    plane, namespace, tmp_path
):
    async with berth(plane, tmp_path, namespace=namespace, maxRunning=1) as client:
        await reaches(client, (await client.submit(JOB)).id, "starting")
        job_id = (await client.submit(JOB)).id
    async with berth(plane, tmp_path, namespace="typo") as client:
        reason = await reason_with(client, job_id, "missing_namespace")
        assert "could not be launched, and Berth tries again" in reason.message
        assert "config has changed since the job was accepted, so the job waits" in reason.message
        assert (await client.get(job_id)).state == "queued"
        unspared = await client.wait((await client.submit(JOB)).id)
        assert (unspared.state, unspared.reason.code) == ("failed", "missing_namespace")
    async with berth(plane, tmp_path, namespace=namespace) as client:
        await set_status(plane, await driver_of(plane, namespace, job_id), ended(0))
        assert (await client.wait(job_id)).state == "succeeded"


@on_shared_plane
async def test_a_plan_with_a_typo_costs_the_job_nothing_once_the_typo_is_mended(
    plane, namespace, tmp_path, monkeypatch
):
    mended = {"namespace": namespace, "maxRunning": 1}
    async with berth(plane, tmp_path, **mended) as client:
        await reaches(client, blocker := (await client.submit(JOB)).id, "starting")
        job_id = (await client.submit(JOB)).id
    with launches_stalled(monkeypatch):
        async with berth(plane, tmp_path, namespace="typo") as client:
            await reason_with(client, job_id, "unavailable")
            await client.cancel(blocker)
    async with berth(plane, tmp_path, clock := SkippingClock(), **mended) as client:
        await reason_with(client, job_id, "missing_namespace")
        clock.skip(minutes=1)
        assert await driver_of(plane, namespace, job_id)


@on_shared_plane
@pytest.mark.parametrize(("without", "code"), [([], None), (["tolerations"], "settings_lost")])
async def test_real_pods_are_compared_with_the_stored_plan(
    plane, namespace, tmp_path, without, code
):
    def tolerating(key):
        defaults = pod_spec(tolerations=[{"key": key, "operator": "Exists"}])
        return berth(plane, tmp_path, backend="operator", namespace=namespace, defaults=defaults)

    operator = StandInOperator(plane, namespace)
    async with tolerating("old") as client:
        job_id = (await client.submit(JOB)).id
        application = await operator.application(job_id)
    async with tolerating("new") as client:
        driver = await operator.make_pod(application, without=without)
        if not code:
            await set_status(plane, driver, ended(0))
        job = await client.wait(job_id)
    assert (job.reason and job.reason.code) == code


@on_shared_plane
async def test_an_attempt_ends_on_its_own_backend_and_new_jobs_use_the_new_one(
    plane, namespace, postgres, tmp_path
):
    config = {"namespace": namespace, "database": await new_database(postgres)}
    async with berth(plane, tmp_path, **config) as client:
        old = await client.submit(JOB)
        await set_status(plane, driver := await driver_of(plane, namespace, old.id), running())
        await reaches(client, old.id, "running")
    async with berth(plane, tmp_path, backend="operator", **config) as client:
        assert await StandInOperator(plane, namespace).application((await client.submit(JOB)).id)
        await set_status(plane, driver, ended(0))
        job = await client.wait(old.id)
    assert (job.state, len(job.attempts)) == ("succeeded", 1)


async def test_a_server_that_cannot_open_a_live_jobs_backend_refuses_to_start(
    simulated, database, tmp_path
):
    async with simulated(job_seconds=600, database=database) as client:
        await reaches(client, job_id := (await client.submit(JOB)).id, "running")
    with pytest.raises(Conflict, match=f"{job_id} is live.*`simulated` backend"):
        async with server(tmp_path, {"database": database}):
            pass


async def test_an_ended_job_whose_backend_is_gone_loses_its_plan_when_its_cleanup_is_due(
    simulated, tmp_path
):
    database = f"sqlite:///{tmp_path / 'shared.db'}"

    async def plans_are_erased():
        with contextlib.closing(sqlite3.connect(tmp_path / "shared.db")) as connection:
            return connection.execute("SELECT plan FROM plans").fetchall() == [(None,)]

    async with simulated(database=database) as client:
        await client.wait((await client.submit(JOB | {"cleanupAfter": "1h"})).id)
    async with server(tmp_path, {"database": database}, clock=(clock := SkippingClock())):
        assert not await plans_are_erased()
        clock.skip(hours=2)
        await eventually(plans_are_erased)


async def test_an_attempt_goes_on_when_its_stall_cannot_be_explained(simulated, monkeypatch):
    async def broken(*_, **__):
        raise ValueError("A fault in Berth")

    monkeypatch.setattr(PlacementChecker, "why_unschedulable", broken)
    async with simulated(placement="off") as client:
        job_id = (await client.submit(JOB | {"driver": {"cores": 500}})).id
        await reason_with(client, job_id, "unschedulable")
        assert (await client.get(job_id)).state == "starting"


@on_shared_plane
async def test_another_clusters_ignorance_of_an_attempt_does_not_fail_it(
    plane, namespace, tmp_path
):
    async with berth(plane, tmp_path, namespace=namespace) as client:
        job_id = (await client.submit(JOB)).id
        await set_status(plane, driver := await driver_of(plane, namespace, job_id), running())
        await reaches(client, job_id, "running")
    async with control_plane() as other, berth(other, tmp_path, SkippingClock(days=1)) as client:
        assert "kubeconfig" in (await reason_with(client, job_id, "cluster_changed")).remedy

    await set_status(plane, driver, ended(0))
    renamed = kubeconfig_at(plane.url.replace("127.0.0.1", "localhost"), plane, tmp_path)
    async with server(tmp_path, cluster_config(), kubeconfig=renamed) as client:
        assert (await client.wait(job_id)).state == "succeeded"


@on_shared_plane
async def test_a_driver_whose_launch_was_never_recorded_is_not_launched_on_another_cluster(
    plane, namespace, tmp_path, monkeypatch
):
    async def never_answers(*_):
        await asyncio.Event().wait()

    with monkeypatch.context() as patches:
        patches.setattr(DirectRun, "observe", never_answers)
        async with berth(plane, tmp_path, namespace=namespace) as client:
            await get_json(client, "/v1/nodes")  # So that the cluster has answered.
            driver = await driver_of(plane, namespace, job_id := (await client.submit(JOB)).id)
    async with control_plane() as other, berth(other, tmp_path, SkippingClock(days=1)) as client:
        await reason_with(client, job_id, "cluster_changed")
    await set_status(plane, driver, ended(0))
    async with berth(plane, tmp_path) as client:
        job = await client.wait(job_id)
    assert (job.state, len(job.attempts)) == ("succeeded", 1)


@on_shared_plane
async def test_an_attempt_is_not_tied_to_an_address_that_never_answered(plane, namespace, tmp_path):
    typo = kubeconfig_at(f"https://127.0.0.1:{reserve_port()}", plane, tmp_path)
    async with server(tmp_path, cluster_config(namespace=namespace), kubeconfig=typo) as client:
        await reason_with(client, job_id := (await client.submit(JOB)).id, "kubernetes_unavailable")
        assert (await client.get(job_id)).state == "starting"
    async with berth(plane, tmp_path, namespace=namespace):
        assert await driver_of(plane, namespace, job_id)


async def test_an_attempt_stores_its_requests_and_gains_them_if_it_has_none(tmp_path, snapshot):
    options = {"config": {"backend": "simulated"}, "snapshot": snapshot, "job_seconds": 600}

    def without_requests(job):
        return job.model_copy(
            update={"attempts": (job.attempt.model_copy(update={"requests": {}}),)}
        )

    async def stored_cpu():
        return (await store.get_job(job_id)).attempt.requests.get("cpu")

    async with Store.open(f"sqlite:///{tmp_path}/berth.db", as_server=False) as store:
        async with server(tmp_path, **options) as client:
            await reaches(client, job_id := (await client.submit(JOB)).id, "running")
            assert await stored_cpu() == 3
        assert not (await store.update_job(job_id, without_requests)).attempt.requests
        async with server(tmp_path, **options):
            assert await eventually(stored_cpu) == 3
