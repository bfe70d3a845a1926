"""`berth usage` and `berth advise`."""

from __future__ import annotations

import glob
from collections.abc import Iterator

from orchestrator.cli import console
from orchestrator.cli.filters import filter_arguments
from orchestrator.cli.options import Filters
from orchestrator.client import Client
from orchestrator.errors import NotFound
from orchestrator.text_table import table
from orchestrator.usage import Advice, UsageReport, UsageTotal


async def usage(
    server: str | None, by: str, since: str | None, until: str | None, output: str
) -> int:
    span = filter_arguments(Filters(since=since, until=until))
    async with Client(server) as client:
        report = await client.usage(by, since=span["since"], until=span["until"])
    if output != "text":
        print(report.model_dump_json())
    elif report.items:
        print(_usage_table(report))
        if all(item.key is None for item in report.items) and by.startswith("label"):
            console.note("None of these jobs has that label.")
    else:
        console.note("No job ran in that time.")
    return 0


async def advise(server: str | None, name: str, queue: str | None, output: str) -> int:
    async with Client(server) as client:
        advice = await client.advice(await _latest_run(client, name, queue))
    print("\n".join(_advice_lines(advice)) if output == "text" else advice.model_dump_json())
    return 0


async def _latest_run(client: Client, name: str, queue: str | None) -> str:
    async for job in client.jobs(name=glob.escape(name), queue=queue, limit=1):
        return job.id
    try:
        return (await client.get(name)).id
    except NotFound:
        where = f" in the queue {queue}" if queue else ""
        message = f"There is no job named {name!r}{where}."
        raise NotFound(message, remedy="`berth list` shows the names and their queues.") from None


def _usage_table(report: UsageReport) -> str:
    def row(key: str, total: UsageTotal) -> tuple[str, ...]:
        cores = total.core_hours_requested, total.core_hours_used
        gib = total.gib_hours_requested, total.gib_hours_used
        figures = (f"{it:.2f}" if it >= 1 or not it else f"{it:.4f}" for it in (*cores, *gib))
        return key, str(total.attempts), *figures, f"{total.measured_share:.0%}"

    hours = "CORE-HOURS", "CORE-HOURS-USED", "GIB-HOURS", "GIB-HOURS-USED"
    header = report.by.upper(), "ATTEMPTS", *hours, "MEASURED"
    rows = (row(item.key or "-", item) for item in report.items)
    return table([header, *rows, row("TOTAL", report.total)])


def _advice_lines(advice: Advice) -> Iterator[str]:
    """Yield YAML whose words are all comments, so that the whole of it can be pasted."""
    yield f"# {advice.name}, in the queue {advice.queue}"
    yield f"# {advice.summary}"
    if saved := advice.saved_gib_hours:
        yield f"# That {'saves' if saved > 0 else 'costs'} {abs(saved):.3g} GiB-hours a run."
    for title, role in (("The driver", advice.driver), ("Each executor", advice.executor)):
        if role:
            old, new = role.current.memory_mib, role.advised.memory_mib
            yield f"#\n# {title}: {old}Mi" + (f", and then {new}Mi" if new != old else "")
            yield from (f"#   {line}" for line in role.evidence)
    if advice.paste:
        yield "#\n# Set these in the job's file, and keep the other keys of each block:"
        yield advice.paste.rstrip()
