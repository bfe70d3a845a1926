"""Service accounts with chosen rights, on a real API server."""

from tests.support.servers import eventually

RBAC = "/apis/rbac.authorization.k8s.io/v1"


async def account_that_may(plane, namespace, verbs, *resources):
    """Return a kubeconfig with these rights on core resources, across the cluster."""
    kubeconfig, metadata = await plane.kubeconfig_of(namespace, "reader"), {"name": namespace}
    rules = [{"apiGroups": [""], "resources": resources, "verbs": verbs}]
    await plane.request("POST", f"{RBAC}/clusterroles", {"metadata": metadata, "rules": rules})
    binding = {
        "metadata": metadata,
        "roleRef": {"kind": "ClusterRole", "name": namespace},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": namespace}],
    }
    await plane.request("POST", f"{RBAC}/clusterrolebindings", binding)

    async def is_granted():
        spec = {
            "user": f"system:serviceaccount:{namespace}:reader",
            "resourceAttributes": {"verb": verbs[0], "resource": resources[0]},
        }
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return (await plane.request("POST", path, {"spec": spec}))["status"]["allowed"]

    await eventually(is_granted)
    return kubeconfig
