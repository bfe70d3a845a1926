"""SparkApplication CRDs: the operator's own where they are at hand, or else a permissive one."""

import yaml

from tests.support.servers import eventually
from tests.support.shared import UPSTREAM

PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def permissive(kind, group="sparkoperator.k8s.io", version="v1beta2"):
    """Return a CRD that takes any object of the kind."""
    plural = f"{kind.lower()}s"
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved, tests"},
        },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {
                    "name": version,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "schema": {"openAPIV3Schema": schema},
                }
            ],
        },
    }


PERMISSIVE = permissive("SparkApplication")


def current():
    return _upstream("v2.5.2") if UPSTREAM.is_dir() else PERMISSIVE


def old():
    return _upstream("chart-1.1.27")


def _upstream(version):
    file = UPSTREAM / "crd" / f"sparkapplications-{version}.yaml"
    crd = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    return {key: value for key, value in crd.items() if key != "status"}


async def install(plane, crd):
    """Create a CRD, and wait until it is established.

    An API server that is killed before that does not finish the work when it starts again.
    """

    async def is_established():
        found = await plane.request("GET", f"{PATH}/{crd['metadata']['name']}")
        conditions = found["status"]["conditions"] or []
        return any(it["type"] == "Established" and it["status"] == "True" for it in conditions)

    await plane.request("POST", PATH, crd)
    await eventually(is_established)
