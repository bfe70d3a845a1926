import yaml

from orchestrator import Client
from orchestrator.cli.schedule_text import schedule_rows
from tests.support.artifacts import write_files
from tests.support.commands import berth as berth_command
from tests.support.schedules import clock_at, scheduled, scheduled_manifest, skip_to, slots_up_to

NIGHTLY = """\
name: nightly
main: etl.py
args: [--day, "{slot-1d:%Y-%m-%d}"]
schedule: {cron: "30 2 * * *", timeZone: Europe/Paris, overlap: skip, catchUp: 6h}
"""


async def test_a_schedule_from_apply_to_delete(call, simulated, tmp_path, monkeypatch):
    write_files(tmp_path, {"code/etl.py": "", "code/job.yaml": NIGHTLY})
    async with simulated(10**7, clock=(clock := clock_at("2026-10-22T12:00"))) as berth:
        monkeypatch.setenv("BERTH_SERVER", berth.server)
        assert "There are no schedules" in (await call("schedule", "list")).err
        lines = (await call("schedule", "apply", "code/job.yaml")).out.splitlines()
        assert lines[1].endswith("At 02:30 every day, Europe/Paris (30 2 * * *)")
        assert [line[10:] for line in lines[-5:]] == [
            *(
                f"{day} 02:30:00 CEST"
                for day in ("Fri 2026-10-23", "Sat 2026-10-24", "Sun 2026-10-25")
            ),
            *(f"{day} 02:30:00 CET" for day in ("Mon 2026-10-26", "Tue 2026-10-27")),
        ]

        by_hand = (await call("schedule", "run", "nightly")).out.strip()
        assert "nightly, for the slot" in (await call("status", by_hand)).out
        skip_to(clock, "2026-10-23T00:30")
        await slots_up_to(berth, "2026-10-23T00:30", "nightly")
        shown = (await call("schedule", "show", "nightly")).out
        assert f"overlap: The job {by_hand} had not ended." in shown
        assert (await call("schedule", "list")).out.split()[6:9] == ["nightly", "active", "default"]

        span = "--from", "2026-10-22", "--to", "2026-10-23"
        listed = await call("schedule", "backfill", "nightly", *span, "--dry-run")
        assert listed.out.split() == ["2026-10-22T00:30:00Z", "2026-10-23T00:30:00Z"]
        jobs = (await call("schedule", "backfill", "nightly", *span)).out.split()
        assert [(await berth.get(it)).args[1] for it in jobs] == ["2026-10-21", "2026-10-22"]
        again = await call("schedule", "backfill", "nightly", *span)
        assert (again.out, "had a job already: 2" in again.err) == ("", True)

        paused = await call("schedule", "pause", "nightly", "-o", "json")
        assert paused.objects[0]["paused"]
        assert "carry on: 3. `berth cancel --name nightly`" in paused.err
        assert " active " in (await call("schedule", "resume", "nightly")).out
        assert (await call("schedule", "delete", "nightly")).status == 0
        assert (await call("schedule", "show", "nightly")).status == 2


async def test_a_file_is_applied_whole_or_not_at_all(call, simulated, tmp_path, monkeypatch):
    async with simulated(queues={"default": {}}) as berth:
        monkeypatch.setenv("BERTH_SERVER", berth.server)

        async def apply(second, *flags):
            (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([scheduled_manifest(), second]))
            result = await call("schedule", "apply", "all.yaml", *flags)
            return result, [each.name async for each in berth.schedules()]

        result, names = await apply(scheduled(job={"name": "b", "queue": "none"}))
        assert (result.status, "all.yaml:13: queue" in result.err, names) == (2, True, [])
        result, names = await apply(scheduled())
        assert (result.status, "is named 'etl' too" in result.err, names) == (2, True, [])
        result, names = await apply(scheduled(job={"name": None}), "--dry-run")
        assert (result.status, names) == (0, [])
        assert (await apply(scheduled(job={"name": None})))[1] == ["etl", "main"]


async def test_run_and_render_take_it_for_a_slot_now_and_submit_refuses_it(
    call, simulated, tmp_path
):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(scheduled(job={"args": ["{slot:%%}"]})))
    rendered = await call("render", "job.yaml", "--set", "image=spark")
    assert yaml.safe_load(rendered.out)["spec"]["arguments"] == ["%"]
    assert "etl is a schedule. This is its job for the slot" in rendered.err
    async with simulated() as berth:
        refused = await call("submit", "job.yaml", "--server", berth.server)
        assert (refused.status, "berth schedule apply" in refused.err) == (2, True)
        ran = await berth_command(
            "run", tmp_path / "job.yaml", "--server", berth.server, "-o", "json"
        )
        assert (ran.status, ran.objects[0]["args"]) == (0, ["%"])


async def test_every_file_and_folder_that_is_named_is_applied(call, simulated, tmp_path):
    files = {
        path: scheduled(job={"name": path[-5:-4]}) for path in ("a.yml", "b.yml", "more/c.yml")
    }
    write_files(tmp_path, {path: yaml.safe_dump(job) for path, job in files.items()})
    write_files(tmp_path, {"more/.#c.yml": "an editor's lock", "more/notes.txt": ""})
    async with simulated() as berth:
        apply = "schedule", "apply", "--server", berth.server
        missing = await call(*apply, "a.yml", "none.yml")
        assert (missing.status, [each async for each in berth.schedules()]) == (2, [])
        applied = await call(*apply, "a.yml", "b.yml", "more", "-o", "json")
        assert [each["name"] for each in applied.objects] == ["a", "b", "c"]
        assert (await berth.get((await berth.run_schedule("a")).job_id)).args == ()


async def test_one_that_has_lost_its_owner_shows_before_it_misses_a_slot(call, simulated, tmp_path):
    async with simulated() as berth:
        await berth.apply_schedule(scheduled("@yearly"))
        made = await call("token", "create", "ops", "--role=admin", "--data-dir", tmp_path / "data")
        assert "will miss their slots: etl." in made.err
        async with Client(berth.server, token=made.out.strip()) as admin:
            blocked = await admin.schedule("etl")
            assert (blocked.reason.code, schedule_rows([blocked])[1][1]) == ("no_owner", "blocked")
            assert (await admin.apply_schedule(scheduled("@yearly"))).reason is None
        revoked = await call("token", "revoke", "ops", "--data-dir", tmp_path / "data")
        assert "will miss their slots: etl." in revoked.err
