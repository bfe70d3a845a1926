"""Drives a server with two real API servers, and stands in for their kubelets and for Spark."""

import asyncio
import contextlib
import json
import secrets

from orchestrator.plan.pods import TEMPLATE_FILE
from tests.support.clocks import SkippingClock
from tests.support.servers import config_of, event_where, eventually, server_and_client
from tests.support.specs import MAIN
from tests.support.stand_ins import ended, executor_of, objects_of, running, set_status

JOB = {"main": MAIN, "image": "spark:4.0.0", "retryDelay": 0}


class Fleet:
    """The two clusters, with a namespace of one test's own, and the server that uses them."""

    def __init__(self, planes, relay, folder):
        self.planes, self.relay, self._folder = planes, relay, folder
        self.namespace, self.clock = f"test-{secrets.token_hex(4)}", SkippingClock()
        self.east = {"kubeconfig": relay.kubeconfig()}
        self.west = {"kubeconfig": str(planes["west"].kubeconfig)}
        self.serving = contextlib.AsyncExitStack()

    def config(self, **fields):
        clusters = {"east": self.east, "west": self.west}
        return {"namespace": self.namespace, "clusters": clusters, **fields}

    async def add_namespace(self, name):
        for plane in self.planes.values():
            await plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    async def serve(self, kubeconfig=None, **fields):
        """Start a server, in place of the one that runs."""
        await self.serving.aclose()
        self._server, self.client = await self.serving.enter_async_context(
            server_and_client(
                self._folder, self.config(**fields), self.clock, kubeconfig=kubeconfig
            )
        )
        return self.client

    async def serve_until_ready(self, **fields):
        await self.serve(**fields)
        for name in self._server.config.cluster_names:
            await self.until(name, state="ready")
        return self.client

    async def reload(self, **fields):
        """Put a config in force, and wait until the connections that it lacks are closed."""
        await self._server.replace_config(config_of(**self.config(**fields)))
        await asyncio.gather(*self._server._connections._closing)

    async def until(self, name, **fields):
        """Return a cluster's status once it has these fields."""

        async def status():
            (found,) = (it for it in await self.client.clusters() if it.name == name)
            return found if found.model_dump().items() >= fields.items() else None

        return await eventually(status)

    async def submit(self, **fields):
        return (await self.client.submit(JOB | fields)).id

    async def objects(self, cluster, job_id, kinds=("pods", "services", "configmaps")):
        plane = self.planes[cluster]
        return [it for kind in kinds for it in await objects_of(plane, f"/api/v1/{kind}", job_id)]

    async def driver(self, cluster, job_id):
        """Return the job's one pod there, once there is one."""
        (pod,) = await eventually(lambda: self.objects(cluster, job_id, ["pods"]))
        return pod

    async def start(self, cluster, job_id):
        driver = await self.driver(cluster, job_id)
        await set_status(self.planes[cluster], driver, running())
        await event_where(
            self.client, job_id, lambda it: it.state == "running" and it.cluster in (cluster, None)
        )
        return driver

    async def add_executor(self, cluster, job_id, status):
        """Create one from its template, as the driver would."""
        (conf,) = await eventually(lambda: self.objects(cluster, job_id, ["configmaps"]))
        executor = executor_of(await self.driver(cluster, job_id), 1)
        template = json.loads(conf["data"][TEMPLATE_FILE])
        executor["spec"]["affinity"] = template["spec"].get("affinity")
        await set_status(self.planes[cluster], await self.planes[cluster].create(executor), status)

    async def finish(self, cluster, job_id):
        """Have the job's driver there succeed, and return the cluster of each of its attempts."""
        await set_status(self.planes[cluster], await self.driver(cluster, job_id), ended(0))
        job = await self.client.wait(job_id, timeout=60)
        assert job.state == "succeeded", job.reason
        return [attempt.cluster for attempt in job.attempts]
