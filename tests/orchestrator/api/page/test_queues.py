import re

import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.steps import MARKUP, button, names
from tests.support.browser import in_browser
from tests.support.specs import MAIN

pytestmark = [in_browser, pytest.mark.long]


async def test_a_queue_shows_its_use_and_backlog_as_they_change_and_leads_to_its_jobs(visiting):
    queues = {"etl": {"limits": {"cpu": 3}, "maxPriority": 10}}
    async with visiting("#/queues?q=etl", queues=queues) as (page, client):
        await expect(page.locator(".gauge").first).to_have_text("CPU: 0 of 3")
        job = {"main": MAIN, "queue": "etl", "executor": {"instances": 1, "cores": 1}}
        for name in ("first", "second"):
            await client.submit({**job, "name": name})
        use = re.compile(r"CPU: 2 of 3Memory: [\d.]+ GiB, no limit")
        cells = [re.compile("etl"), use, "1", "1", re.compile(r"\d+s"), "10"]
        await expect(page.get_by_role("cell")).to_have_text(cells)
        await page.get_by_role("link", name="1 queued in etl").click()
        await expect(names(page)).to_have_text(["second"])


async def test_an_admin_pauses_and_resumes_a_queue_whatever_its_name(signed_in):
    name = f"a/b?c#d%2F&e+ {MARKUP}"
    async with signed_in(MARKUP, "admin", "#/queues", queues={name: {}}) as (page, client):
        await button(page, f"Pause {name}").press("Enter")
        await button(page, "Yes, pause it").press("Enter")
        await expect(page.locator(".status-line")).to_contain_text(f"Paused by {MARKUP} at")
        await expect(button(page, f"Resume {name}")).to_be_focused()
        assert [each.name for each in await client.queues() if each.paused] == [name]
        await page.keyboard.press("Enter")
        await button(page, "Yes, resume it").click()
        await expect(page.locator(".status-line")).to_have_count(0)

        await button(page, "Pause default").click()
        await client.pause("default")
        await expect(page.get_by_role("dialog")).to_be_hidden()
        await page.get_by_role("link", name=name).click()
        await expect(page.get_by_text("No job matches")).to_be_visible()
        await expect(page.get_by_label("Queue", exact=True)).to_have_value(name)
