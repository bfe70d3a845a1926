"""A control plane for the manifests, and what each of them leaves in its namespace."""

import contextlib

from py4j.protocol import Py4JJavaError

from tests.operator_parity.manifests import PRIORITY_CLASSES
from tests.operator_parity.recording import repeatable
from tests.support import crds
from tests.support.control_plane import ApiError, control_plane

_POD_GROUPS = {"scheduling.volcano.sh": "v1beta1", "scheduling.x-k8s.io": "v1alpha1"}
_COLLECTIONS = (
    *(("api/v1", kind) for kind in ("configmaps", "persistentvolumeclaims", "secrets", "services")),
    ("apis/networking.k8s.io/v1", "ingresses"),
    *((f"apis/{group}/{version}", "podgroups") for group, version in _POD_GROUPS.items()),
)


@contextlib.asynccontextmanager
async def cluster_for(manifests):
    """Yield a control plane with the namespaces, priority classes and CRDs that they need."""
    async with control_plane() as plane:
        for group, version in _POD_GROUPS.items():
            await crds.install(plane, crds.permissive("PodGroup", group, version))
        for name, value in PRIORITY_CLASSES.items():
            body = {"metadata": {"name": name}, "value": value}
            await plane.request("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", body)
        for manifest in manifests.values():
            body = {"metadata": {"name": manifest["metadata"]["namespace"]}}
            await plane.request("POST", "/api/v1/namespaces", body)
        yield plane


async def dry_run(plane, namespace, pod):
    """Return the pod as the API server would store it, after its defaults and any webhook."""
    return await plane.request("POST", f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod)


async def or_refusal(outcome):
    """Await an outcome, or return why Spark or the API server would not have its pods."""
    try:
        return await outcome
    except ApiError as error:
        return {"refused": error.message}
    except Py4JJavaError as error:
        return {"refused": error.java_exception.toString()}


async def outcome_in(plane, namespace, builder):
    """Return the namespace's driver, its conf, its first executor, and every other object."""
    return await or_refusal(_gather(plane, namespace, builder))


async def _gather(plane, namespace, builder):
    (driver,) = await _list(plane, "api/v1", namespace, "pods")
    objects = [it for api, kind in _COLLECTIONS for it in await _list(plane, api, namespace, kind)]
    conf = builder.conf_of(driver, objects)
    executor, claims = builder.build(driver, objects, conf)
    path = f"/api/v1/namespaces/{namespace}/persistentvolumeclaims?dryRun=All"
    objects += [await plane.request("POST", path, claim) for claim in claims]
    executor = await dry_run(plane, namespace, executor)
    return repeatable({"driver": driver, "executor": executor, "conf": conf, "objects": objects})


async def _list(plane, api, namespace, plural):
    found = await plane.request("GET", f"/{api}/namespaces/{namespace}/{plural}")
    kind = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
    return [kind | item for item in found["items"]]
