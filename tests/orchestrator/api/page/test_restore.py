from playwright.async_api import expect

from tests.support.backups import back_up, restore
from tests.support.browser import in_browser
from tests.support.servers import reaches
from tests.support.specs import MAIN

pytestmark = in_browser


async def test_open_views_follow_a_restore_and_a_held_job_is_released(visiting, tab, tmp_path):
    tab.expected = "409", "ERR_INCOMPLETE_CHUNKED_ENCODING", "ERR_CONNECTION_RESET"
    database, backup = f"sqlite:///{tmp_path}/data/berth.db", tmp_path / "backup"
    async with visiting(maxRunning=1) as (page, client):
        first, second = [await client.submit({"main": MAIN}) for _ in range(2)]
        await reaches(client, first.id, "running")
        back_up(database, backup)
        await client.submit({"main": MAIN})
        await expect(page.locator("tbody tr")).to_have_count(3)
        restore(database, backup)
        await client.release(first.id)  # Any write notices it, even one that changes nothing.
        await expect(page.locator("tbody tr")).to_have_count(2)

        await page.goto(f"{client.server}/#/jobs/{second.id}")
        release = page.get_by_role("button", name="Release job")
        await expect(release).to_be_visible()
        back_up(database, backup)
        await release.click()
        await page.get_by_role("button", name="Yes, release it").click()
        await expect(release).to_be_hidden()
        await client.cancel(first.id)
        await expect(page.locator(".timeline")).to_contain_text("Running")
        restore(database, backup)
        await client.release(first.id)
        await expect(release).to_be_visible()
        await expect(page.locator(".timeline")).not_to_contain_text("Running")
