"""A real API server refuses and fails. A stand-in plays it where a pod must answer."""

import asyncio
import contextlib

import pytest
from aiohttp import web

from orchestrator.backends import driver_ui
from orchestrator.backends.driver_ui import NoUi, UiAnswerTooLarge, UiUnavailable
from orchestrator.backends.kubernetes.pod_ui import PodUi
from orchestrator.errors import BadRequest
from orchestrator.kube import Kube
from tests.support import kubeconfigs
from tests.support.accounts import account_that_may
from tests.support.servers import eventually
from tests.support.spark_ui import running_attempt, stand_in_ui

pytestmark = pytest.mark.asyncio(loop_scope="session")

ROOT = "/api/v1/namespaces/spark/pods/etl-driver:4040/proxy"


@contextlib.asynccontextmanager
async def through_stand_in(folder, prefix=""):
    """Yield the stand-in, a client of it, and a function that fetches through that."""
    async with stand_in_ui(kubeconfigs.server_tls("127.0.0.1")) as api:
        authority = kubeconfigs.encoded(kubeconfigs.CA.cert_pem)
        cluster = {"server": api.url + prefix, "certificate-authority-data": authority}
        content = kubeconfigs.content_of("stand-in", cluster, {"token": "berths"})
        async with Kube.connect(kubeconfigs.write(folder / "kubeconfig", content)) as kube:
            ui = PodUi(kube)
            yield api, kube, lambda target, **it: ui.fetch(running_attempt(**it), target, {})


async def test_a_missing_right_is_permanent(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["get"], "pods")
    async with Kube.connect(str(kubeconfig)) as kube:
        with pytest.raises(NoUi, match=f"may not get pods/proxy in {namespace}"):
            await PodUi(kube).fetch(running_attempt(namespace=namespace), "/", {})


async def test_a_pod_that_is_missing_or_has_no_address_is_unavailable(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["get"], "pods/proxy")
    attempt = running_attempt(namespace=namespace)
    pod = {"kind": "Pod", "metadata": {"name": "etl-driver", "namespace": namespace}}
    async with Kube.connect(str(kubeconfig)) as kube:
        with pytest.raises(UiUnavailable, match="not found"):
            await PodUi(kube).fetch(attempt, "/", {})
        await plane.create(pod | {"spec": {"containers": [{"name": "spark", "image": "spark"}]}})
        with pytest.raises(UiUnavailable, match="address not allowed"):
            await PodUi(kube).fetch(attempt, "/", {})


async def test_nothing_is_sent_for_an_odd_path_or_for_an_attempt_with_no_ui(tmp_path):
    odd = ["", "jobs", "?a", "/..", "/a/../../log", "/./a", "/%2e%2e/", "/a%2fb", "//a", "/a;b"]
    odd += ["/a\\b", "/a b", "/a#b", "/?a\r\nb: c", "/a\n", "/é", "/" + "a" * 8000]
    async with through_stand_in(tmp_path) as (api, _, fetch):
        for target in odd:
            with pytest.raises(BadRequest):
                await fetch(target)
        for fields in ({"ui_port": None}, {"state": "failed"}):
            with pytest.raises(NoUi):
                await fetch("/", **fields)
        await fetch("/static/a.min.js?b=%2e%2e/..", ui_port=4045)
    assert api.targets == [f"{ROOT.replace('4040', '4045')}/static/a.min.js?b=%2e%2e/.."]


@pytest.mark.parametrize("status", [302, 401, 403, 500, 503])
async def test_the_pod_s_answer_is_returned_and_its_cookie_is_not_kept(tmp_path, status):
    async with through_stand_in(tmp_path) as (api, kube, fetch):
        api.always(status=status, text="no", headers={"Set-Cookie": "a=b", "Location": "/api"})
        answer = await fetch("/jobs/")
        assert list(kube._session.cookie_jar) == []
    assert (answer.status, answer.body, api.targets) == (status, b"no", [f"{ROOT}/jobs/"])


@pytest.mark.parametrize("status", [401, 403])
async def test_a_pod_that_imitates_a_refusal_is_only_unavailable(tmp_path, monkeypatch, status):
    async def answer(request):
        if request.path.endswith("/selfsubjectaccessreviews"):
            return web.json_response({"status": {"allowed": True}})
        return web.json_response({"kind": "Status", "message": "go away"}, status=status)

    async with through_stand_in(tmp_path) as (api, kube, fetch):
        api.answer, rejected = answer, []
        monkeypatch.setattr(kube._credentials, "reject", rejected.append)
        with pytest.raises(UiUnavailable, match="go away"):
            await fetch("/")
    assert rejected == []


@pytest.mark.parametrize("prefix", ["", "/k8s/clusters/c-1"])
async def test_what_the_api_server_puts_before_links_is_taken_out(tmp_path, prefix):
    async with through_stand_in(tmp_path, prefix) as (api, _, fetch):
        page = f'<a href="{ROOT}/ui/t/jobs/"><img src="{api.url}{prefix}{ROOT}/logo.png">'
        headers = {"Location": f"{api.url}{ROOT}/jobs/"}
        api.always(status=302, text=page, content_type="text/html", headers=headers)
        answer = await fetch("/")
    assert answer.body == b'<a href="/ui/t/jobs/"><img src="/logo.png">'
    assert (answer.headers["location"], api.targets) == ("/jobs/", [f"{prefix}{ROOT}/"])


async def test_a_body_over_the_limit_is_refused(tmp_path):
    async with through_stand_in(tmp_path) as (api, _, fetch):
        api.always(body=bytes(driver_ui.MAX_BODY_BYTES + 1))
        with pytest.raises(UiAnswerTooLarge, match="over 16 MiB"):
            await fetch("/")


async def test_pods_that_hang_hold_up_no_call(tmp_path):
    released = asyncio.Event()

    async def answer(request):
        if request.path != "/version":
            await released.wait()
        return web.json_response({"major": "1"})

    async with through_stand_in(tmp_path) as (api, kube, fetch):
        api.answer = answer
        hanging = asyncio.gather(*(fetch("/") for _ in range(40)))
        await eventually(lambda: len(api.requests) == 40)
        assert await kube.call("GET", "/version") == {"major": "1"}
        released.set()
        await hanging
