"""SparkApplication CRDs: the operator's own where they are at hand, or else a permissive one."""

import yaml

from tests.support.servers import eventually
from tests.support.shared import UPSTREAM

PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
NAME = "sparkapplications.sparkoperator.k8s.io"

PERMISSIVE = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": NAME, "annotations": {"api-approved.kubernetes.io": "unapproved, tests"}},
    "spec": {
        "group": "sparkoperator.k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "SparkApplication", "plural": "sparkapplications"},
        "versions": [
            {
                "name": "v1beta2",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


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
