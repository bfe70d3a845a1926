"""`berth queue list`, `pause` and `resume`."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.cli import console, status_text
from orchestrator.cli.amounts import amounts_text
from orchestrator.client import Client
from orchestrator.status import QueueStatus
from orchestrator.text_table import table


async def list_queues(server: str | None, output: str) -> int:
    async with Client(server) as client:
        _print_queues(await client.queues(), output)
    return 0


async def set_paused(server: str | None, name: str, output: str, *, is_paused: bool) -> int:
    async with Client(server) as client:
        _print_queues([await (client.pause if is_paused else client.resume)(name)], output)
    return 0


def _print_queues(queues: Sequence[QueueStatus], output: str) -> None:
    if output != "text":
        console.print_json(queues)
        return
    rows: list[Sequence[str]] = [("NAME", "STATE", "RUNNING", "QUEUED", "OLDEST", "USED/LIMIT")]
    for queue in queues:
        state = "paused" if queue.paused else "open" if queue.configured else "unconfigured"
        wait = "-" if queue.oldest_wait is None else status_text.seconds_text(queue.oldest_wait)
        use = " ".join(f"{resource}={_use_text(queue, resource)}" for resource in queue.used)
        rows.append((queue.name, state, str(queue.running), str(queue.queued), wait, use))
    print(table(console.with_column(rows, "CLUSTERS", [",".join(it.clusters) for it in queues])))
    for queue in queues:
        if queue.paused and (pause := queue.actions[-1]).user:
            console.note(f"{queue.name}: {status_text.action_text(pause)}")


def _use_text(queue: QueueStatus, resource: str) -> str:
    amounts = (each[resource] for each in (queue.used, queue.limits) if resource in each)
    return amounts_text(resource, *amounts)
