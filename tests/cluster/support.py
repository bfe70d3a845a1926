"""A namespace of one test's own, and the real operator to watch it."""

import asyncio
import contextlib
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest

from orchestrator.kube import Kube, Reflector
from orchestrator.timing import cancel_all
from tests.cluster.accounts import DRIVER, create_accounts
from tests.support import crds
from tests.support.artifacts import write_files
from tests.support.operator import SIBLING_CRDS, running_operator
from tests.support.servers import config_of, eventually, server

SHARED_CLASSES = "-Dberth.tests.sharedClasses"  # For one-node/java. Other images ignore it.
# Two cores run the control plane too, and short jobs gain nothing from the optimising compiler.
QUICK_JVM = f"-XX:TieredStopAtLevel=1 -XX:+UseSerialGC {SHARED_CLASSES}"
SLEEP = "import time\nprint('ready', flush=True)\ntime.sleep(600)"


@dataclass(frozen=True)
class ServerOptions:
    kubeconfig: str
    image: str
    spark_version: str
    host_ip: str | None


@dataclass
class Lab:
    site: ServerOptions
    kube: Kube
    folder: Path
    namespace: str
    stack: contextlib.AsyncExitStack
    pods: dict = field(default_factory=dict)  # By name, each as it was first seen.
    config: object = None

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, site, kube, folder):
        async with contextlib.AsyncExitStack() as stack:
            lab = cls(site, kube, folder, f"berth-test-{secrets.token_hex(3)}", stack)
            await kube.call("POST", "/api/v1/namespaces", {"metadata": {"name": lab.namespace}})
            stack.push_async_callback(kube.delete, lab.core)

            def remember(pod):
                lab.pods.setdefault(pod["metadata"]["name"], pod)

            watch = Reflector(kube, f"{lab.core}/pods", remember, lambda _: None)
            stack.push_async_callback(cancel_all, asyncio.create_task(watch.run()))
            yield lab

    @property
    def core(self):
        return f"/api/v1/namespaces/{self.namespace}"

    @property
    def host_ip(self):
        return self.site.host_ip or pytest.skip("needs HOST_IP, at which pods reach this machine")

    @property
    def root_image(self):
        reason = "needs SPARK_ROOT_IMAGE: SPARK_IMAGE with `USER root` added"
        return os.environ.get("SPARK_ROOT_IMAGE") or pytest.skip(reason)

    async def berth(self, defaults=None, **config):
        small = {"coreRequest": "100m", "memory": "512m", "javaOptions": QUICK_JVM}
        defaults = {
            "image": self.site.image,
            "sparkVersion": self.site.spark_version,
            "serviceAccount": DRIVER,
            "retryDelay": "0s",
            "driver": small,
            "executor": {**small, "instances": 1},
            **(defaults or {}),
        }
        config = {"backend": "direct", "namespace": self.namespace, "defaults": defaults, **config}
        self.config = config_of(**config)
        kubeconfig = await create_accounts(self, self.config.backend, self.config.placement)
        running = server(self.folder / "data", config, kubeconfig=kubeconfig)
        client = await self.stack.enter_async_context(running)
        self.stack.push_async_callback(_cancel_everything, client)
        return client

    async def submit(self, client, source, files=None, **job):
        base = write_files(self.folder / secrets.token_hex(4), {"job.py": source, **(files or {})})
        return (await client.submit({"main": "job.py", **job}, base=base)).id

    async def create(self, resource, name, group="/api/v1", **content):
        path = f"{group}/namespaces/{self.namespace}/{resource}"
        return await self.kube.call("POST", path, {"metadata": {"name": name}, **content})

    async def grant(self, account, cluster_role):
        await self.create(
            "rolebindings",
            account,
            "/apis/rbac.authorization.k8s.io/v1",
            roleRef={"kind": "ClusterRole", "name": cluster_role},
            subjects=[{"kind": "ServiceAccount", "name": account, "namespace": self.namespace}],
        )

    async def mark_nodes(self, *, taint=None, labels=None):
        """Return how to undo it, which is also done at the end."""

        async def edit(change):
            for listed in (await self.kube.call("GET", "/api/v1/nodes"))["items"]:
                path = f"/api/v1/nodes/{listed['metadata']['name']}"
                node = await self.kube.call("GET", path)
                del node["metadata"]["resourceVersion"]
                change(node["metadata"]["labels"], node["spec"].setdefault("taints", []))
                await self.kube.call("PUT", path, node)

        def add(present, taints):
            present.update(labels or {})
            taints.extend([taint] if taint else [])

        def remove(present, taints):
            for key in labels or {}:
                present.pop(key, None)
            taints[:] = [each for each in taints if each["key"] != (taint or {}).get("key")]

        self.stack.push_async_callback(edit, remove)
        await edit(add)
        return lambda: edit(remove)

    async def leftovers(self, job_id):
        found = []
        for resource in ("pods", "services", "configmaps", "secrets"):
            chosen = f"berth.dev/job-id={job_id}"
            page = await self.kube.call("GET", f"{self.core}/{resource}", labelSelector=chosen)
            found += [item["metadata"]["name"] for item in page["items"]]
        return found

    def pod(self, job_id, role):
        wanted = {"berth.dev/job-id": job_id, "spark-role": role}.items()
        return next(p for p in self.pods.values() if p["metadata"]["labels"].items() >= wanted)

    async def ensure_crd(self, crd):
        name = crd["metadata"]["name"]
        if not await self.kube.get(f"{crds.PATH}/{name}"):
            await self.kube.call("POST", crds.PATH, crd)
        group, plural = crd["spec"]["group"], crd["spec"]["names"]["plural"]

        async def is_served():
            found = await self.kube.get(f"/apis/{group}/{crd['spec']['versions'][0]['name']}")
            return found and any(each["name"] == plural for each in found["resources"])

        await eventually(is_served)


async def _cancel_everything(client):
    live = [job.id async for job in client.jobs(states=["queued", "starting", "running"])]
    await asyncio.gather(*map(client.cancel, live))


@contextlib.contextmanager
def paused_kubelet():
    """Stop the kubelet of a cluster that was started for these tests, until the block ends."""
    if not (folder := os.environ.get("CLUSTER_LOGS")):
        pytest.skip("needs a kubelet on this machine: set CLUSTER_LOGS to the folder it runs in")
    (kubelet,) = (
        each
        for each in psutil.process_iter(["name", "cwd"])
        if each.info == {"name": "kubelet", "cwd": folder}
    )
    kubelet.suspend()
    try:
        yield
    finally:
        kubelet.resume()


@contextlib.asynccontextmanager
async def real_operator(lab, **env):
    """Run the Kubeflow operator's controller for the lab's namespace. It has no webhook."""
    if not (binary := os.environ.get("SPARK_OPERATOR")):
        pytest.skip("needs the Kubeflow operator: set SPARK_OPERATOR to the path of its binary")
    for crd in (crds.current(), *SIBLING_CRDS):
        await lab.ensure_crd(crd)
    place = lab.site.kubeconfig, lab.namespace, lab.folder
    async with running_operator(binary, *place, SPARK_SUBMIT_OPTS=QUICK_JVM, **env):
        yield
