"""A real Kubernetes control plane on loopback: etcd, kube-apiserver and kube-scheduler.

There is no kubelet and no controller manager, so pods never run and nothing is garbage collected.
"""

import asyncio
import contextlib
import json
import os
import re
import secrets
import ssl
import subprocess
import tempfile
from pathlib import Path

import aiohttp

from orchestrator.timing import all_of
from tests.support import programs
from tests.support.ports import reserve_port

LOOPBACK = "127.0.0.1"
TIMEOUT_SECONDS = 90


class ApiError(Exception):
    """The API server answered with an error status."""

    def __init__(self, request, status, message):
        super().__init__(f"{request}: {status} {message}")
        self.status = status
        self.message = message


@contextlib.asynccontextmanager
async def control_plane(*api_flags, service_accounts=False):
    """Run etcd and kube-apiserver. With `service_accounts`, a pod's account must exist."""
    # The node controller, which lifts the not-ready taint from a new node, is not running.
    disabled = "TaintNodesByCondition" + ("" if service_accounts else ",ServiceAccount")
    bin_dir = await programs.install("kubernetes")
    async with contextlib.AsyncExitStack() as stack:
        plane = ControlPlane(bin_dir, stack)
        await plane.start(f"--disable-admission-plugins={disabled}", *api_flags)
        yield plane


@contextlib.asynccontextmanager
async def two_control_planes():
    """Run two that share nothing, and start them side by side."""
    async with contextlib.AsyncExitStack() as stack:
        await programs.install("kubernetes")
        yield await all_of(stack.enter_async_context(control_plane()) for _ in range(2))


class ControlPlane:
    """The child processes, and a client for them. Make one with `control_plane`."""

    def __init__(self, bin_dir, stack):
        self._bin_dir = bin_dir
        self._stack = stack
        self._processes = {}
        self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="berth-")))
        self.certificate = self.directory / "tls.crt"
        self.kubeconfig = self.directory / "kubeconfig.json"
        self.token = secrets.token_hex(16)
        self.port = reserve_port()
        self.url = f"https://{LOOPBACK}:{self.port}"

    async def start(self, *api_flags):
        key, tokens = self._write_credentials()
        etcd_url = await self._start_etcd()
        self._api_flags = (
            f"--etcd-servers={etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--feature-gates=WatchList=false",  # etcd 3.4.16 cannot serve it.
            *api_flags,
        )
        tls = ssl.create_default_context(cafile=self.certificate)
        self.session = await self._stack.enter_async_context(
            aiohttp.ClientSession(
                self.url,
                headers={"Authorization": f"Bearer {self.token}"},
                connector=aiohttp.TCPConnector(ssl=tls, limit=40),
                timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
            )
        )
        await self.start_api()

    async def restart_api(self):
        """Kill kube-apiserver, which breaks every watch, and start it again on the same port."""
        await self.stop_api()
        await self.start_api()

    async def stop_api(self):
        await _kill(self._processes["kube-apiserver"])

    async def start_scheduler(self, settings=None, *flags, pipe_log=False):
        """Start kube-scheduler; `settings` are fields of its KubeSchedulerConfiguration."""
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(self.kubeconfig), "qps": -1},
            "leaderElection": {"leaderElect": False},
            **(settings or {}),
        }
        path = self.directory / "scheduler.json"
        path.write_text(json.dumps(config))
        return await self._spawn(
            "kube-scheduler", f"--config={path}", "--secure-port=0", *flags, pipe_log=pipe_log
        )

    async def request(self, method, path, body=None):
        """Return the JSON answer, or raise ApiError. PATCH is a merge patch."""
        media_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Content-Type": media_type}
        async with self.session.request(method, path, json=body, headers=headers) as response:
            answer = await response.text()
        if response.ok:
            return json.loads(answer)
        with contextlib.suppress(ValueError, KeyError):
            answer = json.loads(answer)["message"]
        raise ApiError(f"{method} {path}", response.status, answer)

    async def create(self, manifest):
        path = f"{collection_path(manifest)}?fieldValidation=Strict"
        return await self.request("POST", path, manifest)

    async def delete(self, manifest):
        await self.request("DELETE", object_path(manifest), {"gracePeriodSeconds": 0})

    async def kubeconfig_of(self, namespace, account):
        """Create a service account, with no rights yet, and return a file that logs in as it."""
        accounts = f"/api/v1/namespaces/{namespace}/serviceaccounts"
        await self.request("POST", accounts, {"metadata": {"name": account}})
        return await self.log_in_as(namespace, account)

    async def log_in_as(self, namespace, account):
        """Return a kubeconfig of a service account that exists."""
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        issued = await self.request("POST", path, {"spec": {}})
        file = self.directory / f"{namespace}-{account}.json"
        file.write_text(self.kubeconfig.read_text().replace(self.token, issued["status"]["token"]))
        return file

    def kubeconfig_through(self, proxy):
        """Return a kubeconfig that reaches the API server through a stand-in for an HTTP proxy."""
        content = json.loads(self.kubeconfig.read_text())
        content["clusters"][0]["cluster"]["proxy-url"] = f"http://{proxy.address}"
        file = self.directory / f"through-{proxy.address}.json"
        file.write_text(json.dumps(content))
        return file

    def _write_credentials(self):
        key, tokens = self.directory / "tls.key", self.directory / "tokens.csv"
        tokens.write_text(f"{self.token},tests,tests,system:masters\n")
        openssl = (
            "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tests"
            f" -addext subjectAltName=IP:{LOOPBACK}"
        ).split()
        subprocess.run(
            [*openssl, "-keyout", key, "-out", self.certificate], check=True, capture_output=True
        )
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": {"token": self.token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))
        return key, tokens

    async def _start_etcd(self):
        client_url, peer_url = (f"http://{LOOPBACK}:{reserve_port()}" for _ in range(2))
        await self._spawn(
            "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        return client_url

    async def start_api(self):
        await self._spawn("kube-apiserver", "--permit-address-sharing", *self._api_flags)
        async with asyncio.timeout(TIMEOUT_SECONDS):
            while not await self._api_is_ready():  # noqa: ASYNC110 - it can only be polled
                await asyncio.sleep(0.1)

    async def _api_is_ready(self):
        for name in ("etcd", "kube-apiserver"):
            if self._processes[name].returncode is not None:
                log = (self.directory / f"{name}.log").read_text()
                raise RuntimeError(f"{name} exited:\n{log[-2000:]}")
        try:
            # The default namespace is made in the background, perhaps after /readyz says yes.
            for path in ("/readyz", "/api/v1/namespaces/default"):
                async with self.session.get(path) as response:
                    if not response.ok:
                        return False
        except aiohttp.ClientConnectionError:
            return False
        return True

    async def _spawn(self, name, *flags, pipe_log=False):
        with (self.directory / f"{name}.log").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                self._bin_dir / name,
                *flags,
                env=os.environ | {"GOGC": "400"},  # Less garbage collection, a quicker start.
                stdout=log,
                stderr=subprocess.PIPE if pipe_log else log,
            )
        self._processes[name] = process
        self._stack.push_async_callback(_kill, process)
        return process


async def _kill(process):
    with contextlib.suppress(ProcessLookupError):
        process.kill()  # Its state is thrown away, so a graceful stop would only be slower.
    await process.communicate()


def collection_path(manifest):
    namespace = manifest["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace else ""
    version = manifest.get("apiVersion", "v1")
    plural = re.sub("sss$", "sses", re.sub("ys$", "ies", f"{manifest['kind'].lower()}s"))
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}"


def object_path(manifest):
    return f"{collection_path(manifest)}/{manifest['metadata']['name']}"
