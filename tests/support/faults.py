"""Replicas that can be killed, and a stand-in kubelet that counts every driver it ever sees."""

import asyncio
import contextlib
from collections import defaultdict

from orchestrator import BerthError, Client
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.timing import cancel_all
from tests.support.ports import reserve_port
from tests.support.servers import server_process
from tests.support.stand_ins import ended, running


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


@contextlib.asynccontextmanager
async def counting_kubelet(plane, namespace, may_end):
    """Yield, by name, the uids of all drivers. Each runs, and ends well once `may_end` is set."""
    uids, tasks, path = defaultdict(set), set(), f"/api/v1/namespaces/{namespace}/pods"

    async def set_status(pod, status):
        metadata = {key: pod["metadata"][key] for key in ("name", "uid", "labels")}
        with contextlib.suppress(KubeError):
            body = {"metadata": metadata, "spec": pod["spec"], "status": status}
            await until_it_works(
                lambda: kube.call("PUT", f"{path}/{metadata['name']}/status", body)
            )

    async def run(pod):
        await set_status(pod, running())
        await may_end.wait()
        await set_status(pod, ended(0))

    def on_pod(pod):
        metadata = pod["metadata"]
        if metadata["uid"] not in uids[metadata["name"]]:
            uids[metadata["name"]].add(metadata["uid"])
            tasks.add(asyncio.create_task(run(pod)))

    async with Kube.connect(str(plane.kubeconfig)) as kube:
        tasks.add(asyncio.create_task(Reflector(kube, path, on_pod, lambda _: None).run()))
        try:
            yield uids
        finally:
            await cancel_all(*tasks)
