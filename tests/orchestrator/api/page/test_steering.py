import re

import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.steps import button, fact
from tests.support.browser import in_browser
from tests.support.specs import MAIN, record_of

pytestmark = [in_browser, pytest.mark.long]


@pytest.mark.parametrize(
    ("role", "readable", "steerable"),
    [
        ("viewer", {"own"}, set()),
        ("submitter", {"own", "shared"}, {"own", "shared"}),
        ("admin", {"own", "shared", "other"}, {"own", "shared", "other"}),
    ],
)
async def test_each_role_is_offered_only_what_it_may_do(signed_in, seed, role, readable, steerable):
    jobs = {"own": ("ann", "default"), "shared": ("bob", "team"), "other": ("bob", "default")}
    queues = {"team": {"sharedAccess": True}}
    async with signed_in("ann", role, "#/queues", queues=queues) as (page, client):
        await expect(page.locator("tbody tr")).to_have_count(2)
        await expect(page.locator("tbody button")).to_have_count(2 if role == "admin" else 0)
        await expect(page.get_by_text("Will it run?")).to_be_visible(visible=role != "viewer")
        for name, (user, queue) in jobs.items():
            await client.pause(queue)
            await seed(record_of(name, name=name, user=user, queue=queue, private_args=["--day"]))

        for name in jobs:
            may_read, may_steer = int(name in readable), int(name in steerable)
            await page.goto(f"{client.server}/#/jobs?name={name}")
            await expect(page.locator("tbody a")).to_have_text([name])
            await expect(page.get_by_text("--day")).to_have_count(may_read)
            await expect(button(page, "Cancel matching jobs")).to_have_count(may_steer)
            await page.locator("tbody a").click()
            await expect(page.locator("#state")).to_have_text("Queued")
            await expect(page.get_by_role("main").get_by_role("button")).to_have_text(
                ["Change priority", "Rerun", "Cancel job"] * may_steer
            )
            await expect(page.locator(".tabs").get_by_role("link")).to_have_count(2 + 2 * may_read)
            await expect(fact(page, "Arguments")).to_have_count(may_read)


async def test_a_rerun_takes_other_arguments_and_settings_and_links_back(visiting, tab):
    tab.expected = ("422",)
    async with visiting() as (page, client):
        job = await client.submit({"main": MAIN, "args": ["--day", "1"], "labels": {"a": "b"}})
        await page.goto(f"{client.server}/#/jobs/{job.id}")
        await button(page, "Rerun").click()
        await expect(page.get_by_label("Arguments")).to_have_value("--day\n1")
        await page.get_by_label("Arguments").fill("--day\nthe 2nd\n")
        for mistake, said in {"priority": "PATH=VALUE", "executor.memry=1g": "memory"}.items():
            await page.get_by_label("Other settings").fill(mistake)
            await expect(page.get_by_role("alert")).to_be_empty()
            await button(page, "Submit new job").click()
            await expect(page.get_by_role("alert").locator(".remedy")).to_contain_text(said)
        await page.get_by_label("Other settings").fill('priority=3\nlabels={"c": "d"}\nenv=null')
        await button(page, "Submit new job").click()

        await expect(fact(page, "Arguments")).to_have_text("--day 'the 2nd'")
        await expect(fact(page, "Priority")).to_have_text("3")
        await expect(fact(page, "Labels")).to_have_text("c=d")
        new_id = await fact(page, "Id").inner_text()
        await fact(page, "Rerun of").get_by_role("link", name=job.id).click()
        await expect(page.locator("#actions").get_by_role("link")).to_have_text(new_id)


async def test_a_rerun_sends_no_redacted_argument_and_a_repeat_makes_one_job(visiting, tab):
    tab.expected = ("ERR_FAILED",)

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    async with visiting() as (page, client):
        job = await client.submit({"main": MAIN, "args": ["--password", "hunter2"]})
        await page.goto(f"{client.server}/#/jobs/{job.id}")
        await expect(fact(page, "Arguments")).to_have_text("--password [redacted]")
        await button(page, "Rerun").click()
        await expect(page.get_by_label("Arguments")).to_have_value("")
        await page.route("**/rerun", lose_the_answer, times=1)
        await button(page, "Submit new job").click()
        await expect(page.get_by_role("alert")).to_contain_text("Berth does not answer")
        await button(page, "Submit new job").dblclick()
        await expect(fact(page, "Rerun of")).to_have_text(job.id)
        assert [each.rerun_of async for each in client.jobs()] == [job.id, None]
    sent = {each.post_data for each in tab.requests if each.url.endswith("/rerun")}
    assert sent == {'{"set":{}}'}


async def test_a_priority_is_changed_and_no_dialog_or_error_outlives_its_cause(signed_in, tab):
    tab.expected = ("422",)
    queues = {"default": {"maxPriority": 10}}
    async with signed_in("ann", "admin", queues=queues) as (page, client):
        await client.pause("default")
        job, other = [await client.submit({"main": MAIN}) for _ in range(2)]
        dialog = page.get_by_role("dialog")

        async def set_priority(value):
            await button(page, "Change priority").click()
            await expect(page.get_by_role("alert")).to_be_empty()
            await page.get_by_role("spinbutton").fill(value)
            await page.keyboard.press("Enter")

        await page.goto(f"{client.server}/#/jobs/{other.id}")
        await set_priority("11")
        await expect(dialog).to_contain_text("Use at most 10")
        await page.goto(f"{client.server}/#/jobs/{job.id}")
        await set_priority("7")
        await expect(fact(page, "Priority")).to_have_text("7")
        await expect(page.locator("#actions")).to_have_text(re.compile("by ann.*From 0 to 7"))

        await set_priority("11")
        await expect(dialog).to_contain_text("Use at most 10")
        await client.resume("default")
        await expect(dialog).to_be_hidden()
        await expect(page.get_by_text("Use at most 10")).to_be_hidden()
        await expect(page.get_by_role("heading", level=1)).to_be_focused()

        await button(page, "Cancel job").click()
        await expect(dialog).to_be_visible()
        await client.cancel(job.id)
        await expect(dialog).to_be_hidden()
        await expect(page.locator("#actions")).to_contain_text("Cancelled by root")
