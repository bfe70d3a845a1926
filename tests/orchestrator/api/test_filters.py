from datetime import timedelta, timezone

import pytest

from tests.orchestrator.api.requests import JOB, answer, problem


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("nmae=etl", "Did you mean `name`?"),
        ("labels=a%3Db", "Did you mean `label`?"),
        ("zzz=1", "Use one of: cursor, "),
        ("queue=etll", "Did you mean `etl`?"),
        ("state=faild", "Did you mean `failed`?"),
        ("since=yesterday", "ISO 8601"),
        ("since=2h", "ISO 8601"),
        ("until=2026-13-01", "ISO 8601"),
        ("until=0001-01-01T00:00%2B05:00", "ISO 8601"),
        ("since=", "ISO 8601"),
        ("name=", "printable characters"),
        ("user=", "printable characters"),
        ("label=team", "team=data"),
        ("label=team!%3Ddata", "team=data"),
        ("label=team%3Da b", "letters, digits"),
        ("&".join(f"label=k{n}%3Dv" for n in range(21)), "at most 20"),
        ("user=ann&user=bob", "Give it once"),
    ],
)
async def test_a_filter_that_is_not_understood_is_refused_with_a_fix(http, query, said):
    status, body = await problem(http.get(f"/v1/jobs?{query}"))
    assert (status, said in body["remedy"]) == (400, True), body
    assert (await problem(http.post(f"/v1/jobs/cancel?{query}")))[0] == 400


async def test_every_filter_narrows_the_list(berth, http):
    first = await berth.submit(JOB | {"name": "day 1", "labels": {"team": "a", "tier": "x"}})
    second = await berth.submit(JOB | {"name": "day 2", "labels": {"team": "a"}, "queue": "etl"})
    third = await berth.submit(JOB | {"driver": {"labels": {"team": "b"}}})
    middle = second.submitted_at
    east = middle.astimezone(timezone(timedelta(hours=5, minutes=30))).isoformat()
    for query, expected in {
        "state=&queue=&cursor=": [third, second, first],
        "user=nobody": [],
        "name=day": [],
        "name=day*": [second, first],
        "name=day*&queue=default": [first],
        "label=team=a": [second, first],
        "label=team=b": [third],
        "label=team=a&label=tier=x": [first],
        "label=team==a, tier=x": [first],
        f"since={middle.replace(tzinfo=None).isoformat()}": [third, second],
        f"until={east}": [first],  # Its `+` arrives as a space.
        "until=2001-01-01": [],
        "state=failed&state=cancelled": [],
    }.items():
        _, page = await answer(http.get(f"/v1/jobs?{query}"))
        assert [job["id"] for job in page["items"]] == [job.id for job in expected], query
    assert (first.labels, first.args) == ({"team": "a", "tier": "x"}, ())


async def test_a_queue_that_the_config_has_lost_still_finds_its_jobs(team):
    job = await team["ops"].cancel((await team["eve"].submit(JOB)).id)
    await team.reload(queues={})
    assert [it.id async for it in team["ops"].jobs(queue="own")] == [job.id]


async def test_listed_arguments_hold_no_secret_and_are_cut_short(berth):
    args = ["--token", "s3cr3t-s3cr3t", "jdbc://me:pa55w0rd@db/x", "x" * 5000, "last"]
    await berth.submit(JOB | {"args": args})
    (job,) = [it async for it in berth.jobs()]
    assert job.args[:3] == ("--token", "[redacted]", "jdbc://me:[redacted]@db/x")
    assert job.args[-1].endswith("x…")
    assert sum(map(len, job.args)) < 4100


async def test_no_route_passes_over_a_dry_run_or_a_filter_that_it_lacks(berth, http):
    await berth.pause("default")
    job = await berth.submit(JOB)
    for method, path, body in (
        ("POST", "/v1/jobs?dryrun=true", JOB),
        ("POST", "/v1/jobs?dry_run=true", JOB),
        ("POST", f"/v1/jobs/{job.id}/rerun?dryRun=true", None),
        ("POST", f"/v1/jobs/{job.id}/cancel?dryRun=true", None),
        ("PATCH", f"/v1/jobs/{job.id}?dryRun=true", {"priority": 1}),
        ("POST", "/v1/queues/default/resume?dryRun=true", None),
        ("GET", "/v1/queues?name=etl", None),
        ("GET", "/v1/events?name=etl", None),
    ):
        assert (await problem(http.request(method, path, json=body)))[0] == 400, path
    assert [(it.state, it.actions) async for it in berth.jobs()] == [("queued", ())]
    assert (await answer(http.post("/v1/jobs?trace=1", json=JOB)))[0] == 201
