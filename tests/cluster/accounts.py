"""The chart's two service accounts, on which every test here runs Berth and its drivers."""

import asyncio
import json
from pathlib import Path

import yaml

from tests.support.chart import of_kind, render
from tests.support.servers import eventually

BERTH, DRIVER = "berth", "berth-driver"
_KINDS = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


async def create_accounts(lab, backend, placement="enforce"):
    """Apply the chart's accounts and rights, and return a kubeconfig of Berth's."""
    values = {
        "config": {"backend": backend, "namespace": lab.namespace, "placement": placement},
        "jobNamespaces": {"allowReleaseNamespace": True},
    }
    objects = await render(values, lab.namespace)
    for each in of_kind(objects, *_KINDS):
        group = "api/v1" if each["apiVersion"] == "v1" else f"apis/{each['apiVersion']}"
        scope = f"/namespaces/{name}" if (name := each["metadata"].get("namespace")) else ""
        path = f"/{group}{scope}/{each['kind'].lower()}s"
        await lab.kube.call("POST", path, each)
        lab.stack.push_async_callback(lab.kube.delete, f"{path}/{each['metadata']['name']}")
    await eventually(lambda: _may_list(lab, "events", lab.namespace))
    if of_kind(objects, "ClusterRole"):
        await eventually(lambda: _may_list(lab, "nodes", ""))
    issued = await lab.kube.call("POST", f"{lab.core}/serviceaccounts/{BERTH}/token", {"spec": {}})
    file, token = lab.folder / "kubeconfig", issued["status"]["token"]
    await asyncio.to_thread(_copy_with_token, Path(lab.site.kubeconfig), file, token)
    return str(file)


async def _may_list(lab, resource, namespace):
    """The API server takes a moment to heed a new binding."""
    asked = {"verb": "list", "resource": resource, "namespace": namespace}
    spec = {"user": f"system:serviceaccount:{lab.namespace}:{BERTH}", "resourceAttributes": asked}
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return (await lab.kube.call("POST", path, {"spec": spec}))["status"]["allowed"]


def _copy_with_token(source, target, token):
    kubeconfig = yaml.safe_load(source.read_text())
    for each in kubeconfig["users"]:
        each["user"] = {"token": token}
    for cluster in (each["cluster"] for each in kubeconfig["clusters"]):
        if authority := cluster.get("certificate-authority"):
            cluster["certificate-authority"] = str(source.parent / authority)
    target.write_text(json.dumps(kubeconfig))
