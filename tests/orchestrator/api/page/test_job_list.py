import re

import pytest
from playwright.async_api import expect

from orchestrator import Client
from orchestrator.api.listening import listen
from orchestrator.scheduler import lifecycle
from orchestrator.server import serving
from orchestrator.server_options import ServerOptions
from tests.orchestrator.api.page.steps import enter, names
from tests.support.browser import in_browser
from tests.support.clocks import now
from tests.support.ports import reserve_port
from tests.support.servers import config_of, eventually, reaches
from tests.support.specs import MAIN, record_of

pytestmark = [in_browser, pytest.mark.long]


def ended(number, **fields):
    return record_of(f"j{number}", **{"state": "succeeded", "finished_at": now(), **fields})


async def test_jobs_appear_and_change_live_and_the_focus_stays_put(visiting):
    async with visiting() as (page, client):
        await expect(page.get_by_text("No jobs yet")).to_be_visible()
        job = await client.submit({"main": MAIN, "name": "first"})
        row = page.get_by_role("row").filter(has_text="first")
        await expect(row).to_contain_text("Running")
        await row.get_by_role("link").focus()
        await client.submit({"main": MAIN, "name": "second"})
        await client.cancel(job.id)
        await expect(row).to_contain_text("Cancelled")
        await expect(names(page)).to_have_text(["second", "first"])
        await expect(row.get_by_role("link")).to_be_focused()


async def test_filters_combine_and_live_in_the_address(visiting, seed):
    await seed(
        ended(1, name="daily-sales", queue="etl", user="airflow"),
        ended(2, name="daily-stock", queue="etl", user="airflow", state="failed"),
        ended(3, name="daily-churn", queue="ml", user="research"),
        ended(4, name="Weekly-Sales", queue="etl", user="reports"),
    )
    async with visiting() as (page, _):
        await page.get_by_label("Queue", exact=True).select_option("etl")
        await expect(names(page)).to_have_text(["Weekly-Sales", "daily-stock", "daily-sales"])
        await page.get_by_role("radio", name="Succeeded 2").check()
        await page.get_by_role("searchbox").fill("SALES week")
        await expect(names(page)).to_have_text(["Weekly-Sales"])
        await enter(page, "User", "airflow")
        await expect(page.get_by_text("No job matches")).to_be_visible()
        await page.get_by_role("searchbox").fill("daily")

        await page.reload()
        await expect(names(page)).to_have_text(["daily-sales"])
        await expect(page.get_by_label("User")).to_have_value("airflow")
        await expect(page.get_by_role("radio", name="Succeeded")).to_be_checked()
        await names(page).click()
        await page.get_by_role("link", name="All jobs").click()
        await expect(page.get_by_role("searchbox")).to_have_value("daily")


async def test_ten_thousand_jobs_make_a_small_document_and_each_can_be_found(visiting, seed, tab):
    await seed(ended(0, name="needle"), *(ended(n, name=f"hay-{n}") for n in range(1, 10_000)))
    async with visiting() as (page, _):
        await expect(page.locator("footer")).to_contain_text("1–50 of 10,000 jobs")  # noqa: RUF001
        assert await tab.elements() < 1000
        await page.get_by_role("button", name="Next").click()
        await expect(names(page).first).to_have_text("hay-9949")
        await page.get_by_role("searchbox").fill("needle")
        await expect(names(page)).to_have_text(["needle"])


async def test_past_the_window_running_jobs_still_show_and_the_rest_load_on_request(visiting, tab):
    async def with_a_small_window(route):
        source = await (response := await route.fetch()).text()
        await route.fulfill(response=response, body=source.replace("= 20_000;", "= 100;"))

    async with visiting("#/nodes", maxRunning=1) as (page, client):
        streaming = await client.submit({"main": MAIN, "name": "streaming"})
        await reaches(client, streaming.id, "running")
        for name in ("next", "old", *["recent"] * 100):
            await client.submit({"main": MAIN, "name": name})
        await page.route("**/job-index.js", with_a_small_window)
        await page.reload()
        await page.goto(f"{client.server}/#/jobs?state=running")
        await expect(names(page)).to_have_text(["streaming"])
        await client.cancel(streaming.id)
        await expect(names(page)).to_have_text(["next"])

        await page.get_by_role("radio", name="All").check()
        await page.get_by_role("searchbox").fill("old")
        await expect(page.get_by_text("cover the 102 jobs")).to_be_visible()
        await page.get_by_role("button", name="Load older jobs").click()
        await expect(names(page)).to_have_text(["old"])
        await expect(page.get_by_role("button", name="Load older jobs")).to_be_hidden()


async def test_after_an_outage_it_resumes_and_misses_nothing(tab, tmp_path, snapshot, stored):
    port = reserve_port()
    url, tab.expected = f"http://127.0.0.1:{port}", ("net::ERR_", "503")

    def up(folder="data"):
        site = ServerOptions(tmp_path / folder, snapshot=snapshot, job_seconds=600)
        return serving(config_of(backend="simulated"), site, listen("127.0.0.1", port))

    def streams():
        return [each for each in tab.requests if each.url.endswith("/v1/events")]

    async with up(), Client(url) as client:
        job = await client.submit({"main": MAIN, "name": "before"})
        page = await tab.open(url)
        await expect(page.locator("tbody")).to_contain_text("Running")
        await eventually(streams)
    await expect(page.locator("#outage")).to_contain_text("Berth does not answer")
    async with stored() as store:
        await store.update_job(job.id, lambda job: lifecycle.cancel(job, now()))
        await store.enqueue_job(ended(2, name="meanwhile"), "{}")
    async with up():
        rows = [re.compile("Succeeded.*meanwhile"), re.compile("Cancelled.*before")]
        await expect(page.locator("tbody tr")).to_have_text(rows)
        await expect(page.locator("#outage")).to_be_empty()
        assert int(streams()[-1].headers["last-event-id"]) > 0
    async with up("another-database"):
        await expect(page.get_by_text("No jobs yet")).to_be_visible()
        await tab.close()
