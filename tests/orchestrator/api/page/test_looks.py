import pytest
from playwright.async_api import expect

from tests.orchestrator.api.autoscaled import EMPTY_POOL
from tests.orchestrator.api.page.past_jobs import OUT_OF_HEAP, USED, run_job
from tests.orchestrator.api.page.steps import FAINT_TEXT, button
from tests.support.browser import in_browser
from tests.support.specs import MAIN

pytestmark = in_browser


@pytest.mark.parametrize(
    ("scheme", "width", "ground"),
    [("light", 320, "rgb(245, 246, 248)"), ("dark", 900, "rgb(17, 21, 27)")],
)
async def test_every_view_is_legible_and_fits_the_width(
    visiting, stored, tab, scheme, width, ground
):
    tab.expected = ("400",)
    async with stored() as store:
        failed = await run_job(store, "j1", USED, OUT_OF_HEAP, user="long" * 20)
        await store.executor_logs.save(failed, 7, "It ran out of heap.", b"OutOfMemoryError")
    async with visiting(job_seconds=30, nodePools=[EMPTY_POOL]) as (page, client):
        long = {"name": "long" * 50, "args": ["long" * 99], "labels": {"team": "long" * 15}}
        job = await client.submit({"main": MAIN, "timeout": "50ms", **long})
        await client.wait(job.id)
        await client.pause("default")
        await client.rerun(job.id)
        await client.apply_schedule({"main": MAIN, "schedule": {"cron": "@yearly"}, **long})
        await client.run_schedule(long["name"])
        await page.emulate_media(color_scheme=scheme)
        await page.set_viewport_size({"width": width, "height": 700})
        await expect(page.locator("body")).to_have_css("background-color", ground)
        for address, last_to_load in {
            "jobs": ".why",
            f"jobs/{job.id}": ".timeline .failed",
            f"jobs/{job.id}/log": "#log:has-text('Simulated')",
            f"jobs/{job.id}/config": "td.setting",
            "jobs/j1/log?executor=7": "#executor-notes p",
            "jobs/j1/usage": "#paste",
            "usage?by=user": "#totals dd",
            "jobs?since=never": "#bad-filter .reason",
            "schedules": ".cell",
            f"schedules/{long['name']}": "tbody .state",
            "queues": ".status-line",
            "nodes": "td .gauge",
            "check": ".empty",
        }.items():
            await page.goto(f"{client.server}/#/{address}")
            await expect(page.locator(last_to_load).first).to_be_visible()
            if address == "check":
                await page.get_by_role("button", name="Check").click()
                await expect(page.locator(".landing")).to_be_visible()
            assert await page.evaluate(FAINT_TEXT) == [], address
            assert await page.evaluate("document.documentElement.scrollWidth") <= width, address
        for address, (opener, confirm) in {
            "jobs?queue=default": ("Cancel matching jobs", "Yes, cancel them"),
            f"jobs/{job.id}": ("Rerun", "Submit new job"),
            f"schedules/{long['name']}": ("Backfill", "Queue the jobs"),
        }.items():
            await page.goto(f"{client.server}/#/{address}")
            await button(page, opener).click()
            await expect(button(page, confirm)).to_be_visible()
            assert await page.evaluate(FAINT_TEXT) == [], address
            overflow = "it => it.scrollWidth - it.clientWidth"
            assert await page.get_by_role("dialog").evaluate(overflow) == 0, address
