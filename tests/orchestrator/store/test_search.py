import asyncio
import fnmatch
import itertools
import random
from datetime import timedelta

import pytest

from orchestrator.status import State
from orchestrator.store import JobFilter, search
from tests.support.clocks import now
from tests.support.specs import record_of

START = now()
LONG = "é" * 1500
NAMES = ("etl", "etl-1", "etl-10", "ETL", "etl_x", "e%l", "etl[1]", "Über", LONG + "a", LONG + "b")


def matches(job, wanted):
    name = wanted.name
    return (
        job.state in (wanted.states or State)
        and wanted.queue in (None, job.queue)
        and wanted.user in (None, job.user)
        and (name in (None, job.name) or fnmatch.fnmatchcase(job.name, name))
        and set(wanted.labels) <= job.labels.items()
        and (not wanted.since or job.submitted_at >= wanted.since)
        and (not wanted.until or job.submitted_at < wanted.until)
    )


@pytest.fixture
async def jobs(store):
    choose = random.Random(1)

    def record(number):
        job = record_of(
            f"j{number}",
            name=choose.choice([*NAMES, f"day-{number}"]),
            user=choose.choice(["ann", "ann", "Ann", "bob", None, LONG]),
            queue=choose.choice("aab"),
            state=choose.choice([State.QUEUED, State.FAILED, *[State.SUCCEEDED] * 5]),
            labels={"team": choose.choice(["x", "y", ""]), "n": str(number % 97)},
        )
        skew = 400 if number % 100 == 0 else choose.randint(-3, 3)  # A replica's clock is wrong.
        return job.model_copy(update={"submitted_at": START + timedelta(seconds=number + skew)})

    return await asyncio.gather(*(store.enqueue_job(record(n), "{}") for n in range(900)))


async def test_the_pages_of_any_filter_hold_just_the_jobs_that_match(store, jobs, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_STEP", 4)
    monkeypatch.setattr(search, "_LONGEST_STEP", 200)
    monkeypatch.setattr(search, "_MOST_NAMES", 30)
    globs = "*", "etl*", "etl-?", "*-1*", "day-*", "day-1?", "[Ü]*", "e%*", LONG + "?", "none*"
    choices = {
        "states": [frozenset({State.FAILED}), frozenset({State.QUEUED, State.CANCELLED})],
        "queue": ["b", "none"],
        "name": [*NAMES, *globs],
        "user": ["ann", "nobody", LONG],
        "labels": [(("team", ""),), (("team", "x"), ("n", "5")), (("team", "x"), ("team", "y"))],
        "since": [jobs[300].submitted_at, jobs[650].submitted_at, START + timedelta(days=1)],
        "until": [jobs[20].submitted_at, jobs[700].submitted_at],
    }
    choose = random.Random(2)
    filters = [JobFilter(**{key: value}) for key, values in choices.items() for value in values]
    for keys in [*itertools.combinations(choices, 2), *itertools.combinations(choices, 3)]:
        filters.append(JobFilter(**{key: choose.choice(choices[key]) for key in keys}))
    found_some = 0
    for wanted in [JobFilter(), *filters]:
        expected = [job for job in reversed(jobs) if matches(job, wanted)]
        assert await store.list_jobs(3, wanted) == expected[:3], wanted
        before = expected[2].number if expected[2:] else 1
        assert await store.list_jobs(150, wanted, before=before) == expected[3:153], wanted
        found_some += bool(expected)
    assert found_some > len(filters) / 2


@pytest.mark.parametrize(
    "wanted",
    [
        JobFilter(name="old"),
        JobFilter(name="*ld"),
        JobFilter(user="ann", labels=(("kind", "old"),)),
        JobFilter(states=frozenset({State.FAILED}), user="ann"),
        JobFilter(until=START, user="ann"),
    ],
)
async def test_one_old_job_is_found_without_checking_the_newer_ones(store, monkeypatch, wanted):
    old = record_of("old", name="old", user="ann", labels={"kind": "old"}, state="failed")
    await store.enqueue_job(old.model_copy(update={"submitted_at": START - timedelta(1)}), "{}")
    others = (record_of(f"j{n}", user="ann", labels={"kind": "new"}) for n in range(1500))
    await asyncio.gather(*(store.enqueue_job(each, "{}") for each in others))
    steps, matching = [], search.JobSearch._matching

    async def counted(*arguments):
        steps.append(arguments)
        return await matching(*arguments)

    monkeypatch.setattr(search, "_LONGEST_STEP", 128)
    monkeypatch.setattr(search.JobSearch, "_matching", counted)
    assert [job.id for job in await store.list_jobs(10, wanted)] == ["old"]
    assert len(steps) <= 2
