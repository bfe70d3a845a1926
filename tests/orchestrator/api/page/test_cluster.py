import asyncio

import orjson
import pytest
from playwright.async_api import expect

from tests.orchestrator.api.autoscaled import AUTOSCALED, EMPTY_POOL
from tests.support.browser import in_browser
from tests.support.servers import reaches, server
from tests.support.specs import MAIN, node, pod_spec, write_snapshot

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
        await expect(page.locator(".verdict")).to_contain_text("Pools can grow for the other 2.")
        await ask(page, executor={"instances": 9, "cores": 8})
        await expect(page.locator(".verdict")).to_contain_text("can grow for 4 of the other 8.")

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


async def test_a_label_matches_whole_and_totals_have_every_device(visiting, tmp_path):
    labels = {"a": {"pool": "batch"}, "b": {"pool": "batch-large"}, "c": {"nodepool": "batch"}}
    nodes = [node(name, labels=each) for name, each in labels.items()]
    devices = [f"example.com/device-{n}" for n in range(5)] + ["nvidia.com/gpu"]
    nodes[0]["status"]["allocatable"] |= dict.fromkeys(devices, "2")
    cluster = write_snapshot(tmp_path / "c.yaml", *nodes)
    async with visiting("#/nodes", cluster=cluster) as (page, _):
        await expect(page.locator("#totals dt")).to_contain_text(devices)
        for search, names in {"pool=batch": "a", "pool=": "ab", "batch": "abc"}.items():
            await page.get_by_role("searchbox").fill(search)
            await expect(page.locator("summary strong")).to_have_text(list(names))


async def test_pools_show_beside_nodes_and_a_check_says_what_they_would_add(visiting, tmp_path):
    cluster = write_snapshot(tmp_path / "autoscaled.yaml", *AUTOSCALED)
    async with visiting("#/nodes", cluster=cluster, nodePools=[EMPTY_POOL]) as (page, _):
        pools, names = page.locator("#pools tbody tr"), page.locator("summary strong")
        await expect(pools.filter(has_text="node group")).to_contain_text("<img src=x> is sold out")
        await expect(pools.filter(has_text="nodePools")).to_contain_text("Nodes: 0 of 2")
        await expect(pools.filter(has_text="spark")).to_contain_text("Memory: 64 of 1,000 GiB")
        await expect(page.locator("#blind-spots li")).to_contain_text(["StorageClass: for", "odd"])

        await page.get_by_role("button", name="spark").press("Enter")
        await expect(names).to_have_text(["k"])
        await page.reload()
        await expect(page.get_by_role("button", name="spark", pressed=True)).to_be_visible()
        await page.get_by_label("Pool", exact=True).select_option("gpu")
        await expect(page.get_by_text("This pool has no nodes")).to_be_visible()
        await page.get_by_role("button", name="gpu").click()
        await expect(names).to_have_text(["a", "b", "k"])

        await page.get_by_role("link", name="Will it run?").click()
        on_spark = pod_spec(nodeSelector={"karpenter.sh/nodepool": "spark"})
        await ask(page, executor={"instances": 1, "cores": 6}, **on_spark)
        await expect(page.locator(".new-nodes td")).to_contain_text(["r5.2xlarge", "spark", "Exec"])


async def test_a_check_names_victims_and_warnings_and_an_edit_ends_its_verdict(
    visiting, tmp_path, tab
):
    tab.expected = ("422",)
    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 100}
    container = {"name": "c", "resources": {"requests": {"cpu": "4"}}}
    spec = {"nodeName": "a", "priority": 0, "containers": [container]}
    low = {"kind": "Pod", "metadata": {"name": "low", "namespace": "lab"}, "spec": spec}
    cluster = write_snapshot(tmp_path / "full.yaml", node("a"), low, urgent)
    async with visiting("#/check", cluster=cluster) as (page, _):
        conf = {"spark.executor.memroy": "4g"}
        await ask(page, sparkConf=conf, **pod_spec(priorityClassName="urgent"))
        await expect(page.locator(".victims .tag")).to_have_text(["lab/low"])
        warning = page.get_by_text("sparkConf.spark.executor.memroy: Spark may ignore")
        await expect(warning).to_be_visible()

        await page.keyboard.type(" ")
        await expect(page.get_by_text("The file has changed.")).to_be_visible()
        await expect(page.locator(".verdict")).to_be_hidden()
        await expect(warning).to_be_visible()
        await page.keyboard.press("Backspace")
        await expect(page.locator(".verdict")).to_be_visible()

        await page.get_by_role("textbox").fill("main: a.py\nqueue: etl\nretrys: 1\n")
        await page.keyboard.press("Control+Enter")
        await expect(page.locator(".reason header")).to_have_text(["queueLine 2", "retrysLine 3"])
        await page.get_by_role("button", name="Line 3").click()
        await page.keyboard.type("retries: 1")
        await expect(page.get_by_role("textbox")).to_have_value(
            "main: a.py\nqueue: etl\nretries: 1\n"
        )


@pytest.mark.long
@pytest.mark.parametrize(
    ("view", "path"), [("nodes", "v1/nodes"), ("check", "healthz"), ("check", "v1/check")]
)
async def test_a_server_that_hangs_gets_a_banner_until_it_answers(visiting, tab, view, path):
    await tab.page.clock.install()
    async with visiting(f"#/{view}") as (page, _):
        await expect(page.locator("summary, #answer .empty").first).to_be_visible()
        held = asyncio.Queue()
        await page.route(f"**/{path}", held.put, times=1)
        if path == "v1/check":
            await ask(page)
        await page.clock.fast_forward(5_000)
        request = await held.get()
        await page.clock.fast_forward(8_000)
        await expect(page.locator("#outage")).to_contain_text("Berth does not answer.")
        await request.continue_()
        await expect(page.locator("#outage")).to_be_empty()


async def test_on_local_both_views_say_how_to_get_a_cluster(tab, tmp_path):
    async with server(tmp_path) as client:
        for view, title in {"nodes": "to show", "check": "to check against"}.items():
            page = await tab.open(f"{client.server}/#/{view}")
            await expect(page.locator(".empty")).to_contain_text(title)
            await expect(page.locator(".empty")).to_contain_text("--cluster SNAPSHOT")
        await tab.close()
