import asyncio

import pytest

from orchestrator import Forbidden
from tests.support.artifacts import write_files
from tests.support.servers import eventually, log_matching, reaches, reason_with, server
from tests.support.specs import MAIN
from tests.support.teams import team_server

STREAM = {"name": "clicks", "main": MAIN, "replace": True, "retries": "unlimited"}
# It stops only once the test lets it.
SAVES_ON_SIGTERM = """
import os, signal, sys, time

def save(*_):
    open(sys.argv[1] + "/saving", "w").close()
    while not os.path.exists(sys.argv[1] + "/may-end"):
        time.sleep(0.05)
    open(sys.argv[1] + "/saved", "w").close()
    sys.exit()

signal.signal(signal.SIGTERM, save)
print("streaming", flush=True)
time.sleep(600)
"""


async def test_the_last_run_ends_before_the_next_starts_and_the_backlog_takes_no_turn(
    tmp_path, snapshot
):
    async with team_server(tmp_path, snapshot, maxRunning=3) as team:
        ann = team["ann"]
        jobs = STREAM, STREAM | {"queue": "own"}, STREAM | {"name": "click*"}
        old, *others = [await ann.submit(job) for job in jobs]
        for job in (old, *others):
            await reaches(ann, job.id, "running")
        backlog = await ann.submit({"main": MAIN, "priority": 9})
        new = await ann.submit(STREAM)
        await reaches(ann, new.id, "running")
        old, new = await ann.get(old.id), await ann.get(new.id)
        assert old.finished_at <= new.attempts[0].created_at
        assert (old.state, old.actions[0].type, old.actions[0].user) == (
            "cancelled",
            "replace",
            "ann",
        )
        assert new.id in old.reason.message
        states = [(await ann.get(job.id)).state for job in (*others, backlog)]
        assert states == ["running", "running", "queued"]


async def test_of_many_submitted_at_once_only_the_last_is_left(team):
    jobs = await asyncio.gather(*(team["ann"].submit(STREAM) for _ in range(12)))
    *earlier, last = sorted(jobs, key=lambda job: job.number)
    await reaches(team["ann"], last.id, "running")
    assert {(await team["ann"].get(job.id)).state for job in earlier} == {"cancelled"}


async def test_a_job_that_replaces_by_the_name_of_its_file_is_warned(team):
    (warning,) = (await team["ann"].submit({"main": MAIN, "replace": True})).warnings
    assert "any job of its queue that is called 'main'" in warning
    assert (await team["ann"].submit(STREAM)).warnings == ()


async def test_a_paused_queue_keeps_the_old_run_until_the_new_one_can_start(team):
    ann = team["ann"]
    await reaches(ann, old := (await ann.submit(STREAM)).id, "running")
    await team["ops"].pause("default")
    new = await ann.submit(STREAM)
    await reaches(ann, (await ann.submit({"main": MAIN, "queue": "own"})).id, "running")
    assert not (await ann.get(old)).cancel_requested
    assert (await ann.get(new.id)).reason.code == "queue_paused"
    await team["ops"].resume("default")
    await reaches(ann, new.id, "running")
    assert (await ann.get(old)).state == "cancelled"


async def test_only_someone_who_may_cancel_a_job_may_replace_it(team):
    own, shared = [await team["ann"].submit(STREAM | {"queue": it}) for it in ("own", "team")]
    with pytest.raises(Forbidden, match=own.id):
        await team["bob"].submit(STREAM | {"queue": "own"})
    await team["ops"].pause("team")
    new = await team["bob"].rerun(shared.id)
    await team.reload(queues={"own": {}, "team": {}})
    await team["ops"].resume("team")
    assert "not bob's to stop" in (await reason_with(team["bob"], new.id, "replacing")).message
    await team["ann"].cancel(shared.id)
    await reaches(team["bob"], new.id, "running")
    assert not (await team["ann"].get(own.id)).cancel_requested


async def test_a_real_driver_saves_its_work_first_though_the_server_restarts(tmp_path):
    write_files(tmp_path, {"code/job.py": SAVES_ON_SIGTERM})
    job = STREAM | {"main": "job.py", "args": [str(tmp_path)]}
    async with server(tmp_path / "data") as berth:
        old = await berth.submit(job, base=tmp_path / "code")
        await log_matching(berth, old.id, "streaming")
        new = await berth.rerun(old.id)
        await eventually((tmp_path / "saving").exists)
        assert old.id in (await reason_with(berth, new.id, "replacing")).message
    async with server(tmp_path / "data") as berth:
        assert (await berth.get(new.id)).attempts == ()
        (tmp_path / "may-end").touch()
        await reaches(berth, new.id, "starting")
        assert (tmp_path / "saved").exists()
        await berth.cancel(new.id)
