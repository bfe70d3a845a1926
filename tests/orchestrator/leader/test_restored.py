"""Servers on a restored database, with a real API server and a stand-in for the kubelet."""

import asyncio

import pytest

from orchestrator import Client, Forbidden
from orchestrator.access.identity import Grant
from orchestrator.backends.direct import DirectRun
from orchestrator.backends.local.backend import LocalRun
from orchestrator.doctor import run_checks
from orchestrator.scheduler import restored
from orchestrator.store import Store
from tests.support.backups import back_up, restore
from tests.support.faults import counting_kubelet
from tests.support.postgres import new_database, psql
from tests.support.servers import config_of, eventually, get_json, reaches, reason_with, server
from tests.support.specs import MAIN, record_of
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")

JOB = {"main": MAIN, "image": "spark", "retryDelay": 0}


@pytest.fixture
def serve(plane, namespace, tmp_path):
    def start(**config):
        config = {"backend": "direct", "placement": "off", "namespace": namespace, **config}
        return server(tmp_path, config, kubeconfig=str(plane.kubeconfig))

    return start


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
async def test_a_restore_reruns_nothing_reuses_no_id_and_names_later_drivers(
    serve, plane, namespace, postgres, tmp_path, caplog, kind
):
    url = f"sqlite:///{tmp_path}/berth.db" if kind == "sqlite" else await new_database(postgres)
    pods = f"/api/v1/namespaces/{namespace}/pods"
    async with counting_kubelet(plane, namespace, may_end := asyncio.Event()) as drivers:
        async with serve(database=url, maxRunning=3) as client:
            retried = await client.submit(JOB | {"retries": 3})
            once, survivor, queued = [await client.submit(JOB) for _ in range(3)]
            for job in (retried, once, survivor):
                await reaches(client, job.id, "running")
            await asyncio.to_thread(back_up, url, tmp_path / "backup")
            await asyncio.gather(client.cancel(retried.id), client.cancel(once.id))
            await reaches(client, queued.id, "running")
            await client.cancel(queued.id)
            later = await client.submit(JOB)
            last_seen = (await reaches(client, later.id, "running")).id
        await asyncio.to_thread(restore, url, tmp_path / "backup")
        if kind == "postgresql":
            psql(url, "UPDATE lease SET until = 0")  # As it is in any backup over 6 s old.
        orphan = (await objects_of(plane, pods, later.id))[0]["metadata"]["name"]

        async with serve(database=url) as client:
            for job in (retried, queued):
                reason = await reason_with(client, job.id, "database_restored")
                assert f"berth release {job.id}" in reason.remedy
            assert (await client.wait(once.id)).reason.code == "pod_deleted"
            new = await client.submit(JOB)
            assert new.number > later.number
            assert (await anext(client.events(new.id))).id > last_seen
            status, problem = await get_json(client, f"/v1/events?after={last_seen}")
            assert (status, problem["code"]) == (409, "unknown_event")
            await eventually(lambda: f"{namespace}/{orphan}" in caplog.text)
            config = config_of(backend="direct", namespace=namespace)
            checks = run_checks(config, str(plane.kubeconfig), database_url=url)
            assert [it async for it in checks][-1].message.endswith(f": {namespace}/{orphan}.")

        async with serve(database=url, startTimeout="11m") as client:  # An edit unparks neither.
            may_end.set()
            for job in (survivor, new, await client.submit(JOB)):
                assert (await client.wait(job.id)).state == "succeeded"
            for job in (retried, queued):
                assert (await client.get(job.id)).reason.code == "database_restored"
            assert set(drivers.created.values()) == {1}
            assert await objects_of(plane, pods, later.id)
            assert (await client.cancel(queued.id)).state == "cancelled"
            await client.release(retried.id)
            assert [it.state for it in (await client.wait(retried.id)).attempts] == [
                "failed",
                "succeeded",
            ]


@pytest.mark.parametrize(("backend", "run"), [("direct", DirectRun), ("local", LocalRun)])
async def test_an_attempt_that_the_backup_shows_as_not_launched_is_not_launched(
    serve, tmp_path, monkeypatch, backend, run
):
    launches = []

    async def never_returns(*_):
        launches.append(None)
        await asyncio.Event().wait()

    monkeypatch.setattr(run, "launch", never_returns)
    async with serve(backend=backend) as client:
        job = await client.submit(JOB)
        await eventually(lambda: launches)
    async with Store.open(f"sqlite:///{tmp_path}/berth.db") as store:
        await store.restores.declare()
    async with serve(backend=backend) as client:
        await reason_with(client, job.id, "database_restored")
    assert len(launches) == 1


async def test_only_its_owner_or_an_admin_releases_a_job(simulated, tmp_path):
    async with Store.open(f"sqlite:///{tmp_path}/data/berth.db") as store:
        await store.enqueue_job(restored.park(record_of("j1", user="ann")), "{}")
        _, secret = await store.tokens.create(Grant(user="bob", role="submitter"))
    async with simulated() as anyone, Client(anyone.server, token=secret) as bob:
        with pytest.raises(Forbidden):
            await bob.release("j1")
        assert (await bob.get("j1")).reason.code == "database_restored"
