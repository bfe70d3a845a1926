"""A server with two real API servers. It reaches `east`, which has more room, through a relay.

Nothing schedules or runs pods: the tests, which see both API servers directly, stand in for that.
"""

import asyncio
import itertools
import json

import pytest
import pytest_asyncio

from orchestrator import BerthError
from orchestrator.backends.kubernetes.run import KubernetesRun
from orchestrator.cli.handlers import steering
from orchestrator.clusters import connections, health, live
from orchestrator.kube import reflector
from orchestrator.leader import leftovers, strays
from tests.support import crds
from tests.support.control_plane import LOOPBACK, two_control_planes
from tests.support.fleet import JOB, Fleet
from tests.support.kubeconfigs import plugin
from tests.support.ports import reserve_port
from tests.support.relays import LARGE_ENV, relay_to
from tests.support.servers import (
    event_where,
    eventually,
    reaches,
    reason_with,
    scrape,
)
from tests.support.specs import node, rule
from tests.support.stand_ins import (
    StandInOperator,
    ended,
    objects_of,
    running,
    set_status,
)

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.long]

CUT_OFF = "kubernetes_unavailable"
NO_ROOM = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/2."}


def says_that_it_stays(event):
    return event.reason and "The job is not moved" in event.reason.message


def retry_watches_after(monkeypatch, seconds):
    monkeypatch.setattr(reflector, "backoff", lambda longest: itertools.repeat(seconds))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def planes():
    async with two_control_planes() as (east, west):
        for plane, cpu in ((east, 32), (west, 8)):
            await plane.create(node("on-demand", cpu))
            await plane.create(node("spot", cpu, labels={"spot": "true"}))
        await crds.install(east, crds.current())
        yield {"east": east, "west": west}


@pytest_asyncio.fixture(loop_scope="module")
async def fleet(planes, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "PROBE_SECONDS", 0.1)
    monkeypatch.setattr(leftovers, "_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(connections, "_CLOSING_SECONDS", 1)
    retry_watches_after(monkeypatch, 0.5)
    for module in (health, live):
        monkeypatch.setattr(module, "OPENING_SECONDS", 0.2)
    async with relay_to(planes["east"]) as relay:
        fleet = Fleet(planes, relay, tmp_path)
        await fleet.add_namespace(fleet.namespace)
        async with fleet.serving:
            yield fleet
    for plane in planes.values():
        await plane.request("DELETE", f"/api/v1/namespaces/{fleet.namespace}/pods")


async def test_a_create_whose_answer_is_lost_stays_takes_no_slot_and_is_adopted(fleet):
    client = await fleet.serve_until_ready(maxStarting=1)
    fleet.relay.lose_answers_from_next_create()
    job_id = await fleet.submit(env=LARGE_ENV)
    created = await fleet.driver("east", job_id)
    await fleet.relay.refuse()
    said = await event_where(client, job_id, says_that_it_stays)
    assert (said.state, said.cluster, said.reason.code) == ("starting", "east", CUT_OFF)
    assert "cannot tell whether attempt 1 began" in said.reason.message
    assert "berth cluster declare-lost east" in said.reason.remedy

    assert await fleet.finish("west", await fleet.submit()) == ["west"]
    assert await fleet.objects("west", job_id) == []

    await fleet.relay.restore()
    await eventually(lambda: fleet.objects("east", job_id, ["configmaps"]))
    assert (await fleet.start("east", job_id))["metadata"]["uid"] == created["metadata"]["uid"]
    assert (await client.get(job_id)).reason is None
    assert await fleet.finish("east", job_id) == ["east"]


async def test_an_attempt_that_was_never_sent_moves_and_keeps_its_retries(fleet):
    client = await fleet.serve_until_ready()
    fleet.relay.go_silent()
    job_id = await fleet.submit(retries=1)
    assert (await reaches(client, job_id, "starting")).cluster == "east"
    await fleet.relay.refuse()
    moved = await reason_with(client, job_id, "cluster_unreachable")
    assert "Nothing of it was sent to the cluster east" in moved.message

    await set_status(fleet.planes["west"], await fleet.driver("west", job_id), ended(1))
    await event_where(client, job_id, lambda it: it.attempt == 3)
    assert await fleet.finish("west", job_id) == ["east", "west", "west"]
    assert await fleet.objects("east", job_id) == []


async def test_a_lost_clusters_jobs_move_and_what_they_left_goes_when_it_returns(
    fleet, monkeypatch
):
    client = await fleet.serve_until_ready()
    await fleet.add_namespace(own := f"{fleet.namespace}-own")
    ids = plain, apart, cancelled = [
        await fleet.submit(**it) for it in ({}, {"namespace": own}, {})
    ]
    for job_id in ids:
        await fleet.start("east", job_id)
        await fleet.add_executor("east", job_id, running("executor"))
    with pytest.raises(BerthError) as refusal:
        await client.declare_lost("east")
    assert (refusal.value.status, refusal.value.code) == (409, "cluster_answers")

    await fleet.relay.refuse()
    cancelling = asyncio.create_task(client.cancel(cancelled))
    await eventually(lambda: _is_cancel_requested(client, cancelled))
    assert (await client.declare_lost("east")).state == "lost"
    assert (await cancelling).state == "cancelled"
    for job_id in (plain, apart):
        assert "may still be running" in (await reason_with(client, job_id, "cluster_lost")).message
        await fleet.start("west", job_id)
    assert await fleet.finish("west", apart) == ["east", "west"]

    retry_watches_after(monkeypatch, 3)  # So the cluster answers before a watch shows its pods.
    await fleet.serve()
    await fleet.until("east", state="lost", reachable=False, running=0, leftovers=3)
    await eventually(lambda: _has_failing_watch(fleet.client))
    await fleet.relay.restore()
    await fleet.until("east", state="lost", reachable=True, leftovers=0)
    assert [await fleet.objects("east", job_id) for job_id in ids] == [[], [], []]
    assert await fleet.objects("west", cancelled) == []
    assert await fleet.finish("west", plain) == ["east", "west"]


@pytest.mark.parametrize("has_started", [False, True])
async def test_a_leftover_stays_on_record_while_an_executor_that_its_removal_missed_exists(
    fleet, monkeypatch, has_started
):
    async def remove_and_let_the_watch_return(run):
        await remove(run)
        await eventually(lambda: not run._observed.watch_error)

    async def leave_stray(*_):  # Or that would delete the executor a moment later.
        return True

    client, remove = await fleet.serve_until_ready(), KubernetesRun.remove
    await fleet.start("east", job_id := await fleet.submit())
    status = running("executor") if has_started else {"conditions": [NO_ROOM]}
    await fleet.add_executor("east", job_id, status)
    await fleet.relay.refuse()
    await client.declare_lost("east")
    await fleet.start("west", job_id)

    retry_watches_after(monkeypatch, 2)
    monkeypatch.setattr(strays, "_remove", leave_stray)
    if has_started:
        monkeypatch.setattr(KubernetesRun, "remove", remove_and_let_the_watch_return)
    await fleet.serve()
    await eventually(lambda: _has_failing_watch(fleet.client))
    await fleet.relay.restore()
    await fleet.until("east", reachable=True, leftovers=0)
    assert await fleet.objects("east", job_id) == []


async def _has_failing_watch(client):
    return (await scrape(client))["berth_watches_down",]


async def _is_cancel_requested(client, job_id):
    return (await client.get(job_id)).cancel_requested


@pytest.mark.parametrize(
    ("fault", "placement"), [("silence", "enforce"), ("silence", "off"), ("plugin", "enforce")]
)
async def test_the_server_works_from_its_start_with_a_cluster_out_of_reach(
    fleet, fault, placement, tmp_path
):
    if fault == "silence":
        fleet.relay.go_silent()
    else:
        failing = plugin("exit 1", tmp_path / "plugin")
        fleet.east = {"kubeconfig": fleet.relay.kubeconfig(failing)}
    fleet.east["placement"] = placement
    client = await fleet.serve()
    assert (await client.clusters())[0].state == "unreachable"
    await fleet.until("west", state="ready", nodes=2)
    job_id, bound = await fleet.submit(), await client.submit(JOB | {"cluster": "east"})
    assert "waits for the cluster east" in bound.warnings[0]
    assert await fleet.finish("west", job_id) == ["west"]
    await reason_with(client, bound.id, "cluster_unreachable")

    report = await client.check(JOB)
    verdicts = {it["cluster"]: it["verdict"] for it in report["clusters"]}
    assert (report["cluster"], verdicts) == ("west", {"east": "wait", "west": "fits"})
    assert (await scrape(client))["berth_cluster_up", "east"] == 0
    if fault == "plugin":
        assert "`plugin` failed with exit status 1" in (await client.clusters())[0].reason.message
        with pytest.raises(BerthError, match="`plugin` failed"):
            await client.nodes(cluster="east")


async def test_a_reload_adds_a_cluster_that_then_takes_jobs(fleet):
    await fleet.serve_until_ready(clusters={"west": fleet.west})
    await fleet.start("west", first := await fleet.submit())
    await fleet.reload()
    await fleet.until("east", state="ready")
    assert await fleet.finish("east", await fleet.submit()) == ["east"]
    assert await fleet.finish("west", first) == ["west"]


@pytest.mark.parametrize("is_cut_off", [False, True])
async def test_a_job_is_followed_through_another_kubeconfig_for_the_same_address(
    fleet, is_cut_off, monkeypatch, caplog
):
    async def once_probed(store, old, new):  # As with a slow database.
        await eventually(lambda: new.targets["east"].health.outage)

    client = await fleet.serve_until_ready()
    await fleet.start("east", job_id := await fleet.submit())
    if is_cut_off:
        await fleet.relay.refuse()
        await event_where(client, job_id, says_that_it_stays)
        monkeypatch.setattr("orchestrator.server.require_clusters_kept", once_probed)
    fleet.east = {"kubeconfig": fleet.relay.kubeconfig()}
    await fleet.reload()
    if is_cut_off:
        await fleet.until("east", state="unreachable")
        await fleet.relay.restore()
    assert await fleet.finish("east", job_id) == ["east"]
    assert "Traceback" not in caplog.text


async def test_a_reload_may_not_point_a_cluster_with_a_live_job_at_another_address(fleet):
    await fleet.serve_until_ready()
    await fleet.driver("east", await fleet.submit())
    with pytest.raises(BerthError, match="moves the cluster east") as refusal:
        await fleet.reload(clusters={"east": fleet.west})
    assert refusal.value.code == "cluster_in_use"


async def test_a_job_from_before_the_config_had_clusters_belongs_to_the_one_at_its_address(fleet):
    client = await fleet.serve(
        fleet.east["kubeconfig"], backend="direct", clusters={}, maxStarting=1
    )
    await fleet.driver("east", job_id := await fleet.submit())
    with pytest.raises(BerthError, match=f"removes the cluster default, .*: {job_id}"):
        await fleet.reload(clusters={"west": fleet.west})
    earlier = set(fleet.relay.connections)
    await fleet.reload(maxStarting=1)
    await fleet.until("east", state="ready", jobs=(job_id,))
    await eventually(lambda: not earlier & fleet.relay.connections, 20)  # None is watched twice.

    await fleet.relay.refuse()
    await event_where(client, job_id, says_that_it_stays)
    assert await fleet.finish("west", await fleet.submit()) == ["west"]
    await fleet.relay.restore()
    assert await fleet.finish("east", job_id) == [None]


async def test_another_clusters_spot_nodes_are_tried_before_on_demand(fleet):
    spot = {
        "interruptible": {"requirement": rule("spot", "Exists")},
        "nonInterruptible": {"requirement": rule("spot", "DoesNotExist")},
    }
    client = await fleet.serve_until_ready(defaults=spot)
    job_id = await fleet.submit(interruptible=True)
    for number, cluster, outcome in ((1, "east", "spot_elsewhere"), (2, "west", "spot_fallback")):
        await fleet.start(cluster, job_id)
        await fleet.add_executor(cluster, job_id, {"conditions": [NO_ROOM]})
        await event_where(
            client,
            job_id,
            lambda it, n=number: (it.attempt, it.state) == (n, "running") and it.reason,
        )
        fleet.clock.skip(minutes=6)
        await reason_with(client, job_id, outcome)
    assert await fleet.finish("east", job_id) == ["east", "west", "east"]
    assert [it.on_spot for it in (await client.get(job_id)).attempts] == [True, True, False]


async def test_each_cluster_launches_and_removes_with_its_own_backend(fleet):
    fleet.east["backend"] = "operator"
    client = await fleet.serve_until_ready()
    operator = StandInOperator(fleet.planes["east"], fleet.namespace)
    stays, moves = await fleet.submit(), await fleet.submit()
    for job_id in (stays, moves):
        await operator.make_pod(await operator.application(job_id))
    assert await fleet.finish("east", stays) == ["east"]

    await fleet.relay.refuse()
    await client.declare_lost("east")
    assert await fleet.finish("west", moves) == ["east", "west"]
    await fleet.relay.restore()
    await fleet.until("east", leftovers=0)
    assert await objects_of(fleet.planes["east"], operator.path, moves) == []


async def test_a_route_that_has_forgotten_its_connections_hides_nothing_once_it_is_back(
    fleet, monkeypatch
):
    monkeypatch.setattr(health, "ANSWER_SECONDS", 1)
    monkeypatch.setattr(reflector, "_SILENCE_SECONDS", 3600)
    client = await fleet.serve_until_ready()
    await fleet.start("east", job_id := await fleet.submit(cluster="east"))
    fleet.relay.go_silent()
    await event_where(client, job_id, says_that_it_stays)
    fleet.relay.forget_connections()
    await fleet.relay.restore()
    assert (await fleet.finish("east", job_id))[-1] == "east"


async def test_a_launch_that_one_cluster_refuses_goes_to_another_and_fails_only_on_the_last(fleet):
    fleet.east["namespace"] = "missing"
    client = await fleet.serve_until_ready()
    assert await fleet.finish("west", await fleet.submit()) == ["east", "west"]

    everywhere = await client.wait(await fleet.submit(namespace="missing", retries=1))
    assert [it.cluster for it in everywhere.attempts] == ["east", "west"] * 2
    assert "by east with `missing_namespace`, west with" in everywhere.reason.message

    too_large_for_west = await client.wait(await fleet.submit(executor={"cores": 20}), timeout=60)
    assert {it.cluster for it in too_large_for_west.attempts} == {"east"}
    assert (too_large_for_west.state, too_large_for_west.reason.code) == (
        "failed",
        "missing_namespace",
    )


async def test_a_cancel_in_an_outage_says_what_it_waits_for(fleet, monkeypatch):
    said = []
    monkeypatch.setattr(steering, "_SILENT_SECONDS", 1)
    monkeypatch.setattr(steering.console, "note", said.append)
    client = await fleet.serve_until_ready()
    await fleet.start("east", job_id := await fleet.submit())
    await fleet.relay.refuse()
    await event_where(client, job_id, says_that_it_stays)
    await client.cancel_matching(states=["running"])
    await event_where(client, job_id, lambda it: it.reason and "is cancelled" in it.reason.remedy)
    cancelling = asyncio.create_task(steering._cancel_all(client.server, [job_id]))
    assert "is cancelled once east answers" in (await eventually(lambda: said))[0]
    await fleet.relay.restore()
    assert [job.state for job in await cancelling] == ["cancelled"]


async def test_no_job_is_replaced_by_one_for_a_cluster_that_has_yet_to_answer(fleet):
    await fleet.serve_until_ready()
    await fleet.start("west", old := await fleet.submit(name="stream", cluster="west"))
    fleet.relay.go_silent()
    client = await fleet.serve()  # Its first probe of east takes seconds to fail.
    new = await fleet.submit(name="stream", replace=True, cluster="east")
    first = await event_where(client, new, lambda it: it.reason)
    assert first.reason.code == "cluster_unreachable"
    assert not await _is_cancel_requested(client, old)
    await fleet.relay.restore()
    await eventually(lambda: _is_cancel_requested(client, old))


async def test_a_cluster_whose_webhook_is_down_is_passed_over_until_its_launch_succeeds(fleet):
    east, client = fleet.planes["east"], await fleet.serve_until_ready()
    path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"
    creations = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    webhook = {
        "name": "down.example.com",
        "clientConfig": {"url": f"https://{LOOPBACK}:{reserve_port()}"},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": fleet.namespace}},
        "rules": [creations | {"resources": ["pods"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
    }
    await east.request("POST", path, {"metadata": {"name": fleet.namespace}, "webhooks": [webhook]})
    await eventually(lambda: _check_mentions(client, "down.example.com"))
    stalled = await fleet.submit()
    reason = await reason_with(client, stalled, CUT_OFF)
    assert ("down.example.com" in reason.message, "webhook" in reason.remedy) == (True, True)

    passed_over = await fleet.submit()
    event = await reaches(client, passed_over, "starting")
    assert "east has a launch that keeps failing" in event.action.detail
    assert await fleet.finish("west", passed_over) == ["west"]

    await east.request("DELETE", f"{path}/{fleet.namespace}")
    await fleet.start("east", stalled)
    assert await fleet.finish("east", await fleet.submit()) == ["east"]


async def _check_mentions(client, text):
    return text in json.dumps(await client.check(JOB))
