"""The chart, installed on a real API server, and a stand-in for the kubelet that would run it."""

import base64
import contextlib
import secrets
import ssl
from dataclasses import dataclass, field
from pathlib import Path

import aiohttp

from tests.support.artifacts import write_files
from tests.support.chart import CHART, helm
from tests.support.containers import Container
from tests.support.control_plane import ControlPlane
from tests.support.dockerfile import read_image
from tests.support.ports import reserve_port


@dataclass
class Pod:
    container: Container
    urls: dict  # By the port's name.
    session: aiohttp.ClientSession


@dataclass
class Release:
    plane: ControlPlane
    home: str
    folder: Path
    ports: list = field(default_factory=lambda: [reserve_port() for _ in range(3)])

    @property
    def jobs(self):
        return f"{self.home}-jobs"

    async def install(self, config=None, **values):
        """Return the notes."""
        config = {"namespace": self.jobs, **(config or {})}
        values |= {"service": {"port": self.ports[0]}, "bundles": {"port": self.ports[1]}}
        values |= {"ui": {"port": self.ports[2]}}
        return await self.helm(
            "upgrade", "--install", "berth", CHART, values={"config": config, **values}
        )

    async def helm(self, *arguments, values=None):
        where = f"--namespace={self.home}"
        return await helm(*arguments, where, values=values, kubeconfig=self.plane.kubeconfig)

    async def get(self, path, group="api/v1"):
        return await self.plane.request("GET", f"/{group}/namespaces/{self.home}/{path}")

    async def secret(self, name):
        data = (await self.get(f"secrets/{name}"))["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    async def create_secret(self, name, data):
        metadata = {"name": name, "namespace": self.home}
        await self.plane.create({"kind": "Secret", "metadata": metadata, "stringData": data})

    @contextlib.asynccontextmanager
    async def pod(self):
        """Have the Deployment's pod admitted, and run it until all of its probes pass."""
        template = (await self.get("deployments/berth", "apis/apps/v1"))["spec"]["template"]
        template["metadata"] |= {"name": f"berth-{secrets.token_hex(3)}", "namespace": self.home}
        spec = (await self.plane.create({"kind": "Pod", **template}))["spec"]
        (wanted,) = spec["containers"]
        container = await self._container(spec, wanted)
        ports = {each["name"]: each["containerPort"] for each in wanted["ports"]}
        probes = [
            wanted[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")
        ]
        schemes = {probe["port"]: probe["scheme"].lower() for probe in probes}
        urls = {name: f"{schemes.get(name, 'http')}://127.0.0.1:{n}" for name, n in ports.items()}

        async def passes(probe):
            with contextlib.suppress(aiohttp.ClientConnectionError):
                async with session.get(urls[probe["port"]] + probe["path"]) as response:
                    return response.ok

        async def is_ready():
            return all([await passes(probe) for probe in probes])

        trust = ssl.create_default_context(cafile=self.plane.certificate)
        async with (
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust)) as session,
            container.running([*read_image().entrypoint, *wanted["args"]], is_ready),
        ):
            yield Pod(container, urls, session)

    async def _container(self, spec, wanted):
        root = self.folder / secrets.token_hex(3)
        root.mkdir()
        kubeconfig = await self.plane.log_in_as(self.home, spec["serviceAccountName"])
        env = read_image().env | {"KUBECONFIG": str(kubeconfig)}
        for each in wanted["env"]:
            source = each.get("valueFrom", {}).get("secretKeyRef")
            secret = source and await self.secret(source["name"])
            env[each["name"]] = secret[source["key"]] if source else each["value"]
        # With no volume on it, the image's own data folder is read-only.
        moves = {env["BERTH_DATA_DIR"]: "/dev/null/read-only"}
        volumes, files = {each["name"]: each for each in spec["volumes"]}, {}
        for mount in wanted["volumeMounts"]:
            volume, folder = volumes[mount["name"]], root / mount["name"]
            if claim := volume.get("persistentVolumeClaim"):
                uid = (await self.get(f"persistentvolumeclaims/{claim['claimName']}"))["metadata"][
                    "uid"
                ]
                folder = self.folder / uid
            elif secret := volume.get("secret"):
                files[folder] = await self.secret(secret["secretName"])
            folder.mkdir(exist_ok=True)
            moves[mount["mountPath"]] = folder
        env["TMPDIR"] = str(moves.pop("/tmp"))
        container = Container(root, env, moves)
        for folder, texts in files.items():  # The config names the paths of kubeconfigs.
            write_files(folder, {name: container.moved(text) for name, text in texts.items()})
        return container
