"""What the client takes for an outage, and what it does not."""

import errno

import aiohttp
import pytest

from orchestrator import Unavailable
from orchestrator.kube import Kube, KubeError
from tests.support.kubeconfigs import content_of, write
from tests.support.open_files import no_file_descriptors
from tests.support.proxies import stand_in_proxy


def pod_with(text):
    return {"spec": {"containers": [{"name": "a", "image": "a", "args": [text]}]}}


@pytest.mark.asyncio(loop_scope="session")
@pytest.mark.parametrize(
    ("megabytes", "said"),
    [
        (1.7, "etcdserver: request is too large"),
        (2.5, "trying to send message larger than max"),
        (3.5, "limit is 3145728"),
        (30, "limit is 3145728"),
    ],
)
async def test_an_object_that_is_too_large_is_refused(plane, namespace, megabytes, said):
    pod = {"metadata": {"name": "a"}, **pod_with("x" * int(megabytes * 10**6))}
    async with Kube.connect(str(plane.kubeconfig)) as kube:
        with pytest.raises(KubeError, match=said) as raised:
            await kube.create(f"/api/v1/namespaces/{namespace}/pods", pod, lambda: None)
    assert raised.value.http_status == 413


@pytest.mark.asyncio(loop_scope="session")
async def test_nothing_is_created_if_the_lease_runs_out_while_connecting(plane, namespace):
    def check_lease():
        if proxy.asked:
            raise Unavailable("The lease has run out.", remedy="Wait.")

    pods, pod = f"/api/v1/namespaces/{namespace}/pods", {"metadata": {"name": "a"}, **pod_with("")}
    async with (
        stand_in_proxy("http") as proxy,
        Kube.connect(str(plane.kubeconfig_through(proxy))) as kube,
    ):
        with pytest.raises(Unavailable, match=r"^The lease has run out"):
            await kube.create(pods, pod, check_lease)
        assert (await kube.call("GET", pods))["items"] == []
        assert (await kube.create(pods, pod, lambda: None))["metadata"]["name"] == "a"


@pytest.mark.parametrize("route", ["address", "name", "http", "socks5"])
async def test_running_out_of_files_is_not_blamed_on_kubernetes(dev, route):
    async with stand_in_proxy(route) as proxy:
        changes = {
            "address": {},
            "name": {"server": dev.url.replace("127.0.0.1", "localhost")},
        }.get(route, {"proxy-url": f"{route}://{proxy.address}"})
        cluster = dev.entry | changes | {"tls-server-name": "127.0.0.1"}
        async with Kube.connect(write("config", content_of("a", cluster, {}))) as kube:
            with pytest.raises(Unavailable) as raised, no_file_descriptors():
                await kube.create("/who", {}, lambda: None)
            assert raised.value.code == "too_many_open_files", raised.value.message
            assert "Kubernetes" not in raised.value.message
            assert (await kube.call("GET", "/who"))["cluster"] == "dev"


async def test_nor_is_a_machine_that_has_run_out(dev, monkeypatch):
    def fail(*arguments, **options):
        raise aiohttp.ClientOSError(errno.ENFILE, "Too many open files in system")

    async with Kube.connect(write("config", content_of("a", dev.entry, {}))) as kube:
        monkeypatch.setattr(aiohttp.ClientSession, "request", fail)
        with pytest.raises(Unavailable, match="Berth's machine has reached its limit"):
            await kube.create("/who", {}, lambda: None)
