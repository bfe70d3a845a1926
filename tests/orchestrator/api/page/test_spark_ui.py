import itertools
from datetime import timedelta

from playwright.async_api import expect

from tests.orchestrator.api.page.steps import button
from tests.support.browser import in_browser
from tests.support.clocks import now
from tests.support.servers import reaches
from tests.support.specs import MAIN, record_of

pytestmark = in_browser


async def test_the_link_is_renewed_opens_with_no_opener_and_is_only_ever_http(visiting, tab):
    tab.expected = ("404",)  # The icon of the tab that opens.
    await tab.page.clock.install()
    async with visiting() as (page, client):
        await reaches(client, job_id := (await client.submit({"main": MAIN})).id, "running")
        first, second = (f"{client.server}/healthz?ticket={number}" for number in (1, 2))
        urls = itertools.chain([first, second], itertools.repeat("javascript:alert(1)"))

        async def stand_in_for_the_route(route):
            expiry = (now() + timedelta(hours=1)).isoformat()
            await route.fulfill(json={"url": next(urls), "kind": "live", "expiresAt": expiry})

        await page.route("**/v1/jobs/*/ui", stand_in_for_the_route)
        await page.goto(f"{client.server}/#/jobs/{job_id}")
        link = page.get_by_role("link", name="Spark UI")
        await expect(link).to_have_attribute("href", first)
        await page.clock.fast_forward(60_000)
        await expect(link).to_have_attribute("href", second)
        async with page.context.expect_page() as opening:
            await link.press("Enter")
        async with await opening.value as opened:
            await opened.wait_for_url(second)
            assert await opened.evaluate("[window.opener, document.referrer]") == [None, ""]

        await page.clock.fast_forward(60_000)
        await expect(button(page, "Spark UI")).to_be_focused()
        await page.keyboard.press("Enter")
        await expect(page.locator("#spark-ui-problem")).to_contain_text("not an http or https")
        await expect(link).to_have_count(0)


async def test_a_job_with_no_spark_ui_says_why(visiting):
    async with visiting() as (page, client):
        await reaches(client, job_id := (await client.submit({"main": MAIN})).id, "running")
        await page.goto(f"{client.server}/#/jobs/{job_id}")
        await button(page, "Spark UI").click()
        problem = page.locator("#spark-ui-problem")
        await expect(problem).to_contain_text("The simulated backend runs no Spark")
        await expect(problem.locator(".remedy")).to_contain_text("Run the job on another backend.")
        await client.cancel(job_id)
        await expect(button(page, "Spark UI")).to_be_hidden()
        await expect(problem).to_be_empty()


async def test_an_ended_job_leads_to_its_history_and_no_service_s_name_shows(signed_in, seed):
    history, ingress = "https://history.example.com/history/spark-1", "https://ui.example.com/j2"
    await seed(
        record_of(
            "j1",
            user="ann",
            state="succeeded",
            links={"history": history, "spark_ui": "http://etl-svc.default.svc:4040"},
        ),
        record_of(
            "j2", user="bob", state="failed", links={"history": history, "spark_ui": ingress}
        ),
    )
    async with signed_in("ann", "viewer", "#/jobs/j1") as (page, client):
        link = page.get_by_role("link", name="Spark UI (history)")
        await expect(link).to_have_attribute("href", history)
        await expect(page.locator("#summary")).not_to_contain_text("Ingress")
        await page.goto(f"{client.server}/#/jobs/j2")
        await expect(page.locator("[data-key$=Ingress] a")).to_have_attribute("href", ingress)
        await expect(link).to_have_count(0)
