import re
from datetime import UTC, datetime

import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.steps import button, enter, names
from tests.support.browser import in_browser
from tests.support.servers import reaches
from tests.support.specs import MAIN, record_of

pytestmark = [in_browser, pytest.mark.long]


def backfill(day, **fields):
    record = record_of(
        f"j{day}",
        **{"name": "backfill", "state": "succeeded", "private_args": ["--day", str(day)], **fields},
    )
    return record.model_copy(update={"submitted_at": datetime(2026, 3, day, tzinfo=UTC)})


async def test_the_server_s_filters_combine_and_live_in_the_address(visiting, seed):
    await seed(
        *(backfill(day, labels={"team": "data", "odd": str(day % 2)}) for day in range(1, 7)),
        backfill(7, name="a&b=#?%+ c"),
    )
    async with visiting() as (page, client):
        days = page.locator(".inputs code")
        await enter(page, "Name", "a&b=#?%+ *")
        await page.reload()
        await expect(days).to_have_text(["--day 7"])
        await enter(page, "Name", "back*")
        await enter(page, "Since", "2026-03-02")
        await enter(page, "Until", "2026-03-06T02:00+02:00")
        await expect(days).to_have_text([f"--day {day}" for day in (5, 4, 3, 2)])
        await button(page, "Filter by odd=1").first.click()
        await expect(days).to_have_text(["--day 5", "--day 3"])
        await expect(page.locator("#announcer")).to_have_text("2 jobs")
        await button(page, "Filter by team=data").first.click()
        await page.reload()
        await expect(page.get_by_label("Labels")).to_have_value("odd=1,team=data")
        await expect(days).to_have_text(["--day 5", "--day 3"])

        await button(page, "Clear filters").click()
        await expect(days).to_have_count(7)
        await expect(page.get_by_label("Since")).to_have_value("")
        await page.goto(f"{client.server}/#/jobs?label=odd=0&label=team=data&name=")
        await expect(days).to_have_text(["--day 6", "--day 4", "--day 2"])


async def test_a_bad_filter_gets_the_server_s_remedy_until_it_is_mended(visiting, seed, tab):
    tab.expected = ("400",)
    await seed(backfill(1))
    async with visiting("#/jobs?queue=defualt") as (page, _):
        alert = page.get_by_role("alert")
        await expect(alert).to_contain_text(re.compile("no queue named 'defualt'.*default"))
        await page.get_by_label("Queue", exact=True).select_option("default")
        await expect(names(page)).to_have_count(1)
        await enter(page, "Since", "yesterday")
        await expect(alert).to_contain_text("ISO 8601")
        await expect(page.get_by_label("Since")).to_have_attribute("aria-invalid", "true")
        await expect(names(page)).to_have_count(0)
        await enter(page, "Since", "")
        await expect(names(page)).to_have_count(1)
        await expect(alert).to_be_empty()


async def test_live_updates_keep_to_the_filters(visiting):
    async with visiting("#/jobs?label=team=data") as (page, client):
        await expect(page.get_by_text("No job matches")).to_be_visible()
        other = await client.submit({"main": MAIN, "name": "other", "labels": {"team": "ml"}})
        await reaches(client, other.id, "running")
        await client.submit({"main": MAIN, "name": "wanted", "labels": {"team": "data"}})
        await expect(page.locator("tbody tr")).to_have_text([re.compile("Running.*wanted")])


async def test_queued_rows_get_reasons_that_no_event_tells_and_only_those_shown_are_read(visiting):
    async with visiting(maxRunning=1) as (page, client):
        await reaches(client, (await client.submit({"main": MAIN})).id, "running")
        for _ in range(52):
            await client.submit({"main": MAIN})
        await expect(page.locator("footer")).to_contain_text("of 53 jobs")
        await expect(page.locator(".why", has_text="maxRunning allows 1")).to_have_count(50)
        await client.pause("default")
        await expect(page.locator(".why", has_text="was paused")).to_have_count(50)
        reread = await page.wait_for_event("request", lambda it: "queued&cursor=54" in it.url)
    assert reread.url.endswith("limit=50")


async def test_a_mistyped_address_lists_nothing_and_offers_no_cancel(visiting, seed):
    await seed(record_of(is_parked=True))
    async with visiting() as (page, client):
        for query, said in {
            "name=etl&state=Running": "There is no state Running.",
            "name=etl&lable=a%3Db": "There is no filter lable.",
            "state=running&state=queued": "state is given twice.",
        }.items():
            await page.goto(f"{client.server}/#/jobs?{query}")
            await expect(page.locator("#bad-filter")).to_contain_text(said)
            await expect(page.locator("#listing")).to_be_hidden()
            await expect(page.get_by_role("button", name="Cancel matching jobs")).to_be_hidden()
        await page.get_by_role("button", name="Clear filters").click()
        await expect(page.get_by_role("link", name="etl")).to_be_visible()
