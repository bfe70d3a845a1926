import re
from datetime import timedelta

import yaml
from playwright.async_api import expect

from orchestrator.scheduler import lifecycle
from orchestrator.sizing.growth import raises
from orchestrator.sizing.sizes import sizes_of
from orchestrator.usage import Sizing
from tests.orchestrator.api.page.past_jobs import (
    OUT_OF_HEAP,
    SIZE,
    USED,
    enqueue,
    run_attempt,
    run_job,
)
from tests.orchestrator.api.page.steps import MARKUP, button, names
from tests.support.browser import in_browser
from tests.support.clocks import now
from tests.support.servers import reaches
from tests.support.specs import MAIN, plan_of

pytestmark = in_browser


def figures(page, attempt, role):
    return page.locator(f".attempt[data-key='{attempt}'] .role[data-key={role}] dd")


async def test_each_attempt_shows_its_peaks_what_ran_out_and_its_resize(visiting, stored):
    sizes = sizes_of(plan_of(**SIZE))
    written = Sizing(written=sizes, current=sizes)
    raised = next(raises(written, OUT_OF_HEAP.out_of_memory, 1))
    spilling = USED | {"executor": USED["executor"].model_copy(update={"spilled_mib": 1200})}

    def resize(job):
        return lifecycle.resize(job, written, raised, now() - timedelta(hours=3))

    async with stored() as store:
        await enqueue(store, "j1", sizing=written)
        await run_attempt(store, "j1", spilling, OUT_OF_HEAP, hours_ago=4, then=resize)
        await run_attempt(store, "j1", then=lambda job: lifecycle.explain_unmeasured(job, MARKUP))
    async with visiting("#/jobs/j1") as (page, _):
        change = "Raised: executor heap from 4096Mi to 8192Mi."
        second, first = (page.locator(".attempt").nth(at) for at in range(2))
        await expect(page.locator(".timeline li:has(.queued)").last).to_contain_text(change)
        await expect(page.locator("#actions")).to_contain_text(f"Resized by sizing: auto{change}")
        await expect(second).to_contain_text(f"Resized{change}")
        await expect(first).to_contain_text("Ran outAn executor's heap")
        await expect(first).not_to_contain_text("Resized")

        peaks = "Driver 1,024 of 5,120 MiB, executor 2,048 of 5,120 MiB"
        await page.get_by_role("link", name=peaks).click()
        await expect(figures(page, 1, "executor")).to_have_text(
            [
                "2,048 of 5,120 MiB",
                "1,500 of 4,096 MiB ran outWith garbage; 400 MiB of Spark's own data",
                "250 of 1,024 MiBThe JVM's part",
                "298 MiBPart of the overhead",
                "45m 0s, with 2h 0m requested",
                "45m 0s",
                "54s, 2% of task time",
                "1,200 MiB to disk",
            ]
        )
        await expect(figures(page, 1, "driver").nth(1)).to_contain_text("300 MiB without new")
        await expect(page.locator("#about-peaks")).to_be_visible()
        await expect(second).to_contain_text(f"Not measured. {MARKUP}")
        requests = [f"{mib} MiB requested" for mib in ("9,216", "8,192", "1,024")]
        await expect(figures(page, 2, "executor")).to_have_text(requests)


async def test_an_attempt_with_no_usage_and_too_little_evidence_say_so(visiting, stored):
    def without_usage(job):
        return job.model_copy(
            update={"attempts": (job.attempt.model_copy(update={"usage": None}),)}
        )

    async with stored() as store:
        await enqueue(store, "j1")
        await run_attempt(store, "j1", then=without_usage)
    async with visiting("#/jobs/j1/usage") as (page, _):
        await expect(page.locator(".attempt")).to_contain_text("No usage was recorded")
        await expect(page.locator("#advice > .faint")).to_contain_text("too little evidence")
        await expect(button(page, "Copy")).to_have_count(0)


async def test_a_running_job_s_usage_is_read_again_with_no_event(visiting, stored, tab):
    await tab.page.clock.install()
    async with visiting(job_seconds=6000) as (page, client), stored() as store:
        await reaches(client, job_id := (await client.submit({"main": MAIN, **SIZE})).id, "running")
        await page.goto(f"{client.server}/#/jobs/{job_id}/usage")
        await expect(page.locator(".attempt")).to_contain_text("Not measured yet.")
        await expect(page.locator("#advice")).to_contain_text("too little evidence")
        await store.update_job(job_id, lambda job: lifecycle.measure(job, USED, now()))
        await page.clock.fast_forward(10_000)
        await expect(figures(page, 1, "driver").first).to_have_text("1,024 of 5,120 MiB")


async def test_advice_gives_its_evidence_and_saving_and_is_copied(visiting, stored, tab):
    async with stored() as store:
        for job_id in ("j1", "j2"):
            await run_job(store, job_id, USED, name="etl[1]")
        await run_job(store, "j3", USED, name="etl1")
    await tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    async with visiting("#/jobs/j1/usage") as (page, client):
        advice, box = await client.advice("j1"), page.locator("#advice")
        assert yaml.safe_load(advice.paste)["driver"]["memory"] == "896m"
        await expect(box).to_contain_text(advice.summary)
        await expect(box).to_contain_text(f"saves {advice.saved_gib_hours:.3g} GiB-hours a run.")
        evidence = [*advice.driver.evidence, *advice.executor.evidence]
        await expect(box.get_by_role("listitem")).to_have_text(evidence)
        await expect(box.locator("h3").first).to_have_text(
            "The driver: from 5,120 MiB to 1,920 MiB"
        )

        await button(page, "Copy").press("Enter")
        await expect(page.locator("#copied")).to_have_text("Copied.")
        assert await page.evaluate("navigator.clipboard.readText()") == advice.paste

        # As on plain HTTP at another address than the loopback's.
        await page.evaluate("""async () => {
            window.clipboard = navigator.clipboard;
            await clipboard.writeText("");
            delete Navigator.prototype.clipboard;
            document.getElementById("copied").replaceChildren();
        }""")
        await button(page, "Copy").click()
        await expect(page.locator("#copied")).to_have_text("Copied.")
        assert (await page.evaluate("clipboard.readText()")).strip() == advice.paste.strip()

        await page.get_by_role("link", name="2 recent runs").click()
        await expect(names(page)).to_have_text(["etl[1]"] * 2)


async def test_a_job_sized_from_its_last_runs_shows_that_in_its_config(visiting, stored):
    async with stored() as store:
        for job_id in ("j1", "j2"):
            await run_job(store, job_id, USED)
    async with visiting() as (page, client):
        job = await client.submit({"main": MAIN, "name": "etl", "sizing": "auto", **SIZE})
        await page.goto(f"{client.server}/#/jobs/{job.id}")
        await expect(page.locator(".timeline li").first).to_contain_text("From its last runs")
        await expect(page.locator(".attempt")).to_contain_text("driver heap from 4096Mi to 2880Mi")
        await page.get_by_role("link", name="Config").click()
        await button(page, "Show those").click()
        await expect(page.get_by_label("Source")).to_have_value("sizing")
        row = page.get_by_role("row", name=re.compile(r"spark\.driver\.memory "))
        cells = ["sparkConf.spark.driver.memory", "2880m", "sizing"]
        await expect(row.get_by_role("cell")).to_have_text(cells)
