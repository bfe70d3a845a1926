"""Replicas that can be killed, and a stand-in kubelet that counts every driver it ever sees."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import dataclass, field

from orchestrator import BerthError, Client
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.timing import cancel_all
from tests.support.ports import reserve_port
from tests.support.servers import eventually, server_process
from tests.support.specs import MAIN
from tests.support.stand_ins import ended, running

KINDS = ("pods", "services", "configmaps", "secrets")


def job_of(number):
    """Return a job that is like no other."""
    executors = number % 3 + 1
    return {
        "main": MAIN,
        "name": f"job-{number}",
        "labels": {"executors": str(executors)},
        "env": {"DAY": str(number)},
        "executor": {"instances": executors},
        "driver": {"memory": f"{1024 + number}m"},
    }


class Replica:
    def __init__(self, stack, *flags):
        self._stack, self._flags, self._port = stack, flags, reserve_port()
        self.process = self.client = None

    async def start(self):
        self.process, url = await self._stack.enter_async_context(
            server_process(*self._flags, port=self._port)
        )
        self.client = self.client or await self._stack.enter_async_context(Client(url))
        return self

    async def kill(self):
        self.process.kill()
        await self.process.wait()


async def until_it_works(call, seconds=120):
    async with asyncio.timeout(seconds):
        while True:
            try:
                return await call()
            except BerthError as error:
                if error.status != 503:
                    raise
            await asyncio.sleep(0.1)


@dataclass
class DriverCounts:
    """How many drivers each job has had, by its id."""

    created: Counter = field(default_factory=Counter)
    started: Counter = field(default_factory=Counter)


@contextlib.asynccontextmanager
async def counting_kubelet(plane, namespace, may_end):
    """Yield DriverCounts. Each driver that starts ends well once `may_end` is set.

    As on a real kubelet, a pod starts only when the ConfigMaps that it mounts exist.
    """
    drivers, tasks, core = DriverCounts(), {}, f"/api/v1/namespaces/{namespace}"

    async def set_status(pod, status):
        metadata = {key: pod["metadata"][key] for key in ("name", "uid", "labels")}
        with contextlib.suppress(KubeError):
            body = {"metadata": metadata, "spec": pod["spec"], "status": status}
            await until_it_works(
                lambda: kube.call("PUT", f"{core}/pods/{metadata['name']}/status", body)
            )

    async def can_mount(pod):
        sources = (it["configMap"] for it in pod["spec"]["volumes"] if "configMap" in it)
        names = {it["name"] for it in sources if not it.get("optional")}
        return all([await kube.exists(f"{core}/configmaps/{name}") for name in names])

    async def run(pod):
        job_id = pod["metadata"]["labels"]["berth.dev/job-id"]
        drivers.created[job_id] += 1
        await eventually(lambda: can_mount(pod), seconds=None)
        drivers.started[job_id] += 1
        await set_status(pod, running())
        await may_end.wait()
        await set_status(pod, ended(0))

    def on_pod(pod):
        if (uid := pod["metadata"]["uid"]) not in tasks:
            tasks[uid] = asyncio.create_task(run(pod))

    async with Kube.connect(str(plane.kubeconfig)) as kube:
        watch = asyncio.create_task(Reflector(kube, f"{core}/pods", on_pod, lambda _: None).run())
        try:
            yield drivers
        finally:
            await cancel_all(watch, *tasks.values())
