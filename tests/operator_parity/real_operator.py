"""Gives manifests to the real operator and its webhook."""

import contextlib
import functools

from tests.operator_parity.cluster import cluster_for, outcome_in
from tests.operator_parity.executors import QUICK_JVM, SPARK_ENV
from tests.operator_parity.manifests import KUBE_SCHEDULER, PACKAGE
from tests.support import crds
from tests.support.artifacts import write_files, zip_of
from tests.support.operator import SIBLING_CRDS, running_operator, running_webhook
from tests.support.servers import eventually

UI_URL_FORMAT = "{{$appName}}.{{$appNamespace}}.example.com"
_FLAGS = (
    "--controller-threads=2",  # Each runs a spark-submit.
    "--enable-batch-scheduler",
    f"--kube-scheduler-names={KUBE_SCHEDULER}",
    f"--ingress-url-format={UI_URL_FORMAT}",
)
WAIT_SECONDS = 900  # The first Service may be made only after the last spark-submit.


@contextlib.asynccontextmanager
async def cluster_with_operator(binary, manifests):
    async with cluster_for(manifests) as plane:
        for crd in (crds.current(), *SIBLING_CRDS):
            await crds.install(plane, crd)
        env = SPARK_ENV | _maven_repository(plane.directory)
        async with (
            running_webhook(binary, plane),
            running_operator(binary, plane.kubeconfig, "", plane.directory, *_FLAGS, **env),
        ):
            yield plane


async def from_operator(plane, manifests, builder):
    """Create each manifest as it is, and return the outcomes by name."""
    for manifest in manifests.values():
        await plane.create(manifest)
    outcomes = {}
    for name, manifest in manifests.items():
        probe = functools.partial(if_submitted, plane, manifest["metadata"]["namespace"], builder)
        outcomes[name] = await eventually(probe, WAIT_SECONDS)
    return outcomes


async def if_submitted(plane, namespace, builder):
    """Return the outcome of the namespace's application, once the operator is done with it."""
    path = f"/apis/sparkoperator.k8s.io/v1beta2/namespaces/{namespace}/sparkapplications"
    for application in (await plane.request("GET", path))["items"]:
        status = application.get("status", {})
        if error := status.get("applicationState", {}).get("errorMessage"):
            return {"refused": error}
        # It records the UI's Service once it has made every Service and Ingress.
        if "webUIServiceName" in status.get("driverInfo", {}):
            return await outcome_in(plane, namespace, builder)
    return None


def _maven_repository(folder):
    """Return the variables with which spark-submit finds the manifests' package in the folder."""
    group, artifact, version = PACKAGE.split(":")
    stem = f"maven/{group.replace('.', '/')}/{artifact}/{version}/{artifact}-{version}"
    pom = (
        f"<project><modelVersion>4.0.0</modelVersion><groupId>{group}</groupId>"
        f"<artifactId>{artifact}</artifactId><version>{version}</version></project>"
    )
    write_files(folder, {f"{stem}.pom": pom, f"{stem}.jar": zip_of({"empty": ""})})
    return {
        "DEFAULT_ARTIFACT_REPOSITORY": (folder / "maven").as_uri(),
        "SPARK_SUBMIT_OPTS": f"{QUICK_JVM} -Duser.home={folder}",
    }
