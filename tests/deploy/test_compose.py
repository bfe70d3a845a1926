"""tests/outside runs the default services, as the Dockerfile installs them."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yaml

from orchestrator import Client
from tests.support.compose import container_of, read_services, up
from tests.support.dockerfile import DOCKERFILE, read_image
from tests.support.ports import reserve_port
from tests.support.servers import eventually
from tests.support.specs import MAIN
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def test_k3s_is_only_in_its_profile_and_every_port_is_on_loopback():
    assert set(await read_services()) == {"berth", "postgres"}
    services = (await read_services("--profile=k3s")).values()
    ports = [port for service in services for port in service.get("ports", ())]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4
    assert len({port["published"] for port in ports}) == 4


async def test_each_berth_is_built_from_the_dockerfile_and_is_not_root():
    services = await read_services("--profile=k3s")
    for build in (services[name]["build"] for name in ("berth", "berth-k3s")):
        assert Path(build["context"], build["dockerfile"]) == DOCKERFILE
        assert read_image(build["target"]).user == "10001:10001"
    assert read_image() == read_image("server")


@pytest.mark.parametrize("environ", [{}, {"POSTGRES_PASSWORD": "p@ss/word"}])
async def test_berth_logs_in_as_the_user_that_postgresql_makes(environ):
    services = await read_services(**environ)
    url = urlsplit((own := services["berth"]["environment"])["BERTH_DATABASE"])
    assert services["berth"]["depends_on"][url.hostname]["condition"] == "service_healthy"
    assert services[url.hostname]["environment"] == {
        "POSTGRES_USER": url.username,
        "POSTGRES_DB": url.path[1:],
        "POSTGRES_PASSWORD": own["PGPASSWORD"],
    }
    assert own["PGPASSWORD"] == environ.get("POSTGRES_PASSWORD", "berth")


async def test_the_second_berth_launches_a_driver_where_k3s_has_made_room(plane, tmp_path):
    """The test's own API server stands in for k3s."""
    services = await read_services("--profile=k3s")
    k3s, service = services["k3s"], services["berth-k3s"]
    (manifests,) = (Path(each["source"]) for each in k3s["volumes"] if each["type"] == "bind")
    for each in yaml.safe_load_all(manifests.read_text()):
        if each["kind"] == "RoleBinding":
            path = f"/apis/{each['apiVersion']}/namespaces/{each['metadata']['namespace']}"
            await plane.request("POST", f"{path}/rolebindings?fieldValidation=Strict", each)
            (account,) = each["subjects"]
        else:
            await plane.create(each)

    container = container_of(service, tmp_path)
    (credentials,) = (each for each in k3s["volumes"] if each["target"] == "/etc/rancher")
    (written := tmp_path / credentials["source"] / "k3s").mkdir()
    shutil.copy(plane.kubeconfig, written / "k3s.yaml")
    _move_the_bundle_port(container, tmp_path / "berth.yaml")

    async with (
        up(service, container, k3s["ports"][0]) as (url, token),
        Client(url, token=token) as client,
    ):
        job = await client.submit({"main": MAIN})
        pods = f"/api/v1/namespaces/{account['namespace']}/pods"
        (driver,) = await eventually(lambda: objects_of(plane, pods, job.id))
    assert driver["spec"]["serviceAccountName"] == account["name"]


def _move_the_bundle_port(container, copy):
    inside = container.env["BERTH_CONFIG"]
    config = yaml.safe_load(Path(container.moved(inside)).read_text())
    copy.write_text(yaml.safe_dump(config | {"bundleStore": f"http://127.0.0.1:{reserve_port()}"}))
    container.moves[inside] = copy
