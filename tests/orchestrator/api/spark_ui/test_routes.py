"""Links and the proxy, on a real server whose jobs' Spark UI is a stand-in."""

import asyncio
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from aiohttp import web

from orchestrator import BerthError, Client, Conflict, Forbidden, Reason
from orchestrator.access.identity import Grant
from orchestrator.api.spark_ui import routes
from orchestrator.backends.simulated import SimulatedBackend
from orchestrator.store import Store
from tests.orchestrator.api.requests import JOB
from tests.support.certificates import trusting, write_pair
from tests.support.clocks import SkippingClock, now
from tests.support.ports import reserve_port
from tests.support.servers import event_where, eventually, reaches, server
from tests.support.spark_ui import fetch, give_simulated_jobs, link_simulated_jobs_to, stand_in_ui
from tests.support.teams import team_server

FOR_EVER = 10**6


@pytest.fixture
async def ui(monkeypatch):
    async with stand_in_ui() as ui:
        give_simulated_jobs(ui, monkeypatch)
        yield ui


async def running_job(client, **fields):
    job_id = (await client.submit(JOB | fields)).id
    await reaches(client, job_id, "running")
    return job_id


@pytest.fixture
async def root(ui, team):
    """A link to the UI of a job of ann's."""
    url = (await team["ann"].ui(await running_job(team["ann"]))).url
    ui.requests.clear()
    return url


async def refusal(call):
    with pytest.raises(BerthError) as raised:
        await call
    return raised.value


async def test_only_those_who_may_read_the_log_get_a_link(ui, team):
    job_id = await running_job(team["ann"], queue="team")
    for user in ("ann", "bob", "ops"):
        link = await team[user].ui(job_id)
        assert (link.kind, (await fetch(link.url)).page) == ("live", "a page")
        assert timedelta(hours=7, minutes=59) < link.expires_at - now() <= timedelta(hours=8)
        assert team.tokens[user] not in link.url
        assert urlsplit(link.url).hostname == "127.0.0.1"
        assert urlsplit(link.url).port != urlsplit(team[user].server).port
    for user in ("eve", "wall"):
        assert isinstance(await refusal(team[user].ui(job_id)), Forbidden)


async def test_a_link_follows_the_present_rights_of_its_token(ui, team):
    job_id = await running_job(team["ann"], queue="team")
    anns, bobs, admins = [(await team[user].ui(job_id)).url for user in ("ann", "bob", "ops")]
    await team.reload(queues={"own": {}, "team": {}})
    assert [(await fetch(url)).status for url in (anns, bobs, admins)] == [200, 403, 200]
    async with Store.open(team.database, as_server=False) as store:
        await store.tokens.revoke("ann")
    assert [(await fetch(url)).status for url in (anns, admins)] == [403, 200]


async def test_a_link_expires_and_no_later_than_its_token(ui, tmp_path, snapshot):
    clock = SkippingClock()
    async with (
        team_server(tmp_path, snapshot, clock) as team,
        Store.open(team.database, as_server=False) as store,
    ):
        job_id, soon = await running_job(team["ann"]), now().replace(microsecond=0)
        soon += timedelta(hours=1)
        _, secret = await store.tokens.create(Grant(user="ann", role="submitter"), soon)
        async with Client(team["ann"].server, token=secret) as client:
            brief, usual = await client.ui(job_id), await team["ann"].ui(job_id)
        assert brief.expires_at == soon
        clock.skip(hours=2)
        assert [(await fetch(each.url)).status for each in (brief, usual)] == [403, 200]
        clock.skip(hours=6)
        assert (await fetch(usual.url)).page.startswith("This link has expired.")


async def test_a_ticket_opens_no_other_job_and_cannot_be_edited(ui, team, root):
    ticket = root.split("/")[-2]
    job_id, expiry, token, signature = ticket.split("-")
    other = await running_job(team["ann"])
    admins = (await team["ops"].ui(job_id)).url.split("-")[2]
    ui.requests.clear()
    for edited in (
        (other, expiry, token, signature),
        (job_id, str(int(expiry) + 1), token, signature),
        (job_id, "9" * 11, token, signature),
        (job_id, expiry, admins, signature),
        (job_id, expiry, "", signature),
        (job_id, expiry, "ff", signature),
        (job_id, expiry, token, "0" * 32),
        (job_id,),
    ):
        assert (await fetch(root.replace(ticket, "-".join(edited)))).status == 403
    assert ui.requests == []


async def test_a_link_outlasts_a_restart_but_not_the_first_token(ui, tmp_path, snapshot):
    options = {"snapshot": snapshot, "job_seconds": FOR_EVER, "ui_port": reserve_port()}
    config = {"backend": "simulated", "database": f"sqlite:///{tmp_path}/berth.db"}
    async with server(tmp_path, config, **options) as client:
        job_id = await running_job(client)
        tokenless = (await client.ui(job_id)).url
        assert urlsplit(tokenless).port == options["ui_port"]
        assert (await fetch(tokenless)).status == 200
        assert (await fetch(tokenless, headers={"Host": "rebound.example.com"})).status == 403
        async with Store.open(config["database"], as_server=False) as store:
            _, secret = await store.tokens.create(Grant(user="ops", role="admin"))
        assert (await fetch(tokenless)).status == 403
        async with Client(client.server, token=secret) as admin:
            signed = (await admin.ui(job_id)).url
    async with server(tmp_path, config, **options):
        assert (await fetch(signed)).page == "a page"


async def test_the_origin_serves_nothing_of_the_api(ui, team, root):
    origin, token = root.partition("/ui/")[0], {"Authorization": f"Bearer {team.tokens['ops']}"}
    for path in ("/", "/v1/jobs", "/healthz", "/metrics", "/assets/main.js", "/batches", "/%0a"):
        answer = await fetch(origin + path, headers=token)
        assert (answer.status, answer.page.splitlines()[0]) == (
            404,
            "This port serves only jobs' Spark UIs.",
        )
    assert (await fetch(team["ops"].server + urlsplit(root).path, headers=token)).status == 404


async def test_only_get_and_head_pass(ui, root):
    for method in ("POST", "PUT", "DELETE", "PATCH", "OPTIONS"):
        answer = await fetch(f"{root}jobs/", method)
        assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD")
    assert (await fetch(f"{root}x.js", headers={"Service-Worker": "script"})).status == 403
    assert ui.requests == []
    head = await fetch(f"{root}jobs/?a=%2F&b[0]=kill", "HEAD")
    assert (head.status, head.content_length, head.page) == (200, 6, "")
    assert ui.targets == ["/jobs/?a=%2F&b[0]=kill"]


async def test_no_spelling_of_a_kill_or_of_another_path_reaches_the_driver(ui, root):
    kills = ["jobs/job/kill", "stages/stage/kill/", "jobs//job//kill//", "jobs/job/kill;a=b/"]
    kills += ["jobs;a/job/kill", "JOBS/Job/KILL", "jobs/job/%6bill", "jobs%2Fjob%2fkill"]
    kills += ["jobs/x/../job/./kill", "jobs/job\\kill", "jobs/job/kill%00", "SQL/kill/more"]
    for path in kills:
        answer = await fetch(f"{root}{path}?id=0")
        assert (answer.status, "`berth cancel`" in answer.page) == (403, True), path
    for path in ("jobs/job/%256bill", "jobs/job/ki%09ll", "../log", "%2e%2e/log", "/jobs/"):
        assert (await fetch(f"{root}{path}?id=0")).status == 400, path
    assert ui.requests == []
    assert (await fetch(f"{root}api/v1/applications/kill-switch/jobs")).status == 200


async def test_only_listed_headers_pass_either_way(ui, team, root):
    private = {"Authorization": f"Bearer {team.tokens['ann']}", "Cookie": "a=b", "Referer": root}
    private |= {"Impersonate-User": "root", "X-Forwarded-Host": "example.com", "Range": "bytes=1-"}
    harmful = {"Set-Cookie": "a=b", "Service-Worker-Allowed": "/", "Refresh": "0; url=/"}
    harmful |= {"Access-Control-Allow-Origin": "*", "WWW-Authenticate": "Basic", "Location": "/"}
    ui.always(status=401, text="{}", headers=harmful | {"Referrer-Policy": "unsafe-url"})
    sent = private | {"Accept": "text/html", "X-Forwarded-Context": "/mine"}
    answer = await fetch(f"{root}jobs/", headers=sent)
    seen = ui.requests[0].headers
    assert [name for name in private if name in seen] == []
    assert (seen["Accept"], f"{seen['X-Forwarded-Context']}/") == ("text/html", urlsplit(root).path)
    assert (answer.status, [name for name in harmful if name in answer.headers]) == (401, [])
    assert answer.headers.getall("Referrer-Policy") == ["no-referrer"]
    assert answer.headers.getall("Cache-Control") == ["no-store"]


async def test_a_redirect_stays_within_the_ui(ui, root):
    prefix = urlsplit(root).path
    assert (await fetch(root.rstrip("/"))).headers["Location"] == prefix
    ui.always(status=302, headers={"Location": "/jobs/"})
    assert (await fetch(root)).headers["Location"] == f"{prefix}jobs/"
    ui.always(status=302, headers={"Location": "https://example.com/login"})
    answer = await fetch(root)
    assert (answer.status, "Location" in answer.headers) == (502, False)


async def test_one_job_s_slow_ui_leaves_turns_for_the_others(ui, team, root, monkeypatch):
    other, released = (await team["ann"].ui(await running_job(team["ann"]))).url, asyncio.Event()

    async def answer(request):
        if request.path == "/slow":
            await released.wait()
        return web.Response(text="done")

    ui.answer = answer
    slow = asyncio.gather(*(fetch(f"{root}slow") for _ in range(40)))
    await eventually(lambda: ui.targets.count("/slow") >= 4)
    assert (await fetch(other)).page == "done"
    monkeypatch.setattr(routes, "_TURN_SECONDS", 0.01)
    assert (await fetch(root)).status == 429
    monkeypatch.setattr(routes, "_TURN_SECONDS", 30)
    assert ui.targets.count("/slow") == 4
    released.set()
    assert {each.page for each in await slow} == {"done"}


async def test_a_link_follows_its_job_to_the_next_attempt(ui, simulated, monkeypatch):
    runs, attach = [], SimulatedBackend.attach

    def noting(backend, *arguments):
        runs.append(backend.simulation.runs)
        return attach(backend, *arguments)

    monkeypatch.setattr(SimulatedBackend, "attach", noting)
    clock = SkippingClock()
    async with simulated(FOR_EVER, clock=clock) as client:
        job_id = await running_job(client, retries=1, retryDelay="10m")
        url = (await client.ui(job_id)).url
        (run,) = runs[0].values()
        run._failure = Reason("evicted", "It was evicted.", "Wait.")
        run.changed()
        await event_where(client, job_id, lambda it: (it.state, it.attempt) == ("queued", 1))
        waiting = await fetch(url)
        assert (waiting.status, waiting.headers["Refresh"]) == (503, "3")
        clock.skip(hours=1)
        await event_where(client, job_id, lambda it: (it.state, it.attempt) == ("running", 2))
        assert ((await fetch(url)).status, ui.attempts[-1]) == (200, (job_id, 2))


async def test_after_the_job_a_link_leads_to_the_history_server(ui, team, monkeypatch):
    link_simulated_jobs_to("history.example.com/history/spark-1", monkeypatch)
    job_id = await running_job(team["ann"])
    old = (await team["ann"].ui(job_id)).url
    await team["ann"].cancel(job_id)
    link, answer = await team["ann"].ui(job_id), await fetch(f"{old}jobs/")
    url = "http://history.example.com/history/spark-1"
    assert (link.kind, link.url, link.expires_at) == ("history", url, None)
    assert (answer.status, answer.headers["Location"]) == (302, url)
    assert isinstance(await refusal(team["eve"].ui(job_id)), Forbidden)


async def test_with_no_history_server_it_says_that_the_job_has_ended(team, root):
    (job,) = [job async for job in team["ann"].jobs()]
    await team["ann"].cancel(job.id)
    error, answer = await refusal(team["ann"].ui(job.id)), await fetch(root)
    assert (type(error), error.code) == (Conflict, "job_ended")
    assert (answer.status, answer.content_type) == (409, "text/plain")
    assert answer.page.startswith(f"The job {job.id} has ended")


async def test_there_is_no_link_to_a_queued_job_or_to_one_with_no_ui(team):
    assert (await refusal(team["ann"].ui(await running_job(team["ann"])))).code == "no_ui"
    await team["ops"].pause("own")
    queued = await team["ann"].submit(JOB | {"queue": "own"})
    error = await refusal(team["ann"].ui(queued.id))
    assert (error.code, "is queued" in error.message) == ("job_not_running", True)


async def test_with_an_origin_for_each_job_none_is_served_at_another_s(ui, team, root):
    await team.reload(uiUrl="https://{id}.spark.example.com")
    first, second = [await running_job(team["ann"]) for _ in range(2)]
    link = urlsplit((await team["ann"].ui(first)).url)
    assert link[:2] == ("https", f"{first}.spark.example.com")
    url = root.partition("/ui/")[0] + link.path
    for job_id, status in ((first, 200), (second, 403)):
        answer = await fetch(url, headers={"Host": f"{job_id}.spark.example.com"})
        assert answer.status == status


async def test_it_has_the_server_s_certificate(ui, tmp_path, snapshot):
    config = {"backend": "simulated", "tls": write_pair(tmp_path / "tls", "berth")}
    port = reserve_port()
    async with server(tmp_path, config, snapshot=snapshot, ui_port=port):
        answer = await fetch(f"https://127.0.0.1:{port}/ui/none/", ssl=trusting())
    assert answer.page.startswith("This link is not valid")
