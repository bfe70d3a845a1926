"""The real Kubeflow operator's controller, from a binary that someone else has built."""

import asyncio
import contextlib
import copy
import os
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from tests.support import crds
from tests.support.artifacts import SPARK_HOME


def _sibling_crd(kind, version):
    crd = copy.deepcopy(crds.PERMISSIVE)
    crd["metadata"]["name"] = f"{kind.lower()}s.sparkoperator.k8s.io"
    crd["spec"]["names"] = {"kind": kind, "plural": f"{kind.lower()}s"}
    crd["spec"]["versions"][0]["name"] = version
    return crd


# The controller won't start without these two, though Berth makes neither.
SIBLING_CRDS = (
    _sibling_crd("ScheduledSparkApplication", "v1beta2"),
    _sibling_crd("SparkConnect", "v1alpha1"),
)


@contextlib.asynccontextmanager
async def running_operator(binary, kubeconfig, namespace, folder, **more_env):
    """It watches one namespace, has no webhook, and logs to a file in the folder."""
    content = yaml.safe_load(await asyncio.to_thread(Path(kubeconfig).read_text))
    api = urlsplit(content["clusters"][0]["cluster"]["server"])
    env = {
        **os.environ,
        "KUBECONFIG": str(kubeconfig),
        "KUBERNETES_SERVICE_HOST": api.hostname,
        "KUBERNETES_SERVICE_PORT": str(api.port or 443),
        "SPARK_HOME": os.environ.get("SPARK_OPERATOR_SPARK_HOME", str(SPARK_HOME)),
        **more_env,
    }
    with (folder / "operator.log").open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *(binary, "controller", "start", f"--kubeconfig={kubeconfig}"),
            *(f"--namespaces={namespace}", "--health-probe-bind-address=127.0.0.1:0"),
            env=env,
            stdout=log,
            stderr=log,
        )
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
