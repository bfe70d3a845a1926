from orchestrator.workloads import to_json, to_text
from tests.orchestrator.workloads.schedules import entry, replayed


def reports(*jobs, **fields):
    result, summary = replayed(*jobs, **fields)
    return to_json(result, "gang", summary), to_text(result, "gang", summary)


def test_schedules_wait_behind_an_ordinary_job():
    other = {"at": "1h 50m", "duration": "1h", "job": entry("adhoc")["job"] | {"schedule": None}}
    figures, text = reports(other, entry("a"), entry("b", "30 2 * * *"))
    assert figures["mostWaiting"] == {
        "jobs": 2,
        "from": "2027-01-15T02:30:00+00:00",
        "to": "2027-01-15T02:50:15+00:00",
    }
    waits = {name: it["longestWaitSeconds"] for name, it in figures["schedules"].items()}
    assert waits == {"a": 50 * 60 + 30, "b": 30 * 60 + 45}
    assert [it.get("slot") for it in figures["timelines"]][:2] == [
        None,
        "2027-01-15T02:00:00+00:00",
    ]
    assert "2 jobs, from Jan 15 02:30 to Jan 15 02:50:15: a, b" in text


def test_every_slot_is_counted():
    huge = entry("huge", "@hourly")
    huge["job"]["executor"]["cores"] = 99
    slow = (entry(it, "@hourly", "90m", overlap=it) for it in ("skip", "replace"))
    figures, text = reports(*slow, huge, entry("off", paused=True), length="3h", cores=8)
    names = "slots", "run", "skipped", "replaced", "refused", "paused"
    assert {name: [it[n] for n in names] for name, it in figures["schedules"].items()} == {
        "skip": [3, 2, 1, 0, 0, False],
        "replace": [3, 3, 0, 2, 0, False],
        "huge": [3, 0, 0, 0, 3, False],
        "off": [0, 0, 0, 0, 0, True],
    }
    assert figures["schedules"]["skip"]["skippedSlots"] == ["2027-01-15T01:00:00+00:00"]
    assert [figures[it] for it in ("jobs", "finished", "replaced", "refused")] == [8, 3, 2, 3]
    assert "9: 5 run, 1 skipped, 2 replaced, 3 refused" in text
    assert "2 replaced (overlap): replace (Jan 15 00:00), replace (Jan 15 01:00)." in text
    assert "\noff       skip     paused" in text


def test_a_job_that_is_replaced_before_it_runs_has_waited_all_that_time():
    jobs = entry("long", "0 0 * * *", "61m"), entry("held", "1 * * * *", overlap="replace")
    figures, _ = reports(*jobs, length="2h")
    assert figures["schedules"]["held"]["longestWaitSeconds"] == 3600


def test_a_replay_in_which_nothing_runs_has_a_summary():
    figures, text = reports(entry(paused=True))
    assert (figures["jobs"], figures["mostWaiting"]) == (0, None)
    assert "--from 2027-01-15T00:00:00+00:00 --to 2027-01-15T23:59:59+00:00" in text


def test_without_a_summary_of_schedules_the_json_has_none_of_their_fields():
    result, summary = replayed(entry())
    added = to_json(result, "gang", summary).keys() - to_json(result, "gang").keys()
    assert added == {"replaced", "window", "mostWaiting", "schedules"}
