import orjson
from playwright.async_api import expect

from tests.support.browser import in_browser
from tests.support.servers import reaches, server
from tests.support.specs import MAIN, node, write_snapshot

pytestmark = in_browser

GPU = {"key": "gpu", "value": "a100", "effect": "NoSchedule"}


async def ask(page, **job):
    await page.get_by_role("textbox").fill(orjson.dumps({"main": MAIN, **job}).decode())
    await page.keyboard.press("Control+Enter")


def card(page, title):
    return page.locator(".landing > li").filter(has=page.get_by_text(title, exact=True))


async def test_nodes_show_their_taints_and_use(visiting, tmp_path):
    cluster = write_snapshot(tmp_path / "c.yaml", node("a", taints=[GPU]), node("b", cpu=8))
    async with visiting(cluster=cluster) as (page, client):
        job = await client.submit({"main": MAIN})
        await reaches(client, job.id, "running")
        await page.goto(f"{client.server}/#/nodes?sort=cpu")
        await expect(page.locator("summary")).to_have_text(["b", "a"])
        await expect(page.locator("tbody tr").first).to_contain_text("1 of 81.4 of 64 GiB")
        await page.get_by_role("searchbox").fill("gpu=a100")
        await expect(page.locator("summary")).to_have_text(["a"])
        await expect(page.get_by_role("cell", name="gpu=a100:NoSchedule")).to_be_visible()


async def test_a_large_cluster_makes_a_small_document(visiting, tmp_path, tab):
    nodes = [node(f"n{n}", labels={"rack": f"r{n}x"}) for n in range(1500)]
    (cluster := tmp_path / "c.json").write_bytes(orjson.dumps({"kind": "List", "items": nodes}))
    async with visiting("#/nodes", cluster=cluster) as (page, _):
        await expect(page.locator("footer")).to_contain_text("of 1,500 nodes")
        assert await tab.elements() < 1500
        await page.get_by_role("searchbox").fill("rack=r1499x")
        await expect(page.locator("summary")).to_have_text(["n1499"])

        await page.get_by_role("link", name="Will it run?").click()
        await ask(page, executor={"instances": 1000, "cores": 4})
        await expect(page.get_by_text("1,000 of 1,000 executors placed")).to_be_visible()
        await expect(card(page, "991 more nodes").get_by_label("991 executors")).to_be_visible()
        assert await tab.elements() < 1000


async def test_a_check_draws_where_pods_land_and_what_to_change(visiting, tab):
    tab.expected = ("422",)
    pool = {"name": "big", "maxNodes": 1, "allocatable": {"cpu": 32, "memory": "64Gi"}}
    async with visiting("#/check", nodePools=[pool]) as (page, _):
        verdict = page.locator(".verdict code")
        await page.get_by_role("button", name="Check").click()  # The sample that is there.
        await expect(verdict).to_have_text("fits")
        await expect(page.locator(".landing .executor")).to_have_count(4)

        await ask(page, executor={"instances": 3, "cores": 8})
        await expect(verdict).to_have_text("partial")
        await expect(card(page, "a").get_by_role("img")).to_have_accessible_name("the driver")
        await expect(card(page, "b").get_by_role("img")).to_have_accessible_name("1 executor")
        await expect(card(page, "No place").locator(".executor")).to_have_count(2)

        await ask(page, executor={"instances": 1, "cores": 16})
        await expect(verdict).to_have_text("scale-up")
        await expect(page.locator(".landing")).to_contain_text("the autoscaler would add")

        await ask(page, executor={"memory": "80g"})
        await expect(verdict).to_have_text("never")
        await expect(page.locator(".remedy pre")).to_contain_text("memory:")

        as_saved = "main: a.py\r\nexecutor: {instance: 2}\r\nretrys: 1\r\n".encode("utf-16")
        file = {"name": "job.yaml", "mimeType": "application/yaml", "buffer": as_saved}
        await page.set_input_files("#file", file)
        await expect(page.locator(".reason .code")).to_have_text(["executor.instance", "retrys"])
        await expect(page.locator(".remedy code")).to_have_text(["instances", "retries"])


async def test_on_local_both_views_say_how_to_get_a_cluster(tab, tmp_path):
    async with server(tmp_path) as client:
        for view, title in {"nodes": "to show", "check": "to check against"}.items():
            page = await tab.open(f"{client.server}/#/{view}")
            await expect(page.locator(".empty")).to_contain_text(title)
            await expect(page.locator(".empty")).to_contain_text("--cluster SNAPSHOT")
        await tab.close()
