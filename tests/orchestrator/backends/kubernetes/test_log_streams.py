"""A real server with few open files, a real API server, and a stand-in for the kubelet."""

import asyncio
import json
import resource

import pytest

from orchestrator import Client
from tests.support.kubelet import stand_in_kubelet
from tests.support.servers import eventually, log_matching, log_of, scrape, server_process
from tests.support.specs import MAIN
from tests.support.stand_ins import ended, running, set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")

OPEN_FILES, DRIVERS = 136, 115


@pytest.mark.long
async def test_with_more_drivers_than_open_files_every_job_ends_well_with_its_log(
    plane, namespace, tmp_path
):
    config = tmp_path / "berth.yaml"
    config.write_text(json.dumps({"backend": "direct", "namespace": namespace, "placement": "off"}))
    flags = "--config", config, "--data-dir", tmp_path, "--kubeconfig", plane.kubeconfig
    job = {"main": MAIN, "image": "spark", "podTemplate": {"spec": {"nodeName": namespace}}}

    async def all_drivers():
        pods = (await plane.request("GET", f"/api/v1/namespaces/{namespace}/pods"))["items"]
        return len(pods) == DRIVERS and pods

    async with (
        stand_in_kubelet(plane) as kubelet,
        server_process(*flags) as (process, url),
        Client(url) as client,
    ):
        soft, hard = resource.prlimit(process.pid, resource.RLIMIT_NOFILE)
        assert soft == hard
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
        await kubelet.add_node(namespace)
        try:
            ids = [(await client.submit(job)).id for _ in range(DRIVERS)]
            drivers = await eventually(all_drivers)
            for driver in drivers:
                kubelet.output[driver["metadata"]["name"]].write("began")
                await set_status(plane, driver, running())
            for job_id in ids:
                await log_matching(client, job_id, "began")
            async with Client(url) as newcomer:
                metrics = await scrape(newcomer)
            assert metrics["berth_logs_followed",] == metrics["berth_logs_followed_limit",] == 6

            for driver in drivers:
                kubelet.output[driver["metadata"]["name"]].write("ended", end=True)
            await asyncio.gather(*(set_status(plane, driver, ended(0)) for driver in drivers))
            for job_id in ids:
                assert (await client.wait(job_id)).state == "succeeded"
                assert await log_of(client, job_id) == "began\nended\n"
        finally:
            await plane.request("DELETE", f"/api/v1/nodes/{namespace}")
