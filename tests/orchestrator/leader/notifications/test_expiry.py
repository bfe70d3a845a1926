from tests.support.clocks import SkippingClock
from tests.support.receivers import told_of_successes
from tests.support.servers import eventually, scrape


async def test_what_retention_deletes_undelivered_is_logged_and_counted(serve, hook, caplog):
    async with serve(told_of_successes(hook), clock=(clock := SkippingClock())) as berth:
        await berth.run("delivered")
        await berth.shows(0, "notification_backlog", "hook")
        hook.answer = 503
        await berth.run("a", "b", "c")

        async def are_all_removed():  # Retention passes over a job until then.
            return not await berth.server._store.list_open_jobs()

        await eventually(are_all_removed)

        async def is_owed_nothing_a_month_later():
            clock.skip(days=31)
            return not (await scrape(berth.client))["berth_notification_backlog", "hook"]

        await eventually(is_owed_nothing_a_month_later)
        await berth.shows(3, "notifications_dropped_total", "expired", "hook")
        failed = len(hook.requests)
        await berth.run("later")
        await hook.until(lambda: "later" in (it.json["name"] for it in hook.requests[failed:]))
    assert "older than `retention.jobs`" in caplog.text
