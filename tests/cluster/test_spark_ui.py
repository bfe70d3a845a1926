"""A real driver's Spark UI in Chromium, through Berth's proxy and the API server's."""

import aiohttp
import pytest
from playwright.async_api import expect

from tests.support.browser import browser, tab  # noqa: F401
from tests.support.servers import log_matching, reaches
from tests.support.spark_ui import fetch

pytestmark = pytest.mark.asyncio(loop_scope="session")

A_QUERY_AND_A_LONG_JOB = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.shuffle.partitions", 1).getOrCreate()
spark.sparkContext.setJobDescription("count by parity")
spark.range(100).selectExpr("id % 2 as odd").groupBy("odd").count().collect()
spark.sparkContext.setJobDescription("sleep for long")
print("the query is done", flush=True)
spark.sql("select java_method('java.lang.Thread', 'sleep', 600000L)").collect()
"""
A_STAND_IN_UI_THAT_REFUSES = """
from http.server import BaseHTTPRequestHandler, HTTPServer

class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("Set-Cookie", "c=d; Path=/")
        self.end_headers()
        self.wfile.write(" ".join(self.headers.keys()).lower().encode())

server = HTTPServer(("", 4040), Echo)
print("the stand-in listens", flush=True)
server.serve_forever()
"""


@pytest.mark.parametrize(
    "conf",
    [
        pytest.param({}, id="by default"),
        pytest.param(
            {"ui.port": 4045, "ui.proxyBase": "/team/etl", "ui.proxyRedirectUri": "/"},
            id="set up for an Ingress",
        ),
    ],
)
async def test_the_tabs_work_and_nothing_is_killed(lab, tab, conf):  # noqa: F811
    client = await lab.berth(placement="off", historyServerUrl="https://history.example.com")
    conf = {f"spark.{key}": value for key, value in conf.items()}
    conf["spark.ui.actionsViaGetEnabled"] = True  # As it always is in Spark 3.
    job_id = await lab.submit(client, A_QUERY_AND_A_LONG_JOB, sparkConf=conf)
    await log_matching(client, job_id, "the query is done")
    root = (await client.ui(job_id)).url

    page = await tab.open(root)
    assert page.url == f"{root}jobs/"
    await expect(page.locator("#completedJob-table")).to_contain_text("count by parity")

    await page.get_by_role("link", name="SQL / DataFrame").click()
    await page.get_by_role("link", name="count by parity").first.click()
    await expect(page.locator("#plan-viz-graph svg")).to_contain_text("HashAggregate")

    await page.get_by_role("link", name="Executors").click()
    executors = page.locator("#active-executors-table tbody tr td:first-child")
    await expect(executors).to_have_text(["driver", "1"])
    stored = await page.evaluate("JSON.stringify(localStorage)")
    assert ("DataTables_" in stored, root.split("/")[-2] in stored) == (True, False)

    await page.get_by_role("link", name="Jobs", exact=True).click()
    await expect(page.locator("#activeJob-table")).to_contain_text("sleep for long")
    tab.expected = ("403", "405")
    # In some of Spark 3's releases, a click on this link does not get as far as its request.
    follow = "it => it.closest('form') ? it.closest('form').submit() : location.assign(it.href)"
    await page.locator("#activeJob-table .kill-link").evaluate(follow)
    await expect(page.locator("body")).to_contain_text("Berth's proxy")
    assert all(each.url.startswith(root) for each in tab.requests)
    await tab.close()

    async with aiohttp.ClientSession(root) as session:
        (app,) = await (await session.get("api/v1/applications")).json()
        running = f"api/v1/applications/{app['id']}/jobs?status=running"
        (job,) = await (await session.get(running)).json()
        # The API server has a parameter `path` of its own, which must not choose the page.
        async with session.get(f"jobs?id={job['jobId']}&path=/jobs/job/kill/") as response:
            assert (response.status, response.url.path[-6:]) == (200, "/jobs/")
        async with session.get(f"jobs/job/kill/?id={job['jobId']}") as response:
            assert response.status == 403
        assert [each["jobId"] for each in await (await session.get(running)).json()] == [
            job["jobId"]
        ]

        await client.cancel(job_id)
        history = f"https://history.example.com/history/{app['id']}"
        async with session.get("jobs/", allow_redirects=False) as response:
            assert (response.status, response.headers["Location"]) == (302, history)
    assert (await client.ui(job_id)).url == history


async def test_no_credential_reaches_the_pod_and_its_refusal_is_its_own(lab):
    client = await lab.berth(placement="off")
    job_id = await lab.submit(client, A_STAND_IN_UI_THAT_REFUSES)
    await log_matching(client, job_id, "the stand-in listens")
    await reaches(client, job_id, "running")
    sent = {"Authorization": "Bearer mine", "Cookie": "a=b"}
    answer = await fetch(f"{(await client.ui(job_id)).url}jobs/", headers=sent)
    assert (answer.status, "x-forwarded-context" in answer.page) == (401, True)
    assert [name for name in ("authorization", "cookie") if name in answer.page] == []
