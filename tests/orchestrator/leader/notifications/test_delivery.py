"""How one receiver's answers are taken."""

import time

import pytest
from aiohttp import web

from orchestrator.errors import Unavailable
from orchestrator.store.notifications import NotificationStore
from tests.support.ports import reserve_port
from tests.support.receivers import SECRET_PATH, receiving, told_of_successes
from tests.support.servers import eventually


async def test_a_receiver_that_is_down_shows_and_then_gets_everything_in_order(serve, caplog):
    port = reserve_port()
    notify = {"name": "hook", "url": f"http://127.0.0.1:{port}{SECRET_PATH}", "on": "succeeded"}
    async with serve(notify) as berth:
        await berth.run("a", "b", "c")
        await berth.shows(0, "notification_receiver_up", "hook")
        await berth.shows(3, "notification_backlog", "hook")
        async with receiving(port=port) as hook:
            await berth.shows(0, "notification_backlog", "hook")
            await berth.shows(1, "notification_receiver_up", "hook")
    assert hook.names == ["a", "b", "c"]
    assert caplog.text.count("Connection refused") == 1
    assert SECRET_PATH not in caplog.text


@pytest.mark.parametrize("status", [400, 401, 500])
async def test_a_receiver_that_refuses_everything_for_a_while_loses_nothing(serve, hook, status):
    hook.answer = status
    async with serve(told_of_successes(hook)) as berth:
        await berth.run("a", "b", "c")
        await hook.until(lambda: [it.json["name"] for it in hook.requests].count("c") >= 2)
        hook.answer = 200
        await berth.shows(0, "notification_backlog", "hook")
        await berth.shows(0, "notifications_dropped_total", "refused", "hook")
    assert sorted(hook.names) == ["a", "b", "c"]


@pytest.mark.parametrize(("status", "refused"), [(400, 7), (500, 1)])
async def test_what_a_receiver_refuses_for_good_is_dropped_once_it_takes_others(
    serve, hook, caplog, status, refused
):
    hook.answer = lambda request: status if request.json["name"] == "bad" else 200
    async with serve(told_of_successes(hook)) as berth:
        await berth.run(*["bad"] * refused, "a", "b")
        await berth.shows(0, "notification_backlog", "hook")
        await berth.shows(refused, "notifications_dropped_total", "refused", "hook")
    assert sorted(hook.names) == ["a", "b"]
    assert caplog.text.count("dropping a notification") == refused


async def test_retry_after_is_waited_out_even_through_a_reload(serve, hook):
    times = []

    def answer(_request):
        times.append(time.monotonic())
        return 200 if times[1:] else web.Response(status=429, headers={"Retry-After": "1"})

    hook.answer = answer
    async with serve(told_of_successes(hook)) as berth:
        await berth.run("a")
        await berth.shows(1, "notification_failures_total", "4xx", "hook")
        await berth.reload(told_of_successes(hook), maxQueued=9)
        await hook.has_accepted(1)
    assert times[1] - times[0] >= 1


async def test_other_events_cost_no_write_and_an_outage_no_repeat(serve, hook, monkeypatch):
    saves, save = [], NotificationStore.save_positions

    async def failing_once(*arguments, **options):
        saves.append(arguments)
        if len(saves) == 1:
            raise Unavailable("The database failed.", remedy="")
        await save(*arguments, **options)

    monkeypatch.setattr(NotificationStore, "save_positions", failing_once)
    async with serve(told_of_successes(hook, queues="etl"), queues={"etl": {}}) as berth:
        await berth.run("a", "b", "c")
        assert saves == []
        await berth.run("wanted", queue="etl")
        await eventually(lambda: len(saves) == 2)
    assert (hook.names, len(saves)) == (["wanted"], 2)
