import aiohttp

from orchestrator.access.identity import Grant


async def test_only_the_pages_own_files_are_open_and_the_guards_hold(simulated, stored):
    async with stored() as store:
        _, secret = await store.tokens.create(Grant(user="ops", role="admin"))
    async with simulated() as client, aiohttp.ClientSession(client.server) as http:
        page = await http.get("/")
        policy = page.headers["Content-Security-Policy"]
        assert (page.status, page.content_type) == (200, "text/html")
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert (await http.get("/", headers={"If-None-Match": page.headers["ETag"]})).status == 304

        expected = {
            **dict.fromkeys(("/assets/main.js", "/schemas/job.json", "/schemas/config.json"), 200),
            **dict.fromkeys(("/assets/nothing.js", "/assets/..%2F__init__.py"), 404),
            **dict.fromkeys(("/v1/nodes", "/v1/jobs/j1/config", "/assets/a/b"), 401),
        }
        assert {path: (await http.get(path)).status for path in expected} == expected
        foreign = {"Authorization": f"Bearer {secret}", "Origin": "https://example.com"}
        assert (await http.get("/v1/nodes", headers=foreign)).status == 403
