"""Attempts on a real API server, with stand-ins for the kubelet, the controllers and Spark."""

import asyncio
from datetime import timedelta

import pytest
import pytest_asyncio

from orchestrator.backends.kubernetes.tracker import Tracker
from orchestrator.errors import Unavailable
from orchestrator.kube import Kube
from orchestrator.scheduler import log_copier
from orchestrator.scheduler.log_batches import BatchRate
from orchestrator.store.logs import LogStore
from tests.support.control_plane import control_plane, object_path
from tests.support.kubelet import stand_in_kubelet
from tests.support.scenes import NODE, Scene
from tests.support.servers import (
    eventually,
    log_matching,
    log_of,
)
from tests.support.specs import pod_spec
from tests.support.stand_ins import ended, objects_of, running, set_status, status_of

pytestmark = pytest.mark.asyncio(loop_scope="module")

QUOTA = 'Failure executing: POST. Message: pods "e" is forbidden: exceeded quota: team.'
NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/1."}
KARPENTER = "Deleting the pod to accommodate the terminationTime of the node."


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def cluster():
    async with control_plane() as plane, stand_in_kubelet(plane) as kubelet:
        await kubelet.add_node(NODE)
        yield plane, kubelet


@pytest_asyncio.fixture(loop_scope="module")
async def scene(cluster, tmp_path):
    async with Scene.open(*cluster, tmp_path) as scene:
        yield scene


async def test_a_node_that_was_not_ready_for_a_moment_ends_nothing(scene):
    await scene.launch()
    executors = [await scene.executor(), await scene.executor()]
    for pod in executors:
        await scene.set_ready(pod, False)
        await scene.report(pod, "NodeNotReady", "Node is not ready")
    await scene.next_event(reason="node_lost")
    for pod in executors:
        await scene.set_ready(pod, True)
    await scene.next_event(reason=None, running=2)
    scene.clock.skip(hours=1)
    await scene.succeeds_at_first_attempt()


async def test_one_refusal_by_a_quota_does_not_end_a_job_that_later_idles(scene):
    await scene.launch(dynamicAllocation={"enabled": True})
    scene.output.write(QUOTA)
    await scene.next_event(reason="quota_exceeded")
    executor = await scene.executor()
    await scene.next_event(reason=None, running=1)
    await scene.plane.delete(executor)
    await scene.next_event(reason=None, running=0)
    scene.clock.skip(hours=1)
    await scene.succeeds_at_first_attempt()


@pytest.mark.parametrize("when", ["before the deletion", "after it", "with no server"])
async def test_a_driver_that_karpenter_deletes_is_retried(scene, when):
    await scene.launch()
    if when == "with no server":
        await scene.serving.aclose()
    steps = [
        scene.report(scene.driver, "Disrupted", KARPENTER, "Normal"),
        scene.plane.delete(scene.driver),
    ]
    scene.output.write(end=True)
    for step in reversed(steps) if when == "after it" else steps:
        await step
    if when == "with no server":
        await scene.serve()
    assert KARPENTER in (await scene.is_retried_for("evicted")).message


@pytest.mark.parametrize(("code", "reason"), [(255, "Unknown"), (137, "ContainerStatusUnknown")])
async def test_a_driver_whose_node_reboots_is_retried(scene, code, reason):
    await scene.launch()
    await scene.end(ended(code, reason), "half way")
    assert NODE in (await scene.is_retried_for("node_lost")).message


async def test_a_driver_that_kueue_gates_waits_and_says_on_whom(scene):
    await scene.submit(**pod_spec(schedulingGates=[{"name": "kueue.x-k8s.io/admission"}]))
    await scene.find_driver()
    assert "Kueue" in (await scene.next_event(reason="scheduling_gated")).reason.message
    scene.clock.skip(days=1)
    await scene.plane.request("PATCH", object_path(scene.driver), {"spec": {"schedulingGates": []}})
    await scene.next_event(reason=None)
    await scene.start_driver()
    await scene.succeeds_at_first_attempt()


async def test_a_pod_that_nothing_explains_gets_a_reason_and_then_a_timeout(scene):
    await scene.submit()
    await scene.find_driver()
    services = f"/api/v1/namespaces/{scene.namespace}/services"  # They follow the pod.
    await eventually(lambda: objects_of(scene.plane, services, scene.id))
    scene.clock.skip(minutes=3)
    assert "no scheduler" in (await scene.next_event(reason="slow_start")).reason.message
    scene.clock.skip(minutes=11)
    assert "startTimeout" in (await scene.client.wait(scene.id)).reason.message


async def test_a_job_that_stays_below_min_instances_gets_a_reason_and_then_a_timeout(scene):
    await scene.launch(executor={"instances": 2, "minInstances": 2})
    _, lost = await scene.executor(), await scene.executor()
    await scene.next_event(reason=None, running=2)
    await scene.plane.delete(lost)
    await scene.executor({"conditions": [NO_ROOM]})
    await scene.next_event(reason="unschedulable", running=1)
    scene.output.write(end=True)
    scene.clock.skip(minutes=11)

    async def first_attempts_reason():
        return (await scene.client.get(scene.id)).attempts[0].reason

    assert "short of its `minInstances`" in (await eventually(first_attempts_reason)).message


async def test_no_job_is_ended_on_the_word_of_a_watch_that_has_fallen_behind(scene, monkeypatch):
    withheld, deliver, checks = [], Tracker._changed, []
    await scene.submit(**pod_spec(nodeName=NODE))
    await scene.find_driver()
    pulling = status_of("driver", {"waiting": {"reason": "ErrImagePull"}}, "Pending")
    await set_status(scene.plane, scene.driver, pulling)
    await scene.next_event(reason="image_pull")

    def pages(*arguments, **query):
        checks.append(query)
        return list_pages(*arguments, **query)

    list_pages = Kube.pages
    with monkeypatch.context() as patch:
        patch.setattr(Tracker, "_changed", lambda *arguments: withheld.append(arguments))
        patch.setattr(Kube, "pages", pages)
        await set_status(scene.plane, scene.driver, running())
        await eventually(lambda: withheld)
        scene.clock.skip(hours=1)
        await eventually(lambda: len(checks) > 1)
    for arguments in withheld:
        deliver(*arguments)
    await scene.succeeds_at_first_attempt()


async def test_a_log_that_a_new_node_refuses_is_saved_before_the_job_ends(scene):
    await scene.submit()
    await scene.find_driver()
    scene.output.is_refused = True
    await scene.start_driver()
    await scene.end(ended(1), "Traceback:", '  File "job.py", line 1', "KeyError: 'day'")
    await scene.next_event(reason="log_unavailable")
    scene.clock.skip(seconds=75)
    scene.output.is_refused = False
    job = await scene.client.wait(scene.id)
    assert ("KeyError: 'day'" in job.reason.message, job.warnings) == (True, ())
    assert (await log_of(scene.client, scene.id)).endswith("KeyError: 'day'\n")


async def test_a_log_that_is_refused_for_good_is_said_to_be_lost(scene):
    await scene.submit()
    await scene.find_driver()
    scene.output.is_refused = True
    await scene.start_driver()
    await scene.end(ended(0), "done")
    await scene.next_event(reason="log_unavailable")
    scene.clock.skip(minutes=3)
    job = await scene.client.wait(scene.id)
    assert (job.state, "could not be saved" in job.warnings[0]) == ("succeeded", True)
    assert "may be missing" in (log := await log_of(scene.client, scene.id))
    assert "tls: internal error" in log


async def test_a_log_whose_connection_has_died_is_asked_for_again(scene, monkeypatch):
    monkeypatch.setattr(log_copier, "_DRAIN_SECONDS", 0.5)
    await scene.submit()
    await scene.find_driver()
    scene.output.hangs = True
    await scene.start_driver()
    await eventually(lambda: scene.output.requests)
    scene.output.hangs = False
    scene.output.write("done")
    job = await scene.succeeds_at_first_attempt()
    assert (job.warnings, await log_of(scene.client, scene.id)) == ((), "done\n")


async def test_a_log_that_was_read_to_its_end_but_not_saved_is_read_again(scene, monkeypatch):
    append, refusals = LogStore.append, [Unavailable("The database failed.", remedy="")]

    async def fail_once(*arguments, **options):
        if refusals:
            raise refusals.pop()
        await append(*arguments, **options)

    monkeypatch.setattr(LogStore, "append", fail_once)
    monkeypatch.setattr(BatchRate, "seconds_to_wait", lambda _: 3600)
    await scene.launch()
    await scene.end(ended(0), "done")
    job = await scene.client.wait(scene.id)
    assert (refusals, job.warnings, await log_of(scene.client, scene.id)) == ([], (), "done\n")


async def test_a_log_that_a_client_follows_waits_for_no_turn(scene, monkeypatch):
    monkeypatch.setattr(BatchRate, "seconds_to_wait", lambda _: 3600)
    await scene.launch()
    following = asyncio.create_task(log_matching(scene.client, scene.id, "working"))
    await eventually(lambda: scene.output.write("working") or following.done())
    assert following.result()


async def test_an_error_that_the_kubelet_sends_as_the_log_is_said_to_be_a_loss(scene):
    await scene.submit()
    await scene.find_driver()
    scene.output.failure = "unable to retrieve container logs for containerd://0123456789abcdef"
    await scene.start_driver()
    assert (await scene.succeeds_at_first_attempt()).warnings
    assert "may be missing. The kubelet says: unable" in await log_of(scene.client, scene.id)


async def test_the_log_of_a_driver_that_went_with_no_server_is_not_taken_for_whole(scene):
    await scene.launch()
    await scene.serving.aclose()
    await scene.plane.delete(scene.driver)
    await scene.serve()
    assert (await scene.client.wait(scene.id)).reason.code == "pod_deleted"
    assert "may be missing" in await log_of(scene.client, scene.id)


async def test_a_cancelled_job_whose_log_was_read_is_not_said_to_have_lost_any(scene):
    await scene.launch(**pod_spec(terminationGracePeriodSeconds=0))
    scene.output.write("working", end=True)
    await log_matching(scene.client, scene.id, "working")
    job = await scene.client.cancel(scene.id)
    assert (job.warnings, await log_of(scene.client, scene.id)) == ((), "working\n")


async def test_an_outage_in_mid_launch_stops_the_clock(scene, monkeypatch):
    create, tries = Kube.create, []

    async def create_as_the_api_server_goes(*arguments):
        if not tries:
            await scene.plane.stop_api()
        tries.append(scene.clock.now())
        return await create(*arguments)

    monkeypatch.setattr(Kube, "create", create_as_the_api_server_goes)
    await scene.submit()
    assert (await scene.next_event(reason="kubernetes_unavailable")).state == "starting"
    scene.clock.skip(hours=1)
    await eventually(lambda: len([at for at in tries if at > tries[0] + timedelta(hours=1)]) > 1)
    await scene.plane.start_api()
    await scene.find_driver()
    await scene.start_driver()
    await scene.succeeds_at_first_attempt()
