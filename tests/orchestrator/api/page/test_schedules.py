import re
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from orchestrator.schedules.records import ScheduleRecord
from tests.orchestrator.api.page.steps import MARKUP, button, fact, show_tab
from tests.support.browser import in_browser
from tests.support.clocks import SkippingClock, now
from tests.support.servers import eventually
from tests.support.specs import MAIN

pytestmark = in_browser

ODD_NAME = f"a//b?c#d%2F&e+ 'é' {MARKUP}"
LONG_JOB = 10**7  # Seconds, so that no skip of the clock ends it.


@pytest.fixture
def clock():
    """Starts at noon on 10 January, in a year to come, when Paris is an hour ahead of UTC."""
    return SkippingClock(seconds=(datetime(2100, 1, 10, 12, tzinfo=UTC) - now()).total_seconds())


def nightly(name="nightly", **schedule):
    schedule = {"cron": "30 2 * * *", "timeZone": "Europe/Paris", **schedule}
    return {"name": name, "main": MAIN, "schedule": schedule}


async def skip_to_slot(clock, client, name, count, **interval):
    """Skip ahead, and return the schedule's slots once it has so many, newest first."""

    async def slots():
        found = (await client.schedule(name)).recent_slots
        return len(found) == count and found

    clock.skip(**interval)
    return await eventually(slots)


async def hasten_poll(page):
    await page.clock.fast_forward(3000)


async def test_a_strip_tells_each_outcome_and_stays_current_under_the_keyboard(
    visiting, clock, tab
):
    await tab.page.clock.install()
    async with visiting("#/schedules", clock=clock, job_seconds=LONG_JOB) as (page, client):
        await expect(page.locator(".empty")).to_contain_text("berth schedule apply")
        await client.apply_schedule(nightly(ODD_NAME))
        run, _ = await skip_to_slot(clock, client, ODD_NAME, 2, days=1, hours=14)
        await skip_to_slot(clock, client, ODD_NAME, 3, days=1)
        await hasten_poll(page)

        cells = page.get_by_role("list", name=f"Recent slots of {ODD_NAME}").locator(".cell")
        labels = [
            "11 Jan 2100, 02:30:00 CET: missed. This slot could not start within its catchUp",
            "12 Jan 2100, 02:30:00 CET: run, job ",
            f"13 Jan 2100, 02:30:00 CET: skipped. The job {run.job_id} had not ended.",
        ]
        for at, label in enumerate(labels):
            await expect(cells.nth(at)).to_have_accessible_name(re.compile(f"^{label}"))
        shapes = "all => all.map((it) => getComputedStyle(it, '::before').clipPath)"
        assert len(set(await cells.evaluate_all(shapes))) == 3
        await expect(page.locator("tbody tr")).to_contain_text(
            re.compile("Active.*At 02:30 every day, Europe/Paris.*default.*14 Jan 2100, 02:30")
        )

        await page.get_by_role("link", name=ODD_NAME, exact=True).press("Tab")
        await expect(cells.last).to_be_focused()
        await page.keyboard.press("ArrowLeft")
        await client.pause_schedule(ODD_NAME)
        await skip_to_slot(clock, client, ODD_NAME, 4, days=1)
        await hasten_poll(page)
        await expect(cells.nth(3)).to_have_accessible_name(re.compile("skipped. .* was paused"))
        await expect(page.get_by_role("cell").first).to_have_text("Paused")
        await expect(cells.nth(1)).to_be_focused()
        await expect(page.locator(".cell[tabindex='0']")).to_be_focused()

        await page.keyboard.press("Enter")
        await expect(fact(page, "Id")).to_have_text(run.job_id)
        await expect(fact(page, "Slot")).to_have_text("12 Jan 2100, 01:30:00 UTC")
        await expect(fact(page, "Trigger")).to_have_text("Cron")
        await fact(page, "Schedule").get_by_role("link").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text(ODD_NAME)
        await expect(page.locator("#next-times time")).to_have_text(
            [f"{day} Jan 2100, 02:30:00 CET" for day in range(15, 20)]
        )
        await expect(page.locator("tbody tr").last).to_have_text(
            re.compile("11 Jan.*Missed.*could not start.*berth schedule backfill")
        )


async def test_a_schedule_is_paused_run_backfilled_and_deleted(signed_in, clock, tab):
    tab.expected = ("422", "404")
    async with signed_in("ann", "admin", clock=clock, job_seconds=LONG_JOB) as (page, client):
        await client.apply_schedule(nightly(ODD_NAME))
        address = f"{client.server}/#/schedules/{quote(ODD_NAME, safe='')}"
        await page.goto(address)
        for verb, state in (("Pause", "Paused"), ("Resume", "Active")):
            await button(page, verb).press("Enter")
            await button(page, f"Yes, {verb.lower()} it").press("Enter")
            await expect(page.locator("#state")).to_have_text(state)
            await expect(page.locator("#pause")).to_be_focused()
        await expect(page.locator("#actions li")).to_contain_text(
            ["Resumed by ann", "Paused by ann", "Applied by root"]
        )

        await button(page, "Run now").click()
        await button(page, "Yes, run it").click()
        await page.locator("#outcome").get_by_role("link").click()
        await expect(page.locator("#actions")).to_contain_text("Run on request by ann")
        await page.go_back()

        await client.backfill(ODD_NAME, "2100-01-02", "2100-01-02")
        await button(page, "Backfill").click()
        await page.get_by_label("From", exact=True).fill("2100-01-01")
        await page.get_by_label("To", exact=True).fill("2100-01-11")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert").locator(".remedy")).to_contain_text("End the range")
        await page.get_by_label("To", exact=True).fill("2100-01-03")
        await page.keyboard.press("Enter")
        await expect(page.locator("#outcome")).to_have_text(
            "Queued 2 jobs. 1 slot had a job already."
        )
        await expect(page.locator("tbody .aside")).to_have_text(
            ["run on request", *["run by a backfill"] * 3]
        )

        await button(page, "Delete").click()
        await button(page, "Keep it").click()
        assert await client.schedule(ODD_NAME)
        await button(page, "Delete").click()
        await button(page, "Yes, delete it").click()
        await expect(page.get_by_text("No schedules yet")).to_be_visible()
        await page.goto(address)
        await expect(page.get_by_role("heading", level=1)).to_have_text("Not found")
        await expect(page.locator(".remedy")).to_contain_text("berth schedule list")


@pytest.mark.parametrize(("role", "steerable"), [("viewer", set()), ("submitter", {"team"})])
async def test_only_those_who_may_steer_a_schedule_are_offered_its_buttons(
    signed_in, role, steerable
):
    async with signed_in("ann", role, queues={"team": {"sharedAccess": True}}) as (page, client):
        for queue in ("team", "default"):
            await client.apply_schedule({**nightly(queue), "queue": queue})
            await page.goto(f"{client.server}/#/schedules/{queue}")
            await expect(fact(page, "Queue")).to_have_text(queue)
            await expect(fact(page, "Owner")).to_have_text("root")
            await expect(page.get_by_role("main").get_by_role("button")).to_have_text(
                ["Pause", "Run now", "Backfill", "Delete"] * (queue in steerable)
            )


async def test_a_late_schedule_says_why_and_its_slots_are_paged(visiting, clock, tab):
    tab.expected = ("400",)
    async with visiting(clock=clock, maxQueued=1) as (page, client):
        await client.pause("default")
        await client.submit({"main": MAIN})
        await client.apply_schedule(nightly())
        clock.skip(days=29, hours=14)

        async def reason():
            return (await client.schedule("nightly")).reason

        why = await eventually(reason)
        await page.get_by_role("link", name="Schedules").click()
        await expect(page.get_by_role("cell").first).to_have_text("Late")
        await expect(page.locator(".status-line")).to_have_text(why.message.replace("`", ""))
        await expect(page.locator(".cell")).to_have_count(20)
        await page.get_by_role("link", name="nightly").click()
        await expect(page.locator(".reason .code")).to_have_text(why.code)

        await expect(page.locator("tbody tr")).to_have_count(25)
        await button(page, "Next").click()
        await expect(page.locator("tbody time")).to_contain_text(
            [f"{day} Jan" for day in (14, 13, 12, 11)]
        )
        await page.goto(f"{client.server}/#/schedules/nightly?cursor=soon")
        await expect(page.get_by_role("alert")).to_contain_text("cursor")
        await button(page, "First").click()
        await expect(page.locator("tbody tr")).to_have_count(25)


async def test_only_the_page_in_view_is_loaded_and_none_while_hidden(visiting, stored, tab):
    def record(name):
        times = {"next_slot": datetime(2100, 1, 1, tzinfo=UTC), "created_at": now()}
        settings = {"cron": "@daily", "time_zone": "UTC", "overlap": "skip", "catch_up": 60}
        return ScheduleRecord(id=name, name=name, queue="default", **settings, **times)

    def asked():
        return [each.url.partition("?")[2] for each in tab.requests if "v1/schedules?" in each.url]

    async with stored() as store:
        for each in map(record, (f"s{at:03}" for at in range(120))):
            await store.schedules.put(each.name, lambda _, new=each: new, "{}")
    await tab.page.clock.install()
    async with visiting("#/schedules") as (page, _):
        first = page.locator("tbody a").first
        await expect(page.locator("tbody tr")).to_have_count(50)
        assert set(asked()) == {"limit=50"}
        for label, name in (("Next", "s050"), ("Next", "s100"), ("Previous", "s050")):
            await button(page, label).press("Enter")
            await expect(first).to_have_text(name)
            await expect(button(page, label)).to_be_focused()
        await first.click()
        await page.get_by_role("link", name="All schedules").click()
        await expect(first).to_have_text("s050")
        await page.keyboard.type("/s117")
        await expect(page.locator("tbody a")).to_have_text(["s117", "s118", "s119"])
        await expect(button(page, "Next")).to_be_disabled()
        await button(page, "First").click()
        await expect(first).to_have_text("s000")
        await expect(page.get_by_role("searchbox")).to_be_empty()

        await show_tab(page, False)
        before = len(asked())
        await page.clock.run_for(10_000)
        assert len(asked()) == before
        async with page.expect_request(re.compile("v1/schedules")):
            await show_tab(page, True)
