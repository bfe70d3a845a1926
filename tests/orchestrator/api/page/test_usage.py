import asyncio

import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.past_jobs import USED, run_job
from tests.orchestrator.api.page.steps import MARKUP, names
from tests.support.browser import in_browser

pytestmark = in_browser


def groups(page):
    return page.locator("td.main-column > :first-child")


@pytest.fixture
def three_runs(stored):
    async def add():
        async with stored() as store:
            await run_job(store, "j1", USED, name="measured", user=MARKUP, labels={"team": "data"})
            await run_job(store, "j2", hours_ago=72, user=MARKUP)
            await run_job(store, "j3", hours_ago=24 * 20, queue="old")

    return add


async def test_use_is_compared_only_with_what_was_measured(visiting, three_runs):
    await three_runs()
    async with visiting("#/usage?span=30d") as (page, _):
        measured = ["2", "6", "1", "30", "533% of 15 measured", "50%"]
        unmeasured = ["1", "3", "Not measured", "15", "Not measured", "0%"]
        await expect(page.locator("td.figure")).to_have_text(measured + unmeasured)
        total = ["3", "9", "1", "45", "533% of 15 measured", "33%"]
        await expect(page.locator("#totals dd")).to_have_text(total)
        await page.set_viewport_size({"width": 360, "height": 700})
        await expect(page.locator("td .why:visible").first.locator("p")).to_have_text(
            [
                "2 attempts, 50% measured",
                "Core-hours: 6 requested, 1 used",
                "GiB-hours: 30 requested, 5 used",
            ]
        )


async def test_the_grouping_and_span_live_in_the_address_and_rows_lead_to_jobs(
    visiting, three_runs
):
    await three_runs()
    async with visiting() as (page, _):
        attempts = page.locator("#totals dd").first
        await page.get_by_role("link", name="Usage").click()
        await expect(attempts).to_have_text("2")
        for span, count in (("Last 24 hours", "1"), ("All time", "3")):
            await page.get_by_label("Span").select_option(label=span)
            await expect(attempts).to_have_text(count)
        await page.get_by_label("Grouping").select_option("user")
        await expect(groups(page)).to_have_text([MARKUP, "No user"])

        await page.get_by_label("Grouping").select_option("label")
        await expect(page.get_by_role("heading", name="Which label?")).to_be_visible()
        await page.get_by_label("The label's key").fill("team")
        await page.keyboard.press("Enter")
        await expect(groups(page)).to_have_text(["No label", "team=data"])
        assert page.url.endswith("#/usage?span=all&by=label&key=team")
        await page.reload()
        await expect(page.get_by_label("The label's key")).to_have_value("team")
        await page.get_by_role("link", name="team=data").click()
        await expect(names(page)).to_have_text(["measured"])


async def test_an_empty_span_a_bad_choice_and_a_hung_server_are_said(visiting, tab):
    tab.expected = ("400",)
    await tab.page.clock.install()
    async with visiting("#/usage?by=label&key=no good") as (page, client):
        await expect(page.get_by_role("alert")).to_contain_text("no good")
        await page.goto(f"{client.server}/#/usage?span=year")
        await expect(page.get_by_role("alert")).to_contain_text("Use one of: 24h, 7d, 30d, all.")

        held = asyncio.Queue()  # A request that is held stands in for a server that hangs.
        await page.route("**/v1/usage?*", lambda route: held.put_nowait(route))
        await page.get_by_label("Span").select_option("24h")
        request = await held.get()
        await page.clock.fast_forward(8000)
        await expect(page.locator("#outage")).to_contain_text("Berth does not answer.")
        await request.continue_()
        await expect(page.locator("#listing")).to_contain_text("No job ran in that time")
        await expect(page.locator("#outage")).to_be_empty()
