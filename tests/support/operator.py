"""The real Kubeflow operator's controller and webhook, from a binary that is already built."""

import asyncio
import contextlib
import os
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from tests.support import crds
from tests.support.artifacts import SPARK_HOME
from tests.support.control_plane import ApiError
from tests.support.ports import reserve_port
from tests.support.servers import eventually

# The controller won't start without these two, though Berth makes neither.
SIBLING_CRDS = (
    crds.permissive("ScheduledSparkApplication"),
    crds.permissive("SparkConnect", version="v1alpha1"),
)
_WEBHOOK = "spark-operator-webhook"
_GROUP, _VERSION = "sparkoperator.k8s.io", "v1beta2"


@contextlib.asynccontextmanager
async def running_operator(binary, kubeconfig, namespace, folder, *flags, **more_env):
    """The controller watches one namespace, or all for "", and logs to a file in the folder."""
    content = yaml.safe_load(await asyncio.to_thread(Path(kubeconfig).read_text))
    api = urlsplit(content["clusters"][0]["cluster"]["server"])
    env = {
        "KUBERNETES_SERVICE_HOST": api.hostname,
        "KUBERNETES_SERVICE_PORT": str(api.port or 443),
        "SPARK_HOME": os.environ.get("SPARK_OPERATOR_SPARK_HOME", str(SPARK_HOME)),
        **more_env,
    }
    flags = (f'--namespaces="{namespace}"', *flags)
    async with _running(binary, "controller", kubeconfig, folder / "operator.log", flags, env):
        yield


@contextlib.asynccontextmanager
async def running_webhook(binary, plane):
    """The webhook serves every namespace of a control plane that has the operator's CRDs.

    It can't be told to listen on loopback only, so call this in a network namespace.
    """
    port = reserve_port()
    service = {"type": "ExternalName", "externalName": "localhost"}
    metadata = {"name": _WEBHOOK, "namespace": "default"}
    await plane.create({"kind": "Service", "metadata": metadata, "spec": service})
    for configuration in _webhook_configurations(port):
        await plane.create(configuration)
    flags = (
        *(f"--webhook-port={port}", f"--webhook-cert-dir={plane.directory / 'webhook'}"),
        *(f"--webhook-svc-name={_WEBHOOK}", "--webhook-svc-namespace=default"),
        *("--webhook-secret-namespace=default", '--namespaces=""'),
    )
    log = plane.directory / "webhook.log"
    async with _running(binary, "webhook", plane.kubeconfig, log, flags, {}):
        await eventually(lambda: _is_defaulting(plane), 120)
        yield


def _webhook_configurations(port):
    """Return what the operator's chart registers. The webhook fills in its own certificate."""

    def hook(verb, group, version, kind, *operations):
        path = f"{verb}-{group.replace('.', '-')}-{version}-{kind}"
        service = {"name": _WEBHOOK, "namespace": "default", "port": port, "path": f"/{path}"}
        rule = {"apiGroups": [group], "apiVersions": [version], "resources": [f"{kind}s"]}
        return {
            "name": f"{path}.{_GROUP}",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {"service": service},
            "rules": [rule | {"operations": ["CREATE", *operations]}],
        }

    launched = {"objectSelector": {"matchLabels": {f"{_GROUP}/launched-by-spark-operator": "true"}}}
    application = (_GROUP, _VERSION, "sparkapplication", "UPDATE")
    hooks = {
        "Mutating": [hook("mutate", "", "v1", "pod") | launched, hook("mutate", *application)],
        "Validating": [hook("validate", *application)],
    }
    return [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": f"{kind}WebhookConfiguration",
            "metadata": {"name": _WEBHOOK},
            "webhooks": webhooks,
        }
        for kind, webhooks in hooks.items()
    ]


async def _is_defaulting(plane):
    spec = {"type": "Python", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///a.py"}
    application = {
        "apiVersion": f"{_GROUP}/{_VERSION}",
        "kind": "SparkApplication",
        "metadata": {"name": "probe"},
        "spec": spec | {"driver": {}, "executor": {}},
    }
    path = f"/apis/{_GROUP}/{_VERSION}/namespaces/default/sparkapplications?dryRun=All"
    with contextlib.suppress(ApiError):
        return "cores" in (await plane.request("POST", path, application))["spec"]["driver"]
    return False


@contextlib.asynccontextmanager
async def _running(binary, command, kubeconfig, log_file, flags, env):
    with log_file.open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            *(binary, command, "start", f"--kubeconfig={kubeconfig}"),
            *("--health-probe-bind-address=127.0.0.1:0", *flags),
            env={**os.environ, "KUBECONFIG": str(kubeconfig), **env},
            stdout=log,
            stderr=log,
        )
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
