"""compose.yaml as the real Compose reads it, and its Berths without their containers."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.support import programs
from tests.support.containers import Container
from tests.support.dockerfile import read_image
from tests.support.ports import reserve_port
from tests.support.shared import ROOT


async def read_services(*flags, **environ):
    program = await programs.install("compose") / "docker-compose"
    command = [program, f"--file={ROOT / 'compose.yaml'}", *flags, "config", "--format=json"]
    return json.loads(_run(command, environ))["services"]


def _run(command, environ):
    done = subprocess.run(command, env=environ, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def container_of(service, folder, **options):
    """Its volumes are folders in `folder`, by their names, and its ports are free ones."""
    image = read_image(service["build"]["target"])
    container = Container(folder, image.env | service["environment"], **options)
    container.moves[image.expose] = reserve_port()
    ui_port = service["command"][-1].removeprefix("--ui-port=")
    container.moves[ui_port] = reserve_port()
    for volume in service["volumes"]:
        source = folder / volume["source"]  # A bind mount's is absolute.
        if volume["type"] == "volume":
            source.mkdir(exist_ok=True)
        container.moves[volume["target"]] = source
    container.folder = Path(container.moved(image.workdir))
    return container


@contextlib.asynccontextmanager
async def up(service, container, published):
    """Yield the URL of the `published` port, and the token as compose.yaml says to get it."""
    image, (kind, *check) = read_image(service["build"]["target"]), service["healthcheck"]["test"]
    assert kind == "CMD"

    async def is_healthy():
        return (await container.execute(*check)).returncode == 0

    async with container.running(
        [*image.entrypoint, *(service["command"] or image.cmd)], is_healthy
    ):
        hint = (ROOT / "compose.yaml").read_text().partition("exec -T berth ")[2].partition(")")[0]
        token = (await container.execute(*hint.split())).stdout.strip()
        yield container.moved(f"http://{published['host_ip']}:{published['target']}"), token
