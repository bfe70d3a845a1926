"""`berth schedule` and its subcommands."""

from __future__ import annotations

import glob
import shlex
from collections.abc import Sequence
from pathlib import Path

from orchestrator.cli import console
from orchestrator.cli.job_files import PackedJob, pack_jobs
from orchestrator.cli.options import JobOverrides
from orchestrator.cli.schedule_text import history_text, schedule_rows, schedule_text
from orchestrator.cli.submission import print_new_warnings, upload_bundles
from orchestrator.client import Client
from orchestrator.errors import Fault, InvalidInput
from orchestrator.job_files.folders import job_files_in
from orchestrator.schedule_status import ScheduleStatus
from orchestrator.spec.schedules.slots import slot_text
from orchestrator.status import UNFINISHED_STATES
from orchestrator.text_table import table


async def apply(
    files: Sequence[str],
    overrides: JobOverrides,
    server: str | None,
    output: str,
    *,
    dry_run: bool,
) -> int:
    packed = _pack_all(files, overrides)
    _refuse_namesakes(packed)
    async with Client(server) as client:
        await upload_bundles(client, packed)
        if len(packed) > 1 and not dry_run:  # So that if the server refuses one, none is changed.
            for each in packed:
                await _apply_one(client, each, dry_run=True)
        for index, each in enumerate(packed):
            schedule = await _apply_one(client, each, dry_run=dry_run)
            print_new_warnings(schedule.warnings, each)
            console.print_result(
                [schedule], ("\n" if index else "") + schedule_text(schedule), output
            )
    if dry_run:
        console.note("This was a dry run, so nothing has changed.")
    return 0


async def list_schedules(server: str | None, output: str) -> int:
    async with Client(server) as client:
        schedules = [each async for each in client.schedules()]
    if schedules:
        console.print_result(schedules, table(schedule_rows(schedules)), output)
    else:
        console.note("There are no schedules. `berth schedule apply FILE` creates one.")
    return 0


async def show(server: str | None, name: str, limit: int, output: str) -> int:
    async with Client(server) as client:
        schedule = await client.schedule(name)
        slots = tuple([slot async for slot in client.slots(name, limit=limit)])
    schedule = schedule.model_copy(update={"recent_slots": slots})
    console.print_result(
        [schedule], f"{schedule_text(schedule)}\n\n{history_text(schedule)}", output
    )
    return 0


async def set_paused(server: str | None, name: str, output: str, *, is_paused: bool) -> int:
    async with Client(server) as client:
        schedule = await (client.pause_schedule if is_paused else client.resume_schedule)(name)
        console.print_result([schedule], table(schedule_rows([schedule])), output)
        if is_paused:
            await _note_unfinished_jobs(client, schedule)
    return 0


async def run(server: str | None, name: str, key: str | None, output: str) -> int:
    async with Client(server) as client:
        slot = await client.run_schedule(name, idempotency_key=key)
    console.print_result([slot], str(slot.job_id), output)
    return 0


async def backfill(
    server: str | None, name: str, start: str, end: str, output: str, *, dry_run: bool
) -> int:
    async with Client(server) as client:
        done = await client.backfill(name, start, end, dry_run=dry_run)
    if done.items:
        console.print_result(
            done.items, "\n".join(it.job_id or slot_text(it.slot) for it in done.items), output
        )
    console.note(f"Jobs {'that would be ' if dry_run else ''}queued: {len(done.items):,}.")
    if done.already_run:
        fix = "`berth rerun` repeats one that failed or was cancelled."
        console.note(f"Slots that had a job already: {done.already_run:,}. {fix}")
    return 0


async def delete(server: str | None, name: str, output: str) -> int:
    async with Client(server) as client:
        schedule = await client.delete_schedule(name)
        console.print_result([schedule], f"{schedule.name} deleted", output)
        await _note_unfinished_jobs(client, schedule)
    return 0


def _pack_all(names: Sequence[str], overrides: JobOverrides) -> list[PackedJob]:
    """Read the schedules of files and folders. The faults of all the files are raised together."""
    packed, faults = list[PackedJob](), list[Fault]()
    for name in names:
        files = list(map(str, job_files_in(Path(name)))) if Path(name).is_dir() else [name]
        if not files:
            faults.append(Fault((), "This folder has no .yaml or .json file.", "Check it.", name))
        for file in files:
            try:
                packed += pack_jobs(file, (), overrides, wants_schedules=True)
            except InvalidInput as error:
                faults += error.faults
    if faults:
        raise InvalidInput(faults)
    return packed


async def _apply_one(client: Client, packed: PackedJob, *, dry_run: bool) -> ScheduleStatus:
    with packed.document.locating():
        job = packed.job.to_json() | {"name": packed.job.title}
        return await client.apply_schedule(job, dry_run=dry_run)


def _refuse_namesakes(packed: Sequence[PackedJob]) -> None:
    names = [each.job.title for each in packed]
    for index, each in enumerate(packed):
        if names[index] in names[:index]:
            problem = f"An earlier schedule is named {names[index]!r} too."
            fault = Fault(("name",), problem, "Give each a `name` of its own.")
            raise InvalidInput([each.document.locate(fault)])


async def _note_unfinished_jobs(client: Client, schedule: ScheduleStatus) -> None:
    pattern = glob.escape(schedule.name)
    if count := sum(
        [
            it.schedule == schedule.name
            async for it in client.jobs(name=pattern, states=UNFINISHED_STATES)
        ]
    ):
        command = f"berth cancel --name {shlex.quote(pattern)}"
        console.note(f"Its unfinished jobs carry on: {count:,}. `{command}` stops them.")
