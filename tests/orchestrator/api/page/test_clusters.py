"""The page of a server that has `clusters`."""

import re

import pytest
from playwright.async_api import expect

from tests.orchestrator.api.page.steps import FAINT_TEXT, button, fact
from tests.support.browser import in_browser
from tests.support.kubeconfigs import content_of, write
from tests.support.ports import reserve_port
from tests.support.servers import reaches
from tests.support.specs import MAIN, node, write_snapshot

pytestmark = [in_browser, pytest.mark.long]


@pytest.fixture
def clusters(tmp_path):
    """A small simulated one and a large one, and one whose API server is not there."""
    simulated = {
        name: {"snapshot": str(write_snapshot(tmp_path / name, node(f"{name}-1", cpu=cpu)))}
        for name, cpu in {"east": 4, "west": 16}.items()
    }
    login = content_of("far", {"server": f"http://127.0.0.1:{reserve_port()}"}, {})
    return simulated | {"far": {"kubeconfig": write(tmp_path / "far", login)}}


def card(page, name):
    return page.get_by_role("region", name=name)


async def test_an_admin_drains_a_cluster_and_declares_one_lost(signed_in, clusters, tab):
    tab.expected = ("503",)
    async with signed_in("ana", "admin", clusters=clusters) as (page, client):
        job = await client.submit({"main": MAIN, "cluster": "west"})
        await reaches(client, job.id, "running")
        await page.set_viewport_size({"width": 320, "height": 700})
        await page.get_by_role("link", name="Clusters").click()
        states = page.locator(".cluster .state")
        await expect(states).to_have_text(["Ready", "Ready", "Unreachable"])
        await expect(card(page, "far")).to_contain_text("Cannot reach Kubernetes")
        await expect(card(page, "west").locator("details a")).to_have_text([job.id])

        await button(page, "Drain west").click()
        await button(page, "Yes, drain it").click()
        await expect(card(page, "west")).to_contain_text("Drained by ana at")
        await expect(button(page, "Resume west")).to_be_focused()
        await page.get_by_role("button", name="Declare lost").click()  # Only `far` offers it.
        await expect(page.get_by_role("dialog")).to_contain_text("Its jobs may run twice.")
        await button(page, "Yes, declare it lost").click()
        await expect(states).to_have_text(["Ready", "Draining", "Lost"])
        assert await page.evaluate(FAINT_TEXT) == []
        assert await page.evaluate("document.documentElement.scrollWidth") <= 320
        await button(page, "Resume west").click()
        await button(page, "Yes, resume it").click()
        await expect(states).to_have_text(["Ready", "Ready", "Lost"])

        await page.get_by_role("link", name="1 node in west").click()
        await expect(page.locator("tbody strong")).to_have_text(["west-1"])
        await page.get_by_role("link", name="far").click()
        await expect(page.locator(".empty")).to_contain_text("Cannot reach Kubernetes")
        await expect(page.locator("#outage")).to_be_empty()


async def test_jobs_queues_checks_and_refusals_name_their_clusters(visiting, clusters, tab):
    tab.expected = ("422",)
    del clusters["far"]
    queues = {"etl": {"clusters": ["east"]}}
    async with visiting("#/queues", clusters=clusters, queues=queues) as (page, client):
        await expect(page.locator(".queue .why:visible")).to_have_text(
            ["On any cluster", "Only on east"]
        )
        await page.goto(f"{client.server}/#/jobs?q=west")
        job = await client.submit({"main": MAIN, "name": "roomy"})
        await expect(page.get_by_role("cell", name="west", exact=True)).to_be_visible()
        await page.get_by_role("link", name="roomy").click()
        await expect(fact(page, "Cluster")).to_have_text("west")
        choice = (await client.get(job.id)).attempts[0].cluster_choice.replace("`", "")
        await expect(page.locator(".attempt dl")).to_contain_text(f"ClusterwestWhy there{choice}")

        lines = page.locator(".cluster-report > summary")
        await button(page, "Rerun").click()
        await page.get_by_label("Other settings").fill("executor.cores=64")
        await button(page, "Submit new job").click()
        await expect(lines).to_have_text(["east never", "west never"])

        await page.goto(f"{client.server}/#/check")
        await button(page, "Check").click()
        await expect(page.locator("#answer > .verdict")).to_contain_text("It would go to west")
        await expect(lines).to_have_text([re.compile("east partial"), re.compile("west fits")])
        await lines.first.click()
        landing = page.locator(".landing li:has(.gauge) > strong")
        await expect(landing).to_have_text(["east-1", "west-1"])


async def test_with_no_clusters_nothing_speaks_of_them(visiting):
    async with visiting("#/clusters") as (page, client):
        await expect(card(page, "default")).to_be_visible()  # So the page knows the names.
        await client.submit({"main": MAIN})
        for address in ("jobs", "queues", "nodes"):
            await page.goto(f"{client.server}/#/{address}")
            await expect(page.locator("tbody tr").first).to_be_visible()
            assert "cluster" not in (await page.locator("body").inner_text()).lower()
