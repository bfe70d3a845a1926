import pytest

from orchestrator import Conflict, Forbidden, InvalidInput
from tests.orchestrator.api.requests import JOB, answer, problem
from tests.support.artifacts import write_files
from tests.support.schedules import scheduled
from tests.support.servers import log_of, reaches, server
from tests.support.specs import manifest_of


async def config_of_job(team, job):
    _, config = await answer(team.request("ops", "GET", f"/v1/jobs/{job.id}/config"))
    return {each["path"]: each["value"] for each in config["values"]}


async def test_a_rerun_runs_the_shipped_code_after_a_restart_though_the_file_is_gone(tmp_path):
    write_files(tmp_path, {"code/job.py": "import sys; print('day', *sys.argv[1:])"})
    write_files(tmp_path, {"code/job.yaml": "main: job.py\nargs: [1]"})
    async with server(tmp_path / "data") as berth:
        first = await berth.cancel((await berth.submit(tmp_path / "code/job.yaml")).id)
    (tmp_path / "code/job.py").unlink()
    async with server(tmp_path / "data") as berth:
        again = await berth.wait((await berth.rerun(first.id, args=[2])).id)
        assert (again.state, again.rerun_of, again.args) == ("succeeded", first.id, ("2",))
        assert "day 2" in await log_of(berth, again.id)


@pytest.mark.parametrize(
    "job",
    [
        JOB | {"args": ["1"], "sparkConf": {"spark.executor.memory": "2g", "spark.a": "b"}},
        manifest_of(arguments=["1"], executor={"memory": "2g"}, sparkConf={"spark.a": "b"}),
    ],
)
async def test_a_rerun_differs_only_in_what_is_set(team, job):
    await team["ops"].pause("default")
    first = await team["ann"].submit(job)
    before = await config_of_job(team, first)
    same = await config_of_job(team, await team["ann"].rerun(first.id))
    assert {k for k in before | same if before.get(k) != same.get(k)} == {
        f"{role}.metadata.labels.berth.dev/job-id" for role in ("driver", "executor")
    }
    changes = {"executor.memory": "3g", "sparkConf.spark.a": None, "labels.try": "2"}
    second = await team["ann"].rerun(first.id, args=[], set=changes)
    after = await config_of_job(team, second)
    assert (after["sparkConf.spark.executor.memory"], second.labels) == ("3072m", {"try": "2"})
    assert not {"sparkConf.spark.a", "args"} & after.keys()


async def test_a_teammate_s_rerun_is_theirs_stays_in_its_queue_and_is_on_record(team):
    first = await team["ann"].submit(JOB | {"queue": "team"})
    again = await team["bob"].rerun(first.id, idempotency_key="k")
    assert (await team["bob"].rerun(first.id, idempotency_key="k")).id == again.id
    assert (again.user, again.queue) == ("bob", "team")
    assert (await anext(team["bob"].events(again.id))).action.detail == f"Of {first.id}."
    (action,) = (await team["ann"].get(first.id)).actions
    assert (action.type, action.user, action.detail) == ("rerun", "bob", f"As {again.id}.")
    with pytest.raises(Conflict, match="rerunOf"):
        await team["bob"].rerun(again.id, idempotency_key="k")
    with pytest.raises(Forbidden, match="queue default"):
        await team["bob"].rerun(first.id, set={"queue": "default"})


async def test_a_rerun_has_the_caller_s_rights_and_not_the_owner_s(team):
    job = await team["ops"].submit(JOB | {"queue": "team", "namespace": "kube-system"})
    with pytest.raises(Forbidden, match="namespace"):
        await team["bob"].rerun(job.id)


async def test_no_number_of_reruns_erases_who_cancelled_a_job(team):
    await team["ops"].pause("default")
    job = await team["ops"].cancel((await team["ann"].submit(JOB)).id)
    for _ in range(22):
        await team["ann"].rerun(job.id)
    actions = (await team["ann"].get(job.id)).actions
    assert (len(actions), actions[0].type, actions[0].user) == (20, "cancel", "ops")
    assert [event async for event in team["ann"].events(job.id)][-1].state == "cancelled"


async def test_a_bad_change_is_refused_with_its_fix_and_queues_nothing(team):
    job = await team["ann"].submit(JOB)
    for changes, said in (
        ({"executor.memroy": "1g"}, "Did you mean `memory`"),
        ({"executor.memory": "lots"}, "512m"),
        ({"main": "other.py"}, "bundle"),
        ({"args.5": "x"}, "list"),
    ):
        with pytest.raises(InvalidInput) as refusal:
            await team["ann"].rerun(job.id, set=changes)
        assert said in "".join(map(str, refusal.value.faults))
    for body in ({"arguments": []}, [], {"set": "a=b"}, {"args": "two words"}):
        status, _ = await problem(
            team.request("ann", "POST", f"/v1/jobs/{job.id}/rerun", json=body)
        )
        assert status == 422, body
    assert len([it async for it in team["ann"].jobs()]) == 1


async def test_a_rerun_of_a_slot_s_job_keeps_its_slot_and_waits_its_turn(team):
    await team["ann"].apply_schedule(scheduled("@yearly", {"args": ["{slot:%Y}"]}))
    first, second = (await team["ann"].backfill("etl", "2020-01-01", "2021-01-01")).items
    await team["ann"].cancel(first.job_id)
    await reaches(team["ann"], second.job_id, "running")
    again = await team["ann"].get((await team["ann"].rerun(first.job_id)).id)
    assert (again.args, again.slot, again.trigger) == (("2020",), first.slot, "rerun")
    assert again.reason.code == "schedule_turn"
    await team["ann"].cancel(second.job_id)
    await reaches(team["ann"], again.id, "running")
