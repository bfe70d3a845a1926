"""Watches of a real API server."""

import asyncio

import pytest

from orchestrator.backends.kubernetes import watches
from orchestrator.kube import Reflector
from tests.support.servers import eventually, reaches, reason_with, server
from tests.support.specs import MAIN
from tests.support.stand_ins import ended, objects_of, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")


@pytest.fixture
def watched(monkeypatch):
    """The paths that are being watched now."""
    paths, run = [], Reflector.run

    async def noted(reflector):
        paths.append(reflector._path)
        try:
            await run(reflector)
        finally:
            paths.remove(reflector._path)

    monkeypatch.setattr(Reflector, "run", noted)
    return lambda namespace: [path for path in paths if f"/{namespace}/" in path]


def berth(folder, kubeconfig, **config):
    config = {"backend": "direct", "placement": "off", "defaults": {"image": "spark"}, **config}
    return server(folder, config, kubeconfig=str(kubeconfig))


async def test_the_watches_of_a_forbidden_namespace_close_with_its_job(
    plane, namespace, tmp_path, watched, monkeypatch
):
    monkeypatch.setattr(watches, "IDLE_SECONDS", 3600)
    async with berth(tmp_path, await plane.kubeconfig_of(namespace, "powerless")) as client:
        job = await client.submit({"main": MAIN, "namespace": namespace})
        assert (await client.wait(job.id)).reason.code == "rbac_denied"
        await eventually(lambda: not watched(namespace))
        assert watched("default")


async def test_idle_watches_close_and_open_again_for_the_next_job(
    plane, namespace, tmp_path, watched, monkeypatch
):
    monkeypatch.setattr(watches, "IDLE_SECONDS", 0.05)
    pods = f"/api/v1/namespaces/{namespace}/pods"
    async with berth(tmp_path, plane.kubeconfig) as client:
        for _ in range(2):
            job = await client.submit({"main": MAIN, "namespace": namespace})
            (driver,) = await eventually(lambda job=job: objects_of(plane, pods, job.id))
            assert watched(namespace).count(pods) == 1
            await set_status(plane, driver, ended(0))
            await reaches(client, job.id, "succeeded")
            await eventually(lambda: not watched(namespace))
        assert watched("default")


async def test_a_list_that_fails_unexpectedly_is_an_outage_and_is_tried_again(
    plane, namespace, tmp_path, monkeypatch
):
    is_mended, list_all = asyncio.Event(), Reflector._list

    async def faulty(reflector):
        if reflector._path == "/api/v1/nodes" and not is_mended.is_set():
            raise KeyError("items")
        await list_all(reflector)

    monkeypatch.setattr(Reflector, "_list", faulty)
    async with berth(
        tmp_path, plane.kubeconfig, placement="enforce", namespace=namespace
    ) as client:
        job = await client.submit({"main": MAIN})
        reason = await reason_with(client, job.id, "kubernetes_unavailable")
        assert "/api/v1/nodes failed with KeyError" in reason.message
        is_mended.set()
        await reaches(client, job.id, "starting")
