"""The live view, on a real API server."""

import asyncio
import contextlib

import pytest
import pytest_asyncio
from structlog.testing import capture_logs

from orchestrator.clusters import live, optional_watch
from orchestrator.clusters.live import LiveView
from orchestrator.kube import Kube
from orchestrator.snapshots.making import make_snapshot
from orchestrator.store import Store
from tests.simulator.objects import node, pod
from tests.support import crds
from tests.support.autoscalers import BY_KIND, crd_of, status_config_map
from tests.support.clocks import SkippingClock
from tests.support.control_plane import control_plane
from tests.support.servers import eventually, server
from tests.support.specs import MAIN

pytestmark = pytest.mark.asyncio(loop_scope="module")

RBAC = "/apis/rbac.authorization.k8s.io/v1"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def plane():
    """These tests change the whole cluster, so they can't use the one that others share."""
    async with control_plane() as plane:
        yield plane


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(optional_watch, "RETRY_SECONDS", 0)
    monkeypatch.setattr(live, "_REVIEW_SECONDS", 0.05)


@contextlib.asynccontextmanager
async def watching(kubeconfig, *clock):
    async with (
        Kube.connect(str(kubeconfig)) as kube,
        contextlib.aclosing(LiveView(kube, *clock)) as view,
    ):
        await view.snapshot()
        yield view


def listing(view):
    return view.cluster.state.listing


async def grant(plane, name, *rules):
    rules = [{"apiGroups": ["*"], "verbs": ["list", "watch"], **rule} for rule in rules]
    await plane.request(
        "POST", f"{RBAC}/clusterroles", {"metadata": {"name": name}, "rules": rules}
    )
    binding = {
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": "berth", "namespace": "default"}],
    }
    await plane.request("POST", f"{RBAC}/clusterrolebindings", binding)


async def test_the_picture_and_its_version_follow_nodes_and_pods(plane):
    async with watching(plane.kubeconfig) as view:

        async def shows(*names):
            return (await view.snapshot()).evaluate(pod(cpu=3)).feasible == list(names)

        tenant = pod("tenant", 2, nodeName="a", terminationGracePeriodSeconds=0)
        for change, manifest, room in [
            (plane.create, node("a"), "a"),
            (plane.create, node("b"), "ab"),
            (plane.create, tenant, "b"),
            (plane.delete, node("b"), ""),
            (plane.delete, tenant, "a"),
        ]:
            before = view.version
            await change(manifest)
            await eventually(lambda room=room: shows(*room))
            assert view.version is not None
            assert view.version is not before


async def test_what_is_forbidden_is_said_once_and_is_seen_once_it_is_granted(plane):
    kubeconfig = await plane.kubeconfig_of("default", "berth")
    await grant(plane, "released", {"resources": ["nodes", "pods"]})
    with capture_logs() as logged:
        async with watching(kubeconfig) as view:
            await eventually(view.snapshot)
            assert listing(view).unseen["ConfigMap"] == "forbidden"
            assert listing(view).covers("NodePool")  # There is no such CRD.

            others = [each.resource for each in BY_KIND.values() if not each.name]
            status = {"resources": ["configmaps"], "resourceNames": ["cluster-autoscaler-status"]}
            await grant(plane, "upgraded", {"resources": others}, status)
            await eventually(lambda: listing(view).listed == BY_KIND.keys())
    (line,) = (each["event"] for each in logged if "can't see" in each["event"])
    assert "DaemonSet, ConfigMap, PersistentVolumeClaim" in line


async def test_a_crd_is_followed_as_it_is_installed_upgraded_and_removed(plane):
    crd_path = f"{crds.PATH}/nodepools.karpenter.sh"
    odd = {"metadata": {"name": "odd"}, "spec": {"template": 7, "limits": ["cpu"]}, "status": "?"}
    with capture_logs() as logged:
        async with watching(plane.kubeconfig) as view:
            assert listing(view).covers("NodePool")
            assert not logged

            await crds.install(plane, old := crd_of("NodePool", "v1beta1"))
            await eventually(lambda: "v1beta1" in listing(view).unseen.get("NodePool", ""))

            versions = [{**old["spec"]["versions"][0], "name": "v1", "storage": False}]
            patch = {"spec": {"versions": old["spec"]["versions"] + versions}}
            await plane.request("PATCH", crd_path, patch)
            await eventually(lambda: listing(view).covers("NodePool"))
            pools = BY_KIND["NodePool"]
            await plane.request("POST", pools.path, pools.typed(odd))
            await eventually(lambda: "NodePool" in listing(view).present)

            before = view.version
            await plane.request("DELETE", crd_path)
            await eventually(lambda: view.version is not before)
            assert (await view.snapshot()).state.listing.covers("NodePool")
    assert {each["log_level"] for each in logged} == {"warning"}


async def test_the_autoscalers_status_goes_stale_with_no_event(plane):
    def status():
        return status_config_map(f"{clock.now():%Y-%m-%d %H:%M:%S.%f} +0000 UTC")

    clock, path = SkippingClock(), f"{BY_KIND['ConfigMap'].path}/cluster-autoscaler-status"
    await plane.create(status())
    async with watching(plane.kubeconfig, clock) as view:
        assert listing(view).covers("ConfigMap")
        clock.skip(minutes=11)
        await eventually(lambda: "stale" in listing(view).unseen.get("ConfigMap", ""))
        async with Kube.connect(str(plane.kubeconfig)) as kube:
            assert "stale" in (await make_snapshot(kube, clock)).unseen["ConfigMap"]
            fresh = await make_snapshot(kube)
        assert [it["data"].keys() for it in fresh.objects if "data" in it] == [{"status"}]

        await plane.request("PATCH", path, status())
        await eventually(lambda: listing(view).covers("ConfigMap"))
    await plane.request("DELETE", path)


async def test_only_a_status_that_says_something_new_wakes_admission(plane):
    await plane.create(status := status_config_map())
    woken, path = [], f"{BY_KIND['ConfigMap'].path}/cluster-autoscaler-status"
    async with watching(plane.kubeconfig) as view:
        with view.changes.subscribed(lambda: woken.append(view.cluster.autoscalers)):
            before = view.cluster.autoscalers
            later = {"status": f"time: later\n{status['data']['status']}"}
            await plane.request("PATCH", path, {"data": later})
            await plane.request("PATCH", path, status_config_map(max_size=9))
            await eventually(lambda: woken)
    assert woken[0] != before
    await plane.delete(status)


async def test_a_kind_that_never_answers_delays_only_the_first_verdict(plane, monkeypatch):
    pages = Kube.pages

    async def hanging(kube, path, **query):
        if path == BY_KIND["CSINode"].path:
            await asyncio.Event().wait()
        async for page in pages(kube, path, **query):
            yield page

    monkeypatch.setattr(Kube, "pages", hanging)
    monkeypatch.setattr(live, "GRACE_SECONDS", 0.2)
    async with watching(plane.kubeconfig) as view:
        await eventually(lambda: listing(view).unseen.keys() == {"CSINode"})
        assert view.version is (await view.snapshot()).version


async def test_an_empty_groups_shape_outlasts_its_last_node_and_the_server(plane, tmp_path):
    def serving(clock):
        config = {"backend": "direct", "defaults": {"image": "spark"}}
        return server(tmp_path, config, kubeconfig=str(plane.kubeconfig), clock=clock)

    async def gives(verdict):
        job = {"main": MAIN, "podTemplate": {"spec": {"nodeSelector": {"disk": "ssd"}}}}
        return (await client.check(job))["verdict"] == verdict

    async def is_saved():
        async with Store.open(f"sqlite:///{tmp_path}/berth.db", as_server=False) as store:
            return await store.node_shapes.get_recent(plane.url)

    last = node("last", 8, labels={"agentpool": "batch", "disk": "ssd"})
    await plane.create(last)
    await plane.create(status := status_config_map())
    async with serving(SkippingClock()) as client:
        assert await gives("fits")
        await plane.delete(last)
        await eventually(lambda: gives("scale-up"), 10)
        await eventually(is_saved)
    async with serving(SkippingClock(days=6)) as client:
        assert await gives("scale-up")
    async with serving(SkippingClock(days=8)) as client:
        assert await gives("unknown")
    await plane.delete(status)
