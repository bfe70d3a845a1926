"""What real servers send to real receivers, through reloads, restarts and changes of leader."""

import asyncio
import contextlib
import hmac

import aiohttp
import pytest

from orchestrator import Client, InvalidInput
from orchestrator.cli.options import ServeOptions
from orchestrator.cli.private_server import private_server
from orchestrator.errors import Reason
from orchestrator.scheduler import lifecycle
from orchestrator.store import Store
from tests.support.backups import back_up, restore
from tests.support.clocks import SkippingClock, now
from tests.support.postgres import new_database
from tests.support.receivers import SECRET_PATH, never_answer, receiving, told_of_successes
from tests.support.servers import config_of, eventually, reason_with, scrape
from tests.support.specs import MAIN

TOO_LARGE = {"executor": {"cores": 100}}
EVERYTHING = ["failed", "succeeded", "stalled"]


async def streamed(request, event_id):
    """Return an event's JSON, as /v1/events sends it."""
    async with request as response:
        while await response.content.readline() != f"id: {event_id}\n".encode():
            pass
        return (await response.content.readline()).removeprefix(b"data: ").rstrip()


async def test_a_stall_a_failure_and_a_success_arrive_signed_and_in_order(
    serve, hook, database, monkeypatch
):
    monkeypatch.setenv("HOOK_SECRET", "sécret")
    notify = {"url": hook.url, "on": EVERYTHING, "secretEnv": "HOOK_SECRET"}
    async with serve(notify, database=database, startTimeout=0.2) as berth:
        await berth.run("stuck", driver={"cores": 100}, retries=1, retryDelay=0)
        await berth.run("fine")
        requests = await hook.has_accepted(4)
        assert [(it.kind, it.json["name"], it.json["attempt"]) for it in requests] == [
            ("stalled", "stuck", 1),
            ("stalled", "stuck", 2),
            ("failed", "stuck", 2),
            ("succeeded", "fine", 1),
        ]
        for each in requests:
            stream = aiohttp.request("GET", f"{berth.client.server}/v1/events?after=0")
            assert each.body == await streamed(stream, each.json["id"])
            signature = hmac.new("sécret".encode(), each.body, "sha256").hexdigest()
            assert each.headers["Berth-Signature"] == f"sha256={signature}"
            assert each.headers["Content-Type"] == "application/json"
    assert len({each.delivery for each in requests}) == len(hook.requests) == 4


async def test_both_formats_hold_only_what_a_viewer_sees(team, hook):
    await team.reload(notify=[{"url": hook.url}, {"url": hook.url, "format": "slack"}])
    await team["ops"].pause("own")
    job = await team["eve"].submit({"main": MAIN, "name": "<!channel>"})
    reason = Reason("driver_failed", "It failed.", "Read its log.", "It failed: card 4111.")
    await team.server._store.update_job(job.id, lambda it: lifecycle.reject(it, reason, now()))
    plain, slack = sorted(await hook.has_accepted(2), key=lambda it: "text" in it.json)

    assert "card 4111" in (await team["eve"].get(job.id)).reason.message
    viewers = team.request("wall", "GET", "/v1/events?after=0")
    assert plain.body == await streamed(viewers, plain.json["id"])
    assert b"card" not in plain.body + slack.body
    assert slack.json["text"].startswith("The job &lt;!channel&gt; failed.")
    link = f"{team['ops'].server}/#/jobs/{job.id}"
    assert slack.json["text"].endswith(f"It failed.\nRemedy: Read its log.\n{link}")


async def test_slots_that_are_missed_in_a_row_are_one_notification(serve, hook, database):
    notify = [{"url": hook.url, "format": each} for each in ("json", "slack")]
    async with serve(*notify, database=database, clock=(clock := SkippingClock())) as berth:
        schedule = {"cron": "@every 1h", "catchUp": "1m"}
        await berth.client.apply_schedule({"name": "a b", "main": MAIN, "schedule": schedule})
        (first, *_) = (await berth.client.schedule("a b")).next_slots
        clock.skip(seconds=(first - clock.now()).total_seconds() + 2.5 * 3600)
        plain, slack = sorted(await hook.has_accepted(2), key=lambda it: "text" in it.json)
    assert (plain.kind, plain.json["schedule"], plain.json["count"]) == ("missed", "a b", 3)
    assert plain.json["reason"]["remedy"] in slack.json["text"]
    assert slack.json["text"].endswith("/#/schedules/a%20b")


async def test_queues_choose_the_jobs_and_public_url_the_link(serve, hook):
    notify = told_of_successes(hook, queues=["etl"], format="slack")
    async with serve(notify, queues={"etl": {}}, publicUrl="https://example.com/berth/") as berth:
        await berth.run("other")
        job = await berth.run("wanted", queue="etl")
        (request,) = await hook.has_accepted(1)
    assert request.json["text"].endswith(f"\nhttps://example.com/berth/#/jobs/{job.id}")
    assert "Berth-Signature" not in request.headers


async def test_a_restart_repeats_no_stall_and_loses_nothing(serve, hook, database):
    notify = told_of_successes(hook, on=EVERYTHING)
    async with serve(notify, database=database) as berth:
        stuck = await berth.submit("stuck", **TOO_LARGE)
        await hook.has_accepted(1)
        hook.answer = 503
        await berth.run("owed")
        await hook.until(lambda: len(hook.requests) > 1)
    hook.answer = 200
    async with serve(notify, database=database) as berth:
        await berth.run("later")
        await eventually(lambda: has_reason(berth, stuck))
        await berth.run("last")
        await hook.has_accepted(4)
    assert hook.names == ["stuck", "owed", "later", "last"]
    assert len({it.delivery for it in hook.requests if it.json["name"] == "owed"}) == 1


async def has_reason(berth, job):
    return (await berth.client.get(job.id)).reason


async def test_a_parked_job_has_stalled_and_one_at_its_queues_limit_has_not(serve, hook):
    notify, queues = {"url": hook.url}, {"etl": {"limits": {"cpu": 102}}}
    async with serve(notify, queues=queues) as berth:
        await berth.submit("live", queue="etl", executor={"cores": 100, "instances": 1})
        await hook.has_accepted(1)
        waiting = await berth.submit("waiting", queue="etl")
        await reason_with(berth.client, waiting.id, "queue_limit")
        await berth.reload(notify, queues={})
        codes = [it.json["reason"]["code"] for it in await hook.has_accepted(2)]
    assert (hook.names, codes) == (["live", "waiting"], ["unschedulable", "unknown_queue"])


async def test_reloads_lose_nothing_repeat_nothing_and_give_no_history(serve, hook):
    async with receiving(503) as slow, serve() as berth:
        first, second = told_of_successes(hook), told_of_successes(slow, name=None)
        await berth.run("before")
        await berth.reload(first)
        await berth.run("a")
        await berth.reload(second, first)
        await berth.run("b")
        await hook.has_accepted(2)
        await berth.reload(second | {"name": "renamed"})
        await berth.shows(None, "notification_backlog", "hook")
        await berth.run("c")
        await berth.reload(first, second | {"name": "renamed", "on": EVERYTHING})
        slow.answer = 200
        await berth.run("d")
        await asyncio.gather(hook.has_accepted(3), slow.has_accepted(3))
        assert (hook.names, slow.names) == (["a", "b", "d"], ["b", "c", "d"])


async def test_a_named_receiver_gets_at_its_mended_url_what_it_was_owed(serve, hook):
    async with receiving(404) as wrong, serve(told_of_successes(wrong)) as berth:
        await berth.run("a", "b")
        await wrong.until(lambda: len(wrong.requests) > 10)
        await berth.reload(told_of_successes(hook))
        await hook.has_accepted(2)
    assert hook.names == ["a", "b"]


async def test_a_receiver_that_hangs_delays_no_job_receiver_or_reload(
    serve, hook, tmp_path, caplog
):
    async with receiving(never_answer) as dead:
        notify = told_of_successes(dead, name="dead"), told_of_successes(hook)
        async with serve(*notify) as berth, asyncio.timeout(8):
            await berth.run("a", "b")
            await berth.reload(*notify[::-1], maxQueued=9)
            await berth.run("c")
            await hook.has_accepted(3)
            await berth.shows(0, "notification_backlog", "hook")
            metrics = await scrape(berth.client)
    assert len(dead.requests) == 1
    assert metrics["berth_notification_backlog", "dead"] == 3
    assert metrics["berth_notification_lag_seconds", "dead"] > 0
    assert metrics["berth_notifications_delivered_total", "succeeded", "hook"] == 3
    assert SECRET_PATH not in str(metrics) + caplog.text
    assert SECRET_PATH.encode() not in (tmp_path / "data/berth.db").read_bytes()


async def test_a_missing_secret_is_refused_at_the_start_and_at_a_reload(serve, hook):
    signed = told_of_successes(hook, secretEnv="BERTH_NO_SUCH_SECRET")
    with pytest.raises(InvalidInput, match=r"\$BERTH_NO_SUCH_SECRET is not set"):
        async with serve(signed):
            pass
    async with serve(told_of_successes(hook)) as berth:
        with pytest.raises(InvalidInput, match="secretEnv"):
            await berth.reload(signed)
        await berth.run("a")
        await hook.has_accepted(1)


async def test_the_server_of_berth_run_leaves_receivers_alone(serve, hook, tmp_path, snapshot):
    hook.answer, database = 503, f"sqlite:///{tmp_path}/berth.db"
    async with serve(told_of_successes(hook), database=database) as berth:
        await berth.run("owed")
    unset = [told_of_successes(hook, name="other", secretEnv="BERTH_NO_SUCH_SECRET")]
    config = config_of(backend="simulated", database=database, notify=unset)
    async with (
        private_server(config, ServeOptions(cluster=snapshot), None) as address,
        Client(address) as client,
    ):
        await client.wait((await client.submit({"main": MAIN})).id)
    async with Store.open(database) as store:
        assert list(await store.notifications.get_positions()) == ["hook"]


async def test_the_next_leader_carries_on_and_a_follower_sends_nothing(serve, hook, postgres):
    notify, database = told_of_successes(hook), await new_database(postgres)
    async with contextlib.AsyncExitStack() as first_leader:
        first = await first_leader.enter_async_context(serve(notify, database=database))
        await first.run("a")
        async with serve(notify, database=database, folder="second") as second:
            await second.run("b")
            await hook.has_accepted(2)
            hook.answer = 503
            await second.run("c")
            await second.shows(1, "notification_backlog", "hook")
            await first_leader.aclose()
            hook.answer = 200
            await second.run("d")
            await hook.has_accepted(4)
    assert hook.names == ["a", "b", "c", "d"]


async def test_after_a_restore_what_was_owed_comes_again_and_new_events_follow(
    serve, hook, tmp_path
):
    notify, database = told_of_successes(hook), f"sqlite:///{tmp_path}/berth.db"
    async with serve(notify, database=database) as berth:
        hook.answer = 503
        await berth.run("owed")
        await asyncio.to_thread(back_up, database, tmp_path / "backup")
        hook.answer = 200
        await berth.run("lost")
        await hook.has_accepted(2)
    await asyncio.to_thread(restore, database, tmp_path / "backup")
    async with serve(notify, database=database) as berth:
        await berth.run("new")
        deliveries = [each.delivery for each in await hook.has_accepted(4)]
    assert hook.names == ["owed", "lost", "owed", "new"]
    assert (deliveries[0], len(set(deliveries))) == (deliveries[2], 3)
