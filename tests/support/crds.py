"""SparkApplication CRDs: the operator's own where they are at hand, or else a permissive one."""

import yaml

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


async def is_established(request, name=NAME):
    conditions = (await request("GET", f"{PATH}/{name}"))["status"]["conditions"] or []
    return any(each["type"] == "Established" and each["status"] == "True" for each in conditions)
