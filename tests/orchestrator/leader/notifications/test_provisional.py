"""Pods that have no node, on a real API server."""

import pytest

from tests.support.autoscaler_events import TRIGGERED, not_triggered, report
from tests.support.clocks import SkippingClock
from tests.support.receivers import receiving
from tests.support.servers import event_where, eventually, reason_with, server
from tests.support.specs import MAIN
from tests.support.stand_ins import objects_of, set_status

NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1."}


@pytest.mark.asyncio(loop_scope="session")
async def test_only_a_pod_that_stays_without_a_node_or_its_promise_has_stalled(
    plane, namespace, tmp_path
):
    async def unschedulable(name):
        job = await client.submit({"main": MAIN, "image": "spark", "name": name})
        pods = f"/api/v1/namespaces/{namespace}/pods"
        (driver,) = await eventually(lambda: objects_of(plane, pods, job.id))
        await set_status(plane, driver := {"kind": "Pod", **driver}, {"conditions": [NO_ROOM]})
        return driver, await event_where(client, job.id, lambda event: event.reason)

    async with receiving() as hook:
        config = {"backend": "direct", "placement": "off", "namespace": namespace}
        options = {"kubeconfig": str(plane.kubeconfig), "clock": (clock := SkippingClock())}
        async with server(tmp_path, config | {"notify": [{"url": hook.url}]}, **options) as client:
            promised, first = await unschedulable("promised")
            await report(plane, promised, *TRIGGERED, clock.now())
            await reason_with(client, first.job_id, "node_provisioning")

            placed, stall = await unschedulable("placed")
            has_node = NO_ROOM | {"status": "True", "reason": "", "message": ""}
            await set_status(plane, placed, {"conditions": [has_node]})
            await event_where(client, stall.job_id, lambda it: it.id > stall.id and not it.reason)

            await unschedulable("stuck")
            await report(plane, promised, *not_triggered("1 node(s) had a taint"), clock.now())
            await event_where(client, first.job_id, lambda it: "taint" in str(it.reason))
            assert hook.requests == []
            clock.skip(seconds=15)
            await hook.has_accepted(2)
    assert hook.names == ["stuck", "promised"]
