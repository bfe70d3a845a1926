import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.steps import button, enter, names
from tests.support.browser import in_browser
from tests.support.specs import MAIN, record_of

pytestmark = [in_browser, pytest.mark.long]


async def states(client):
    return [job.state async for job in client.jobs()]


async def test_it_cancels_the_jobs_that_it_counted_and_none_that_came_later(visiting):
    async with visiting() as (page, client):
        await client.pause("default")
        for name, day in [("other", "0"), ("backfill", "1"), ("backfill", "2")]:
            await client.submit({"main": MAIN, "name": name, "args": [day]})
        cancel = button(page, "Cancel matching jobs")
        await expect(page.locator("#caller")).to_have_text("No sign-in admin")
        await expect(names(page)).to_have_count(3)
        await expect(cancel).to_be_hidden()
        await enter(page, "Name", "back*")
        await expect(cancel).to_be_visible()
        await page.get_by_role("searchbox").fill("2")
        await expect(cancel).to_be_hidden()
        await page.get_by_role("searchbox").fill("")

        await cancel.click()
        dialog = page.get_by_role("dialog")
        await expect(dialog.get_by_role("status")).to_have_text("2 jobs would be cancelled.")
        await expect(dialog.get_by_role("listitem")).to_contain_text(["backfill 2", "backfill 1"])
        await expect(button(page, "Keep them")).to_be_focused()
        late = await client.submit({"main": MAIN, "name": "backfill"})
        await button(page, "Yes, cancel them").click()
        await expect(page.locator("#outcome")).to_have_text("Cancelled 2 jobs.")
        assert await states(client) == ["queued", "cancelled", "cancelled", "queued"]

        await cancel.click()
        await expect(dialog).to_contain_text("1 job would be cancelled.")
        await client.cancel(late.id)
        await expect(dialog).to_be_hidden()
        await expect(page.get_by_role("heading", name="Jobs")).to_be_focused()


async def test_a_submitter_cancels_every_page_of_their_own_and_is_told_of_the_rest(signed_in, seed):
    async with signed_in("ann", "submitter", "#/queues") as (page, client):
        await client.pause("default")
        await seed(*(record_of(f"j{n}", user="bob" if n % 100 else "ann") for n in range(1001)))
        await page.goto(f"{client.server}/#/jobs?state=queued")
        await button(page, "Cancel matching jobs").click()
        await expect(page.get_by_role("dialog")).to_contain_text(
            "11 jobs would be cancelled. That leaves out 990 jobs that you may not cancel."
        )
        await button(page, "Yes, cancel them").click()
        await expect(page.locator("#outcome")).to_have_text("Cancelled 11 jobs.")
        await expect(button(page, "Cancel matching jobs")).to_be_hidden()
        assert [job.user async for job in client.jobs(states=["cancelled"])] == ["ann"] * 11
