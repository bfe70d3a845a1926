import io

import pytest

from tests.support.specs import MAIN


@pytest.fixture
async def ann(team, monkeypatch):
    monkeypatch.setenv("BERTH_SERVER", team["ann"].server)
    monkeypatch.setenv("BERTH_TOKEN", team.tokens["ann"])
    await team["ops"].pause("default")
    return team["ann"]


async def backfill(client):
    job = {"name": "backfill", "main": MAIN, "labels": {"team": "data"}}
    return [(await client.submit(job | {"args": ["--day", f"{n} \x1b[0m"]})).id for n in (1, 2)]


def typed(monkeypatch, text):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))


async def test_list_tells_a_backfill_s_days_apart_and_takes_every_filter(call, ann, team):
    first, second = await backfill(ann)
    await team["ops"].submit({"name": "backfill", "main": MAIN, "args": ["private"]})
    filters = "--name", "back*", "--label", "team=data", "--user", "ann", "--since", "2h"
    heading, *rows = (
        await call("list", *filters, "--until", "2999-01-01 10:00 UTC")
    ).out.splitlines()
    assert heading.split()[-3:] == ["USER", "LABELS", "ARGS"]
    assert [row.split()[0] for row in rows] == [second, first]
    assert rows[0].endswith("ann   team=data  --day '2  [0m'")
    assert "private" not in (await call("list")).out
    assert (await call("list", "--until", "1h")).err == "There are no such jobs.\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("list", "--since", "yesterday"), "2h"),
        (("list", "--until", "2026"), "2026-01-31"),
        (("list", "--since", "1h", "--until", "2h"), "Swap"),
        (("list", "--queue", "teem"), "Did you mean `team`?"),
        (("list", "--label", "team"), "team=data"),
        (("list", "--name", "\udcff"), "UTF-8"),
        (("list", "--usr", "ann"), "--user"),
        (("cancel",), "at least one filter"),
        (("cancel", "--yes"), "at least one filter"),
        (("cancel", "--yes", "--name", ""), "not one line"),
        (("cancel", "--yes", "--user", "ann", "--queue", ""), "--queue"),
        (("cancel", "j1", "--user", "ann"), "one or the other"),
        (("queue", "pause", "default"), "Only an admin"),
        (("rerun", "j1", "--day", "1"), "after `--`"),
        (("priority", "j1", "high"), "high"),
    ],
)
async def test_bad_input_exits_2_with_a_fix(call, ann, arguments, said):
    job = await ann.submit({"main": MAIN})
    result = await call(*arguments)
    assert (result.status, said in result.err) == (2, True), result.err
    assert not (await ann.get(job.id)).cancel_requested


async def test_cancel_by_filter_asks_first(call, ann, team, monkeypatch):
    ids = await backfill(ann)
    others = await backfill(team["ops"])
    for answer, status in ((b"", 2), (b"\n", 1), (b"no\n", 1)):
        typed(monkeypatch, answer)
        result = await call("cancel", "--name", "backfill")
        assert (result.status, result.out) == (status, "")
        assert all(text in result.err for text in (*ids, "these 2 jobs? [y/N]", "jobs of ops"))
    typed(monkeypatch, b"Y\r\n")
    result = await call("cancel", "--name", "backfill")
    assert (result.status, result.out.split()) == (0, [ids[1], "cancelled", ids[0], "cancelled"])
    assert [job.id async for job in ann.jobs(states=["queued"])] == others[::-1]
    assert (
        await call("cancel", "--name", "backfill", "--yes")
    ).status == 2  # Only others' are left.
    assert "no such jobs" in (await call("cancel", "--user", "ann")).err
    await backfill(ann)
    assert len((await call("cancel", "-l", "team=data", "--yes", "-o", "json")).objects) == 2
    assert "action     cancel by ann at" in (await call("status", ids[0])).out


async def test_rerun_and_priority(call, ann):
    first, _ = await backfill(ann)
    rerun = await call("rerun", first, "--set", "labels.try=2", "--", "--day", "3")
    job = await ann.get(rerun.out.strip())
    assert (job.args, job.labels, job.rerun_of) == (
        ("--day", "3"),
        {"team": "data", "try": "2"},
        first,
    )
    assert (await call("rerun", job.id, "-o", "json")).objects[0]["args"] == ["--day", "3"]
    assert "priority 5, and position 1" in (await call("priority", job.id, "5")).out
    assert "priority -5, and position 4" in (await call("priority", job.id, "-5")).out


async def test_rerun_takes_several_ids_and_arguments_only_after_two_dashes(call, ann):
    ids = await backfill(ann)
    reruns = (await call("rerun", *ids, "--idempotency-key", "k", "-o", "json")).objects
    assert [(it["rerunOf"], it["args"][1][0]) for it in reruns] == [(ids[0], "1"), (ids[1], "2")]
    wrong = await call("rerun", ids[0], "2026-01-31")
    assert (wrong.status, wrong.out) == (2, "")
    odd = ["", "-", "--", "--help", "a=b", "[1]", "-o", "two words"]
    assert (await call("rerun", ids[0], "-o", "json", "--", *odd)).objects[0]["args"] == odd
