"""Makes snapshots of a real API server, as accounts that may list only some kinds."""

import pytest

from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError
from orchestrator.snapshots import making
from orchestrator.snapshots.kinds import Collection
from orchestrator.snapshots.making import make_snapshot
from tests.simulator.objects import pod
from tests.support.accounts import account_that_may
from tests.support.stand_ins import set_status

pytestmark = pytest.mark.asyncio(loop_scope="session")


async def snapshot_with(kubeconfig):
    async with Kube.connect(str(kubeconfig)) as kube:
        return await make_snapshot(kube)


async def test_finished_pods_are_left_out(plane, namespace):
    await plane.create(pod("pending", metadata={"namespace": namespace}))
    finished = await plane.create(pod("finished", metadata={"namespace": namespace}))
    await set_status(plane, finished, {"phase": "Succeeded"})

    snapshot = await snapshot_with(plane.kubeconfig)

    (kept,) = (it for it in snapshot.objects if it["metadata"].get("namespace") == namespace)
    assert (kept["kind"], kept["metadata"]["name"]) == ("Pod", "pending")


async def test_an_optional_kind_that_is_forbidden_is_named(plane, namespace):
    kubeconfig = await account_that_may(plane, namespace, ["list"], "nodes", "pods", "namespaces")
    snapshot = await snapshot_with(kubeconfig)
    info = snapshot.objects[0]
    absent = ["NodePool", "NodeClaim", "EC2NodeClass", "NodeClass"]
    assert info["listed"] == ["Node", "Pod", "Namespace", *absent]
    assert {"ResourceQuota", "ConfigMap", "PersistentVolumeClaim"} < info["unseen"].keys()
    assert info["unseen"] == snapshot.unseen == dict.fromkeys(snapshot.unseen, "forbidden")
    assert namespace in [it["metadata"]["name"] for it in snapshot.objects]


async def test_there_is_no_snapshot_without_pods(plane, namespace):
    with pytest.raises(BerthError) as raised:
        await snapshot_with(await account_that_may(plane, namespace, ["list"], "nodes"))
    assert raised.value.code == "rbac_denied"
    assert "right to list pods" in raised.value.remedy


async def test_another_error_is_not_blamed_on_rbac(plane, monkeypatch):
    monkeypatch.setattr(making, "COLLECTIONS", [Collection("Absent", "v1", "absent", None)])
    with pytest.raises(KubeError) as raised:
        await snapshot_with(plane.kubeconfig)
    assert raised.value.code == "kubernetes_refused"


async def test_an_optional_kind_that_is_slow_is_left_out(plane, monkeypatch):
    monkeypatch.setattr(making, "PAGE_SECONDS", 0)
    snapshot = await snapshot_with(plane.kubeconfig)
    assert snapshot.objects[0]["listed"] == ["Node", "Pod"]
    assert "does not answer" in snapshot.unseen["NodePool"]
