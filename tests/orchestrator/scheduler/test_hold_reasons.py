"""Reasons that follow a changing cluster, on the `simulated` backend."""

import contextlib

import pytest
import yaml

from orchestrator.scheduler import hold_reasons, pacing, stall_explainer
from tests.simulator.objects import pod
from tests.support.servers import (
    event_where,
    eventually,
    reaches,
    reason_with,
    server_and_client,
)
from tests.support.specs import MAIN, node, write_snapshot


@pytest.fixture
def berth(tmp_path, monkeypatch):
    """Starts a server on one node of 16 cpu. It yields a client, and a way to take cpu away."""
    for module in (hold_reasons, stall_explainer):
        monkeypatch.setattr(module, "SETTLE_SECONDS", 0.01)
    snapshot = write_snapshot(tmp_path / "cluster.yaml", node("a", cpu=16))

    @contextlib.asynccontextmanager
    async def start(**config):
        config, options = {"backend": "simulated", **config}, {"job_seconds": 3600}
        async with server_and_client(tmp_path, config, snapshot=snapshot, **options) as both:
            view = both[0]._platform.get().targets["default"].view

            def tenant_uses(cpu):
                view.cluster.add(pod("tenant", cpu, nodeName="a"))
                view.changes.notify()

            yield both[1], tenant_uses

    return start


async def submit(client, cores, **fields):
    job = {"main": MAIN, "executor": {"cores": cores, "instances": 1}}
    return (await client.submit(job | fields)).id


async def reason_saying(client, job_id, text):
    event = await event_where(client, job_id, lambda it: it.reason and text in it.reason.message)
    return event.reason


async def test_a_held_jobs_reason_follows_the_room_that_is_left(berth):
    async with berth() as (client, tenant_uses):
        tenant_uses(8)
        job_id = await submit(client, 10)
        before = await reason_saying(client, job_id, "7 free of 16")
        tenant_uses(12)
        assert (await reason_saying(client, job_id, "3 free of 16")).remedy != before.remedy


async def test_a_job_that_was_reserved_is_told_of_a_remedy_that_leaves_the_reservation_alone(berth):
    async with berth() as (client, tenant_uses):
        await reaches(client, await submit(client, 4), "running")  # Its executor is minutes away.
        job_id = await submit(client, 12)
        await reason_with(client, job_id, "reserved")
        tenant_uses(3)
        reason = await reason_with(client, job_id, "insufficient_resources")
        assert "7 free of 16" in reason.message
        await client.cancel(job_id)
        edit = yaml.safe_load("\n".join(it for it in reason.remedy.split("\n") if it[:1] == " "))
        assert edit == {"executor": {"cores": 7}}
        await reaches(client, await submit(client, 7), "running")


async def test_a_job_with_room_but_no_slot_loses_the_reason_that_it_had_none(berth):
    async with berth(maxRunning=1) as (client, tenant_uses):
        tenant_uses(8)
        job_id = await submit(client, 10)
        await reason_with(client, job_id, "insufficient_resources")
        await reaches(client, await submit(client, 1), "running")
        tenant_uses(1)

        async def is_in_line():
            reason = (await client.get(job_id)).reason
            return reason is None or reason.code == "in_line"

        await eventually(is_in_line)


async def test_a_stalls_explanation_follows_the_cluster_too(berth):
    async with berth(placement="off") as (client, tenant_uses):
        tenant_uses(8)
        job_id = await submit(client, 1, driver={"cores": 10})
        await reason_saying(client, job_id, "8 free of 16")
        tenant_uses(12)
        assert (await reason_saying(client, job_id, "4 free of 16")).code == "unschedulable"


def test_a_few_rewrites_are_free_and_a_backlogs_are_spaced_out(monkeypatch):
    monkeypatch.setattr(pacing, "time", type("StoppedTime", (), {"monotonic": lambda: 1000.0}))
    pacer, waits = pacing.Pacer(), []
    for _ in range(60):
        pacer.count_rewrite()
        waits.append(max(0, pacer.ready_at - 1000))
    assert waits == [0] * 50 + list(range(1, 11))
