"""Autoscalers' events on a real API server. They are scripted stand-ins, as are pods' statuses."""

import pytest

from orchestrator.backends.kubernetes.tracker import Tracker
from tests.support.autoscaler_events import (
    NOMINATED,
    SOLD_OUT,
    TRIGGERED,
    karpenter_refuses,
    not_triggered,
    report,
)
from tests.support.clocks import SkippingClock
from tests.support.servers import eventually, reaches, reason_with, server
from tests.support.specs import MAIN
from tests.support.stand_ins import (
    StandInOperator,
    ended,
    executor_of,
    objects_of,
    running,
    set_status,
)

pytestmark = pytest.mark.asyncio(loop_scope="session")

NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1."}


class Scene:
    def __init__(self, plane, namespace, folder, backend):
        self.plane, self.namespace, self.clock = plane, namespace, SkippingClock()
        self._folder, self._backend = folder, backend

    def berth(self, kubeconfig=None, **more):
        config = {"backend": self._backend, "namespace": self.namespace, "placement": "off"}
        kubeconfig = str(kubeconfig or self.plane.kubeconfig)
        return server(self._folder, config | more, kubeconfig=kubeconfig, clock=self.clock)

    async def launch(self, client, **fields):
        """Return a new job's id and its driver."""
        job_id = (await client.submit({"main": MAIN, "image": "spark", **fields})).id
        if self._backend == "operator":
            operator = StandInOperator(self.plane, self.namespace)
            await operator.make_pod(await operator.application(job_id))
        path = f"/api/v1/namespaces/{self.namespace}/pods"
        (driver,) = await eventually(lambda: objects_of(self.plane, path, job_id))
        return job_id, driver

    async def pending_executor(self, driver):
        await set_status(self.plane, driver, running())
        executor = await self.plane.create(executor_of(driver, 1))
        await set_status(self.plane, executor, {"conditions": [NO_ROOM]})
        return executor

    async def report(self, subject, event):
        await report(self.plane, subject, *event, self.clock.now())

    async def nominate(self, pod):
        """Return the pod's NodeClaim, which is named so that no other test's failure is its own."""
        reason, message = NOMINATED
        await self.report(pod, (reason, message.replace("spot-abcde", self.namespace)))
        return {"kind": "NodeClaim", "metadata": {"name": self.namespace}}


@pytest.fixture(params=["direct", "operator"])
def scene(request, plane, namespace, tmp_path):
    return Scene(plane, namespace, tmp_path, request.param)


async def test_a_refusal_for_size_that_a_limit_explains_has_the_limit_s_code(scene):
    size, labels = {"cpu": 8, "memory": "32Gi"}, {"pool": scene.namespace}
    pool = {"name": "full", "maxNodes": 0, "allocatable": size, "labels": labels}
    async with scene.berth(placement="warn", nodePools=[pool]) as client:
        job_id, driver = await scene.launch(client, podTemplate={"spec": {"nodeSelector": labels}})
        await set_status(scene.plane, driver, {"conditions": [NO_ROOM]})
        await reason_with(client, job_id, "unschedulable")
        await scene.report(driver, karpenter_refuses("no instance type has enough resources"))
        await reason_with(client, job_id, "pool_at_maximum")


async def test_a_drivers_node_is_awaited_past_start_timeout_and_a_restart(scene):
    async with scene.berth() as client:
        job_id, driver = await scene.launch(client)
        await set_status(scene.plane, driver, {"conditions": [NO_ROOM]})
        for event, code in (
            (karpenter_refuses("node limits have been exhausted"), "pool_at_maximum"),
            (TRIGGERED, "node_provisioning"),
        ):
            await scene.report(driver, event)
            await reason_with(client, job_id, code)
    scene.clock.skip(minutes=12)
    async with scene.berth() as client:
        await scene.report(driver, not_triggered("1 max node group size reached"))
        await scene.report(driver, karpenter_refuses("did not tolerate taint"))
        await eventually(lambda: says(client, job_id, "max node group size"))
        await set_status(scene.plane, driver, ended(0))
        job = await client.wait(job_id)
    assert (job.state, len(job.attempts)) == ("succeeded", 1)


async def says(client, job_id, text):
    reason = (await client.get(job_id)).reason
    return reason and text in reason.message


async def test_a_claim_that_the_cloud_has_no_capacity_for_starts_the_spot_fallback(scene):
    async with scene.berth() as client:
        job_id, driver = await scene.launch(client, interruptible=True, retryDelay="1h")
        claim = await scene.nominate(await scene.pending_executor(driver))
        await reason_with(client, job_id, "node_provisioning")
        await scene.report(claim, SOLD_OUT)
        reason = await reason_with(client, job_id, "spot_fallback")
    assert "UnfulfillableCapacity" in reason.message


async def test_an_event_that_overtakes_its_pod_is_not_lost(plane, namespace, tmp_path, monkeypatch):
    scene, withheld, deliver = Scene(plane, namespace, tmp_path, "direct"), [], Tracker._changed
    async with scene.berth() as client:
        job_id, driver = await scene.launch(client)
        with monkeypatch.context() as patch:
            patch.setattr(Tracker, "_changed", lambda *arguments: withheld.append(arguments))
            await scene.report(await scene.pending_executor(driver), TRIGGERED)
            await eventually(lambda: len(withheld) >= 3 and withheld[0][0]._early_events)
        for arguments in withheld:
            deliver(*arguments)
        await reason_with(client, job_id, "node_provisioning")


async def test_without_the_right_to_claims_events_berth_says_so_once_and_goes_on(
    plane, namespace, tmp_path, caplog
):
    in_own_namespace = {
        "metadata": {"name": "berth"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "berth", "namespace": namespace}],
    }
    path = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings"
    await plane.request("POST", path, in_own_namespace)
    scene = Scene(plane, namespace, tmp_path, "direct")
    async with scene.berth(await plane.kubeconfig_of(namespace, "berth")) as client:
        job_id, driver = await scene.launch(client)
        await scene.nominate(driver)
        await reason_with(client, job_id, "node_provisioning")
        await eventually(lambda: "may not read events" in caplog.text)
        await set_status(plane, driver, ended(0))
        await reaches(client, job_id, "succeeded")
    assert caplog.text.count("may not read events") == 1
