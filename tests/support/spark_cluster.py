"""Stand-ins for the kubelets and for Spark, which carry on through restarts of the API server."""

import asyncio
import contextlib
from collections import defaultdict

from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.timing import cancel_all
from tests.support.faults import until_it_works
from tests.support.kubelet import stand_in_kubelet
from tests.support.stand_ins import ended, executor_of, running

PODS = "/api/v1/namespaces/default/pods"


def output_of(job_id, executors):
    """Return the lines that a driver prints if it runs to its end."""
    added = [f"executor {number} is up" for number in range(executors)]
    return [f"{job_id} starts", *added, *(f"row {number}" for number in range(20)), "done"]


class StandInSpark:
    """Starts each pod that the real kube-scheduler binds.

    A driver creates as many executors as its label `executors` says, prints as they come up, then
    deletes them and ends well.
    """

    def __init__(self, kube, kubelet):
        self._kube, self._kubelet = kube, kubelet
        self.drivers = defaultdict(set)  # By name, the uids that were ever seen.
        self._started, self._deleted, self.tasks = defaultdict(asyncio.Event), set(), set()
        self._bound = set()

    def on_pod(self, pod):
        metadata = pod["metadata"]
        if metadata["labels"]["spark-role"] == "driver":
            self.drivers[metadata["name"]].add(metadata["uid"])
        if "deletionTimestamp" in metadata:
            self._once(self._deleted, self._kill, pod)
        elif pod["spec"].get("nodeName"):
            self._once(self._bound, self._run, pod)

    def _once(self, done, work, pod):
        if pod["metadata"]["uid"] not in done:
            done.add(pod["metadata"]["uid"])
            self.tasks.add(asyncio.create_task(work(pod)))

    async def _run(self, pod):
        name, labels = pod["metadata"]["name"], pod["metadata"]["labels"]
        await self._set_status(pod, running(labels["spark-role"]))
        self._started[name].set()
        if labels["spark-role"] != "driver":
            return
        output, count = self._kubelet.output[name], int(labels["executors"])
        first, *lines = output_of(labels["berth.dev/job-id"], count)
        output.write(first)
        executors = [executor_of(pod, number) for number in range(count)]
        for executor in executors:
            if not output.has_ended:
                await self._call("POST", PODS, executor)
        for executor in executors:
            await self._started[executor["metadata"]["name"]].wait()
            output.write(lines.pop(0))
        for executor in executors:
            await self._call("DELETE", f"{PODS}/{executor['metadata']['name']}")
        output.write(*lines, end=True)
        await self._set_status(pod, ended(0))

    async def _kill(self, pod):
        self._kubelet.output[pod["metadata"]["name"]].write(end=True)
        await self._call("DELETE", f"{PODS}/{pod['metadata']['name']}", {"gracePeriodSeconds": 0})

    async def _set_status(self, pod, status):
        metadata = {key: pod["metadata"][key] for key in ("name", "uid", "labels")}
        body = {"metadata": metadata, "spec": pod["spec"], "status": status}
        await self._call("PUT", f"{PODS}/{metadata['name']}/status", body)

    async def _call(self, *request):
        with contextlib.suppress(KubeError):  # The pod has gone, or an earlier try made it.
            await until_it_works(lambda: self._kube.call(*request))


@contextlib.asynccontextmanager
async def stand_in_cluster(plane, nodes, cpu):
    """Give the control plane nodes and its scheduler, and yield the `StandInSpark` on them."""
    async with stand_in_kubelet(plane) as kubelet, Kube.connect(str(plane.kubeconfig)) as kube:
        for number in range(nodes):
            await kubelet.add_node(f"node-{number}", cpu=cpu, memory="256Gi")
        await plane.start_scheduler()
        spark = StandInSpark(kube, kubelet)
        watch = asyncio.create_task(Reflector(kube, PODS, spark.on_pod, lambda _: None).run())
        try:
            yield spark
        finally:
            await cancel_all(watch, *spark.tasks)
