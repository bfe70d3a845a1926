"""The Dockerfile's installs and compose.yaml's default services, with no Docker engine.

A virtual environment stands in for the image, and this machine's Java for Debian's.
"""

import asyncio
import re
import shutil
from urllib.parse import urljoin, urlsplit

import aiohttp
import asyncpg
import pytest
from docker.utils.build import exclude_paths

from orchestrator import Client
from tests.support.compose import container_of, read_services, up
from tests.support.dockerfile import read_image
from tests.support.installs import PINS, check_the_demo, find_python, run, spark_env
from tests.support.postgres import own_postgres
from tests.support.shared import ROOT

pytestmark = pytest.mark.timeout(900)

NEED_ROOT = ("useradd", "apt-get")


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """What a build is sent, as Docker's own library picks it."""
    folder = tmp_path_factory.mktemp("context")
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    for path in exclude_paths(str(ROOT), [line for line in lines if not line.startswith("#")]):
        if (ROOT / path).is_file():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, folder / path)
    return folder


@pytest.fixture(scope="module")
def installed(context, tmp_path_factory):
    """Return the folder of programs, and what each target had installed when it was complete."""
    programs, done, packages = tmp_path_factory.mktemp("image") / "bin", 0, {}
    version = re.match(r"python:([\d.]+)-", read_image().base)[1]
    run(find_python(version), "-m", "venv", programs.parent)
    for target in ("server", "local"):
        steps = read_image(target).run
        for step in steps[done:]:
            _run_step(step, programs, context)
        done, packages[target] = len(steps), set(run(programs / "pip", "freeze").splitlines())
    return programs, packages


def _run_step(words, programs, context):
    program, *arguments = (word for word in words if not word.startswith("--mount="))
    if program not in NEED_ROOT:
        mount = re.search(r"--mount=type=bind,target=(\S+)", " ".join(words))[1]
        run(programs / program, *(each.replace(mount, str(context)) for each in arguments))


def test_both_images_hold_only_what_is_pinned_and_the_servers_has_no_spark(installed):
    pins = {line.split()[0] for line in PINS.read_text().splitlines()}
    for target, packages in installed[1].items():
        names = {each.lower().replace("_", "-") for each in packages}
        assert [each.split()[0] for each in names - pins] == ["spark-berth"]
        assert any(each.startswith("pyspark==") for each in names) == (target == "local")


async def test_compose_up_runs_the_demo_and_the_token_and_the_job_outlast_a_restart(
    installed, tmp_path
):
    service, (programs, _) = (await read_services())["berth"], installed
    container = container_of(service, tmp_path, programs=programs)
    container.env |= spark_env()
    database = urlsplit(container.env["BERTH_DATABASE"])
    with own_postgres() as postgres:
        connection = await asyncpg.connect(postgres.url)
        await connection.execute(f"CREATE DATABASE {database.path[1:]}")
        await connection.close()
        address = urlsplit(postgres.url).netloc.partition("@")[2]
        container.moves[f"{database.hostname}:{database.port}"] = address

        async with up(service, container, service["ports"][0]) as (url, token):
            env = {"BERTH_SERVER": url, "BERTH_TOKEN": token}
            await asyncio.to_thread(check_the_demo, programs / "berth", tmp_path, env)
        async with up(service, container, service["ports"][0]), Client(url, token=token) as client:
            assert [job.state async for job in client.jobs()] == ["succeeded"]
            await _check_the_page(url, token)
    assert not list(tmp_path.rglob("berth.db"))


async def _check_the_page(url, token):
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
        page = await (await session.get(url)).text()
        assert (script := re.search(r'<script[^>]* src="([^"]+)"', page))
        assert await (await session.get(urljoin(url, script[1]))).read()
