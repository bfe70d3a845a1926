"""Stand-ins for what a bare control plane lacks: a kubelet, Spark's driver and the operator."""

import asyncio
import contextlib

from orchestrator.backends.operator.application import collection
from orchestrator.kube import Kube, Reflector
from orchestrator.timing import cancel_all
from tests.support.control_plane import ApiError
from tests.support.servers import eventually


def status_of(role, state, phase="Running", **more):
    container = {
        "name": f"spark-kubernetes-{role}",
        "image": "spark",
        "imageID": "",
        "state": state,
    }
    container |= {"ready": "running" in state, "restartCount": 0}
    return {"phase": phase, "containerStatuses": [container], **more}


def running(role="driver"):
    return status_of(role, {"running": {}})


def ended(code, reason="Error", role="driver"):
    state = {"terminated": {"exitCode": code, "reason": reason if code else "Completed"}}
    return status_of(role, state, "Failed" if code else "Succeeded")


async def set_status(plane, pod, status):
    path = "/api/v1/namespaces/{namespace}/pods/{name}/status".format(**pod["metadata"])
    await plane.request("PATCH", path, {"status": status})


def executor_of(driver, number, node=None):
    """Return a pod that Spark might create for the driver, with the same settings."""
    metadata = driver["metadata"]
    spec = {key: value for key, value in driver["spec"].items() if key != "nodeName"}
    spark = {**spec["containers"][0], "name": "spark-kubernetes-executor"}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"{metadata['name'].removesuffix('-driver')}-exec-{number}",
            "namespace": metadata["namespace"],
            "labels": {**metadata["labels"], "spark-role": "executor"},
        },
        "spec": {**spec, "containers": [spark], **({"nodeName": node} if node else {})},
    }


async def objects_of(plane, path, job_id):
    listing = await plane.request("GET", f"{path}?labelSelector=berth.dev/job-id={job_id}")
    return listing["items"]


class StandInOperator:
    """Does, when a test says so, what the operator and Spark would do with an application."""

    def __init__(self, plane, namespace):
        self._plane, self._namespace = plane, namespace
        self.path = collection(namespace)

    async def application(self, job_id, attempt=1):
        async def find():
            found = await objects_of(self._plane, self.path, job_id)
            return next((a for a in found if a["metadata"]["name"].endswith(f"-{attempt}")), None)

        return await eventually(find)

    async def set_state(self, application, state, error=""):
        status = {"applicationState": {"state": state, "errorMessage": error}, "driverInfo": {}}
        path = f"{self.path}/{application['metadata']['name']}/status"
        await self._plane.request("PATCH", path, {"status": status})

    async def tries_to_set(self, name, state):
        """Return whether the application exists yet. Unlike `application`, this reads nothing."""
        with contextlib.suppress(ApiError):
            await self.set_state({"metadata": {"name": name}}, state)
            return True
        return False

    async def make_pod(self, application, role="driver", *, without=()):
        template = application["spec"][role].get("template", {})
        bare = {"containers": [{"name": f"spark-kubernetes-{role}"}]}
        spec = {
            key: value for key, value in template.get("spec", bare).items() if key not in without
        }
        spec["containers"][0]["image"] = application["spec"]["image"]
        metadata = {
            "name": application["metadata"]["name"]
            + ("-driver" if role == "driver" else "-exec-1"),
            "namespace": self._namespace,
            "labels": {**application["metadata"]["labels"], "spark-role": role},
        }
        return await self._plane.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        )


@contextlib.asynccontextmanager
async def stand_in_spark(plane, executor_pod, instances, gate):
    """Plays the kubelet and every driver. Only the scheduler's choices are real.

    A driver that is bound starts, and once `gate` is set asks for its executors. When they are all
    bound, it ends well.
    """
    pods, tasks, changed = {}, set(), asyncio.Condition()

    def spawn(work):
        tasks.add(asyncio.create_task(work))

    async def notify():
        async with changed:
            changed.notify_all()

    async def drive(driver):
        await set_status(plane, driver, running())
        await gate.wait()
        job_id = driver["metadata"]["labels"]["berth.dev/job-id"]
        executors = [
            await plane.create(executor_pod(job_id, number)) for number in range(instances)
        ]
        async with changed:
            await changed.wait_for(lambda: all(pods.get(e["metadata"]["name"]) for e in executors))
        await asyncio.gather(*map(plane.delete, executors))
        await set_status(plane, driver, ended(0))

    async def finish_deleting(pod):
        with contextlib.suppress(ApiError):
            await plane.delete(pod)

    def on_pod(pod):
        metadata, node = pod["metadata"], pod["spec"].get("nodeName")
        if "deletionTimestamp" in metadata:
            spawn(finish_deleting(pod))
        elif node and not pods.get(metadata["name"]):
            pods[metadata["name"]] = node
            spawn(drive(pod) if metadata["labels"]["spark-role"] == "driver" else notify())

    async with Kube.connect(str(plane.kubeconfig)) as kube:
        spawn(Reflector(kube, "/api/v1/pods", on_pod, lambda _: None).run())
        try:
            yield
        finally:
            await cancel_all(*tasks)
