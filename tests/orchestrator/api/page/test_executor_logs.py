import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.past_jobs import OUT_OF_HEAP, enqueue, run_attempt, run_job
from tests.orchestrator.api.page.steps import MARKUP, button, show_tab, write_job
from tests.support.browser import in_browser
from tests.support.servers import reaches, server
from tests.support.specs import MAIN

pytestmark = in_browser


async def test_a_reason_leads_to_its_executor_s_output_over_all_attempts(visiting, stored):
    async with stored() as store:
        await enqueue(store, "j1", retries=1)
        for hours_ago, output in ((4, b"first try\n"), (2, b"second try\n")):
            job = await run_attempt(store, "j1", end=OUT_OF_HEAP, hours_ago=hours_ago)
            await store.executor_logs.save(job, 7, "It ran out of heap.", output)
        await store.executor_logs.save(job, 10, MARKUP, MARKUP.encode())
    async with visiting("#/jobs/j1") as (page, _):
        log, chooser = page.locator("#log"), page.get_by_label("Whose output")
        await page.get_by_role("link", name="Executor 7's log").click()
        await expect(log).to_have_text("first try\n--- attempt 2 ---\nsecond try\n")
        await expect(chooser.locator("option")).to_have_text(
            ["Driver", "Executor 7", "Executor 10"]
        )
        notes = [f"Saved in attempt {number}: It ran out of heap." for number in (1, 2)]
        await expect(page.locator("#executor-notes p")).to_have_text(notes)
        async with page.expect_download() as download:
            await button(page, "Download").click()
        saved = await download.value
        assert saved.suggested_filename == "j1-executor-7.log"
        assert (await saved.path()).read_text() == await log.text_content()

        await chooser.press("ArrowDown")
        await expect(page.get_by_label("Executor 10's output")).to_contain_text(MARKUP)
        await expect(page.locator("#executor-notes")).to_contain_text(MARKUP)
        await expect(chooser).to_be_focused()
        assert page.url.endswith("#/jobs/j1/log?executor=10")
        await chooser.select_option(label="Driver")
        await expect(page.locator("#log-status")).to_have_text("There is no saved output.")
        await expect(log).to_be_empty()


async def test_of_many_executors_any_is_reached_by_its_id(visiting, stored, tab):
    tab.expected = ("404",)
    async with stored() as store:
        job = await run_job(store, "j1")
        for executor in range(120):
            await store.executor_logs.save(job, executor, "It failed.", b"I am %d" % executor)
    async with visiting("#/jobs/j1/log?executor=500") as (page, _):
        await expect(page.get_by_role("alert")).to_contain_text("no output from executor 500")
        label = "Saved output: the first 100 of 120 executors"
        await expect(page.locator("optgroup")).to_have_attribute("label", label)
        await expect(page.locator("optgroup option")).to_have_count(100)
        for executor in ("119", "0"):
            await page.get_by_label("Any executor's id").fill(executor)
            await page.keyboard.press("Enter")
            await expect(page.locator("#log")).to_have_text(f"I am {executor}")
            await expect(page.get_by_label("Whose output")).to_have_value(executor)
        await expect(page.locator("#log-refusal")).to_be_empty()


async def test_after_a_break_an_executor_s_tail_is_read_afresh(visiting, stored, tab):
    async with visiting() as (page, client), stored() as store:
        await reaches(client, job_id := (await client.submit({"main": MAIN})).id, "running")
        await store.executor_logs.save(await store.get_job(job_id), 1, "It failed.", b"only once\n")
        await page.goto(f"{client.server}/#/jobs/{job_id}/log?executor=1")
        await expect(page.locator("#log-status")).to_have_text("Following executor 1's output.")
        await show_tab(page, False)
        await client.cancel(job_id)
        await show_tab(page, True)
        await expect(page.locator("#log-status")).to_have_text("The job has ended.")
        assert await page.text_content("#log") == "only once\n"
    reads = [each.url for each in tab.requests if "/logs?" in each.url]
    assert ["offset=0&" in url for url in reads] == [True, True]


async def test_one_who_may_not_read_the_log_is_offered_no_executor_s(signed_in, stored, tab):
    async with stored() as store:
        await run_job(store, "j1", end=OUT_OF_HEAP, user="ann")
    async with signed_in("bob", "viewer", "#/jobs/j1") as (page, _):
        await expect(page.locator("#summary .code")).to_have_text("executor_out_of_memory")
        await expect(page.locator("#summary a")).to_have_count(0)
        await expect(page.locator(".tabs a:visible")).to_have_text(["Timeline", "Usage"])


@pytest.mark.long
async def test_real_spark_shows_an_executor_s_output_its_ui_and_its_usage(tab, tmp_path):
    folder, go_on = write_job(
        tmp_path,
        "import pyspark, sys\n"
        "def task(_):\n"
        "    print('in a task', file=sys.stderr, flush=True)\n"
        "    wait()\n"
        "pyspark.SparkContext.getOrCreate().range(1, numSlices=1).foreach(task)\n",
    )
    size = {"executor": {"instances": 1, "cores": 1}}
    async with server(tmp_path / "data", isolate=True) as client:
        job = await client.submit({"main": "job.py", **size}, base=folder)
        try:
            page = await tab.open(f"{client.server}/#/jobs/{job.id}/log")
            running = page.locator("optgroup[label=Running] option")
            await expect(running).to_have_count(1, timeout=120_000)
            await page.get_by_label("Whose output").select_option(index=1)
            await expect(page.locator("#log")).to_contain_text("in a task")
            url = await page.get_by_role("link", name="Spark UI").get_attribute("href")
            jobs = await page.request.get(url)  # The tab may not leave the page's origin.
            assert "Spark Jobs" in await jobs.text()
            await page.locator("#tab-usage").click()
            await expect(page.locator(".role[data-key=driver]")).to_contain_text("of 1,024 MiB")
        finally:
            go_on.touch()
            await reaches(client, job.id, "succeeded")
        peak = (await client.get(job.id)).attempts[0].usage.driver.used.peak_heap_mib
        await expect(page.locator(".role[data-key=driver]")).to_contain_text(f"{peak} of 1,024 MiB")
        await tab.close()
