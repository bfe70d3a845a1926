from playwright.async_api import expect

from orchestrator import Action, Reason
from orchestrator.store.logs import LogChunk
from tests.orchestrator.api.page.steps import MARKUP, show_tab, write_job
from tests.support.browser import in_browser
from tests.support.clocks import now
from tests.support.servers import reaches, server
from tests.support.specs import MAIN, record_of

pytestmark = in_browser


async def test_a_failed_job_shows_its_timeline_attempts_reason_and_remedy(visiting):
    async with visiting(job_seconds=30) as (page, client):
        job = await client.submit({"main": MAIN, "timeout": "50ms", "retries": 1, "retryDelay": 0})
        await page.goto(f"{client.server}/#/jobs/{job.id}")
        steps = ["Queued", "Starting", "Running"] * 2 + ["Failed"]
        await expect(page.locator(".timeline .state")).to_have_text(steps)
        await expect(page.locator("#summary")).to_contain_text("ran past its timeout of 0.05s")
        await expect(page.locator("#summary .remedy")).to_contain_text("Raise timeout")
        await expect(page.get_by_role("heading", level=3)).to_have_text(["Attempt 2", "Attempt 1"])
        await expect(page.get_by_role("button", name="Cancel job")).to_be_hidden()


async def test_by_keyboard_alone_a_job_is_found_read_and_cancelled(visiting):
    async with visiting() as (page, client):
        job = await client.submit({"main": MAIN, "name": "wanted"})
        await client.submit({"main": MAIN, "name": "other"})

        async def press_on(target):
            await expect(target).to_be_visible()
            for _ in range(20):
                if await target.evaluate("it => it === document.activeElement"):
                    break
                await page.keyboard.press("Tab")
            await expect(target).to_have_css("outline-style", "solid")
            await page.keyboard.press("Enter")

        await expect(page.locator("tbody tr")).to_have_count(2)
        await page.keyboard.type("/wanted")
        await expect(page.locator("tbody tr")).to_have_count(1)
        await press_on(page.get_by_role("link", name="wanted"))
        await expect(page.get_by_role("heading", name="wanted")).to_be_focused()

        await press_on(page.get_by_role("button", name="Cancel job"))
        await press_on(page.get_by_role("button", name="Keep it"))
        assert not (await client.get(job.id)).cancel_requested
        await press_on(page.get_by_role("button", name="Cancel job"))
        await press_on(page.get_by_role("button", name="Yes, cancel it"))
        await expect(page.locator("#state")).to_have_text("Cancelled")
        assert (await client.get(job.id)).state == "cancelled"

        await press_on(page.get_by_role("link", name="Config"))
        await expect(page.get_by_role("cell", name=MAIN)).to_be_visible()
        await expect(page.get_by_role("link", name="Config")).to_be_focused()


async def test_the_config_gives_sources_and_no_secret(visiting):
    async with visiting(defaults={"executor": {"memory": "2g"}}) as (page, client):
        job = await client.submit({"main": MAIN, "env": {"DB_PASSWORD": "hunter2"}})
        await page.goto(f"{client.server}/#/jobs/{job.id}/config?source=defaults")
        cells = ["sparkConf.spark.executor.memory", "2048m", "defaults"]
        await expect(page.get_by_role("cell")).to_have_text(cells)
        await page.get_by_label("Source").select_option("job")
        await expect(page.locator("tbody")).to_contain_text('"DB_PASSWORD","value":"[redacted]"')
        assert "hunter2" not in await page.content()


async def test_the_config_says_whether_it_is_what_an_attempt_was_launched_with(visiting):
    async with visiting(job_seconds=600, maxRunning=1) as (page, client):
        await reaches(client, launched := (await client.submit({"main": MAIN})).id, "running")
        queued = (await client.submit({"main": MAIN})).id
        for job_id, said in [(launched, "Attempt 1 was launched"), (queued, "today's config")]:
            await page.goto(f"{client.server}/#/jobs/{job_id}/config")
            await expect(page.locator("#provenance")).to_contain_text(said)


async def test_the_log_of_a_real_driver_is_followed_through_a_cut(tab, tmp_path):
    text = "print('first line', flush=True)\nwait()\nprint('second line')\n"
    folder, go_on = write_job(tmp_path, text)

    async with server(tmp_path / "data") as client:
        job = await client.submit({"main": "job.py"}, base=folder)
        try:
            page = await tab.open(f"{client.server}/#/jobs/{job.id}/log")
            await expect(page.locator("#log")).to_contain_text("first line")
            await expect(page.locator("#log-status")).to_contain_text("Following")
            await show_tab(page, False)
        finally:
            go_on.touch()
            await reaches(client, job.id, "succeeded")
        assert "second line" not in await page.inner_text("#log")
        await show_tab(page, True)
        await expect(page.locator("#log-status")).to_have_text("The job has ended.")
        log = await page.inner_text("#log")
        assert (log.count("first line"), log.count("second line")) == (1, 1)
        await tab.close()


async def test_of_a_long_log_only_the_end_is_kept_and_all_can_be_downloaded(visiting, seed, stored):
    (job,) = await seed(record_of(state="succeeded", finished_at=now()))
    whole = "".join(f"línea {n:07}\n" for n in range(200_000)).encode()
    async with stored() as store:
        for start in range(0, len(whole), 100_001):  # Some chunks end inside a character.
            data = whole[start : start + 100_001]
            await store.logs.append(job, LogChunk(start + len(data), 1, "", data))
    async with visiting("#/jobs/j1/log") as (page, _):
        await expect(page.locator("#log-status")).to_contain_text("ended. Only the end is shown")
        shown = await page.text_content("#log")
        assert 100_000 < len(shown) <= 250_000
        assert whole.decode().endswith(f"\n{shown}")
        async with page.expect_download() as download:
            await page.get_by_role("button", name="Download").click()
        assert (await (await download.value).path()).read_bytes() == whole


async def test_a_progress_bar_shows_only_its_last_state(visiting, seed, stored):
    (job,) = await seed(record_of(state="succeeded", finished_at=now()))
    data = b"windows\r\n\r10%\r100%\nnext\n\r1 of 3\r2 of 3"
    async with stored() as store:
        await store.logs.append(job, LogChunk(len(data), 1, "", data))
    async with visiting("#/jobs/j1/log") as (page, _):
        await expect(page.locator("#log-status")).to_contain_text("ended")
        assert await page.text_content("#log") == "windows\r\n100%\nnext\n2 of 3"


async def test_a_terminal_s_escapes_show_nowhere(visiting, seed, stored):
    lines = "\x1b[1;31mKeyError\x1b(B\n\x1b[?25l\x1b]8;;file:///a\x1b\\a.py\x1b]8;;\x07 cut\x1b[3"
    reason = Reason("driver_failed", f"It \x1b[38:5:9mfailed\x1b[m.\nIts last lines:\n{lines}", "")
    (job,) = await seed(record_of(state="failed", reason=reason, finished_at=now()))
    async with stored() as store:
        await store.logs.append(job, LogChunk(len(lines), 1, "", lines.encode()))
    async with visiting() as (page, _):
        await expect(page.locator(".why")).to_have_text("It failed.")
        await page.get_by_role("link", name="etl").click()
        await expect(page.locator(".timeline .prose")).to_have_text("It failed.")
        await page.get_by_role("link", name="Log").click()
        for place in ("#summary pre", "#log"):
            await expect(page.locator(place)).to_have_text("KeyError\na.py cut")


async def test_users_text_stays_text(visiting, seed):
    fields = dict.fromkeys(("name", "user", "queue"), MARKUP)
    reason, links = Reason(MARKUP, MARKUP, f"`{MARKUP}`"), {"history": "javascript:alert(1)"}
    action = Action(type="cancel", user=MARKUP, time=now(), detail=MARKUP)
    fields |= {"labels": {MARKUP: MARKUP}, "private_args": [MARKUP], "actions": [action]}
    await seed(record_of(state="failed", reason=reason, links=links, warnings=[MARKUP], **fields))
    async with visiting() as (page, _):
        await expect(page.locator(".inputs")).to_have_text(f"'{MARKUP}'{MARKUP}={MARKUP}")
        await page.get_by_role("link", name=MARKUP).click()
        await expect(page.locator("#actions")).to_contain_text(f"Cancelled by {MARKUP}{MARKUP}")
        await expect(page.locator("#summary .remedy code")).to_have_text(MARKUP)
        await expect(page.locator("main img, #summary a:not(.tag)")).to_have_count(0)


async def test_an_address_that_leads_nowhere_says_so(visiting, tab):
    tab.expected = ("404",)
    async with visiting("#/jobs/jnothing") as (page, client):
        await expect(page.locator(".reason")).to_contain_text("jnothing")
        await page.goto(f"{client.server}/#/constructor")
        await expect(page.locator(".reason")).to_contain_text("There is no such page")
