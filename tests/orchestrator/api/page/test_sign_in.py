import re
from datetime import timedelta

from playwright.async_api import expect

from orchestrator import Client, Reason
from orchestrator.access.identity import Grant
from tests.support.browser import in_browser
from tests.support.clocks import SkippingClock, now
from tests.support.specs import MAIN, record_of

pytestmark = in_browser


async def test_a_deep_link_asks_for_a_token_which_never_goes_in_a_url(visiting, stored, tab):
    tab.expected = "401", "403"
    async with stored() as store:
        _, owner = await store.tokens.create(Grant(user="etl", role="submitter"))
        _, viewer = await store.tokens.create(Grant(user="wall", role="viewer"))

    async def sign_in(secret):
        await expect(page.get_by_label("Token")).to_be_focused()
        await page.keyboard.type(f"{secret}\n")

    async with visiting() as (page, anyone), Client(anyone.server, token=owner) as client:
        job = await client.submit({"main": MAIN})
        await tab.close()
        await page.goto(f"{client.server}/#/jobs/{job.id}/config")
        await sign_in("berth_mistyped")
        await expect(page.get_by_role("alert")).to_have_text("This token is unknown, or revoked.")

        await sign_in(viewer)
        await expect(page.locator("#state")).to_have_text("Running")
        await expect(page.locator("#panel")).to_contain_text("is not wall's")
        await expect(page.locator("#caller")).to_have_text("Signed in as wall viewer")
        await expect(page.get_by_role("button", name="Cancel job")).to_be_hidden()

        await page.get_by_role("button", name="Sign out").click()
        await sign_in(f" {owner} ")
        await expect(page.get_by_role("cell", name=MAIN)).to_be_visible()
        await page.reload()
        await expect(page.get_by_role("cell", name=MAIN)).to_be_visible()
        assert await page.evaluate("localStorage.length") == 0

        # The view's last requests must be answered, or one of them is refused before the click.
        await expect(page.locator("#no-spark-ui")).to_be_visible()
        await expect(page.locator("#caller")).to_have_text("Signed in as etl submitter")
        async with stored() as store:
            await store.tokens.revoke("etl")
        await page.get_by_role("link", name="Nodes").click()
        await expect(page.get_by_role("alert")).to_have_text("This token is unknown, or revoked.")
    assert [each.url for each in tab.requests if "berth_" in each.url] == []


async def test_a_remembered_token_serves_another_tab(visiting, stored, tab):
    tab.expected = ("401",)
    async with stored() as store:
        _, secret = await store.tokens.create(Grant(user="ops", role="admin"))
    async with visiting("#/nodes") as (page, client):
        await page.get_by_label("Token").fill(secret)
        await page.get_by_label("Remember it").check()
        await page.get_by_role("button", name="Sign in").click()
        async with await page.context.new_page() as other:
            await other.goto(f"{client.server}/#/nodes")
            await expect(other.locator("summary")).to_have_text(["a", "b"])


async def sign_in_on(page, secret):
    await page.get_by_label("Token").fill(secret)
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.get_by_role("button", name="Sign out")).to_be_visible()


async def test_signing_out_signs_out_every_tab(visiting, stored, tab):
    tab.expected = ("401",)
    async with stored() as store:
        _, secret = await store.tokens.create(Grant(user="ops", role="admin"))
    async with (
        visiting("#/nodes") as (page, client),
        await page.context.new_page() as other,
        await page.context.new_page() as away,
    ):
        for each in (page, other, away):
            await each.goto(f"{client.server}/#/nodes")
            await sign_in_on(each, secret)
        await away.goto(f"{client.server}/healthz")

        await page.get_by_role("button", name="Sign out").click()
        await expect(other.get_by_label("Token")).to_be_visible()
        await away.goto(f"{client.server}/#/nodes")
        await expect(away.get_by_label("Token")).to_be_visible()

        await sign_in_on(away, secret)
        await away.reload()
        await expect(away.locator("summary")).to_have_text(["a", "b"])


async def test_nothing_of_the_last_user_s_is_drawn_for_the_next(visiting, stored, seed, tab):
    tab.expected = ("401",)
    async with stored() as store:
        _, owner = await store.tokens.create(Grant(user="etl", role="submitter"))
        _, other = await store.tokens.create(Grant(user="bob", role="submitter"))
    reason = Reason("driver_failed", "The driver failed.", "Mend it.", "KeyError: 'Jane Doe'")
    await seed(record_of(user="etl", state="failed", reason=reason))

    async with visiting("#/jobs/j1") as (page, _):
        await sign_in_on(page, owner)
        await expect(page.get_by_role("main")).to_contain_text("Jane Doe")
        await page.get_by_role("link", name="Will it run?").click()
        await page.locator("#source").fill("args: [Jane Doe]")
        async with stored() as store:
            await store.tokens.revoke("etl")
        await page.evaluate("location.hash = '#/jobs/j1'")
        await expect(page.get_by_role("alert")).to_have_text("This token is unknown, or revoked.")

        await page.evaluate("""() => {
            window.drawn = "";
            new MutationObserver(() => (drawn += document.body.textContent))
                .observe(document.body, { subtree: true, childList: true, characterData: true });
        }""")
        await sign_in_on(page, other)
        await expect(page.get_by_role("main")).to_contain_text("The driver failed.")
        assert "Jane Doe" not in await page.evaluate("drawn")
        await page.get_by_role("link", name="Will it run?").click()
        assert "Jane Doe" not in await page.locator("#source").input_value()


async def test_a_token_that_expires_says_when_and_then_asks_for_another(signed_in, tab):
    clock, expiry = SkippingClock(), now() + timedelta(hours=1)
    await tab.page.clock.install()
    async with signed_in("ann", "submitter", "#/nowhere", expiry, clock=clock) as (page, _):
        await expect(page.locator("#caller time")).to_have_text(re.compile(f"{expiry:%H:%M:%S}"))
        clock.skip(hours=2)
        await page.clock.fast_forward(30_000)
        await expect(page.get_by_role("alert")).to_contain_text("This token expired at")
        await expect(page.locator("#caller")).to_be_empty()
