"""`berth cluster list`, `drain`, `resume` and `declare-lost`."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Sequence

from orchestrator.cli import console, status_text
from orchestrator.cli.amounts import amounts_text
from orchestrator.cli.program import run_async
from orchestrator.client import Client
from orchestrator.client.clusters import wait_until_drained
from orchestrator.errors import BerthError, Conflict, Fault, InvalidInput
from orchestrator.spec.messages import suggest
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector
from orchestrator.status import ClusterStatus
from orchestrator.text_table import table


async def list_clusters(server: str | None, output: str) -> int:
    async with Client(server) as client:
        _print_clusters(await client.clusters(), output)
    return 0


async def drain(
    server: str | None, name: str, time_limit: str | None, output: str, *, wait: bool
) -> int:
    seconds = None if time_limit is None else _read_timeout(time_limit, wait=wait)
    async with Client(server) as client:
        cluster = await client.drain(name)
        if wait:
            cluster = await _wait(client, cluster, seconds)
    _print_clusters([cluster], output)
    return 0


async def resume(server: str | None, name: str, output: str) -> int:
    async with Client(server) as client:
        _print_clusters([await client.resume_cluster(name)], output)
    return 0


def declare_lost(server: str | None, name: str, output: str, *, is_confirmed: bool) -> int:
    """Ask between two event loops, so that Ctrl-C ends the question at once."""
    if not is_confirmed and not _confirm_loss(run_async(_unreachable_cluster(server, name))):
        console.note("Nothing has changed.")
        return 1
    _print_clusters([run_async(_declare_lost(server, name))], output)
    console.note(
        f"Its jobs are leaving it, and it gets no more until `berth cluster resume {name}`."
    )
    return 0


def _read_timeout(text: str, *, wait: bool) -> float:
    if not wait:
        raise InvalidInput.of("--timeout limits only a wait.", "Add --wait.")
    with (collector := FaultCollector()).at("--timeout"):
        return values.seconds(text)
    raise InvalidInput(collector.faults)


async def _wait(client: Client, cluster: ClusterStatus, seconds: float | None) -> ClusterStatus:
    """Wait for a cluster's last job, and say what is left whenever that changes."""
    latest, said = cluster, ""

    def on_wait(now: ClusterStatus) -> None:
        nonlocal latest, said
        if (text := _waiting_text(now)) != said:
            console.note(text)
        latest, said = now, text

    try:
        async with asyncio.timeout(seconds):
            return await wait_until_drained(client, cluster, on_wait)
    except TimeoutError:
        waited = values.format_duration(seconds or 0)
        message = f"After {waited}, {latest.name} still has {_live_jobs_text(latest)}."
        remedy = "It goes on draining. Wait again, or stop them with `berth cancel ID`."
        raise BerthError(message, remedy=remedy) from None
    except Conflict as error:  # The exit status is 1, since the command line was good.
        raise BerthError(error.message, remedy=error.remedy) from None


def _waiting_text(cluster: ClusterStatus) -> str:
    text = f"Waiting for {cluster.name}, which has {_live_jobs_text(cluster)}."
    if cluster.reachable:
        return text
    return (
        f"{text}\nIt does not answer, so no job there is seen to end. "
        f"If it is gone for good, use `berth cluster declare-lost {cluster.name}`."
    )


def _live_jobs_text(cluster: ClusterStatus) -> str:
    count = f"{cluster.running:,} live job{'' if cluster.running == 1 else 's'}"
    more = cluster.running - len(cluster.jobs)
    return f"{count}: {', '.join(cluster.jobs)}" + (f" and {more:,} more" if more > 0 else "")


async def _unreachable_cluster(server: str | None, name: str) -> ClusterStatus:
    """Return the cluster to ask about, or raise if the server would refuse whatever the answer."""
    async with Client(server) as client:
        clusters = {each.name: each for each in await client.clusters()}
    if name not in clusters:
        fault = Fault((), f"There is no cluster named {name!r}.", suggest(name, clusters))
        raise InvalidInput([fault], code="unknown_cluster")
    if clusters[name].reachable:
        remedy = f"To empty it, use `berth cluster drain {name}`."
        message = f"The cluster {name} answers, so it is not lost."
        raise Conflict(message, remedy=remedy, code="cluster_answers")
    return clusters[name]


def _confirm_loss(cluster: ClusterStatus) -> bool:
    if cluster.running:
        console.note(
            f"{cluster.name} has {_live_jobs_text(cluster)}.\n"
            "Those that were cancelled will end so. Each other will be queued again, and since it "
            "may still be running there, may run twice."
        )
    else:
        console.note(f"{cluster.name} has no live job, so none will be queued again.")
    return console.confirm(f"Declare {cluster.name} lost?", otherwise="nothing has changed")


async def _declare_lost(server: str | None, name: str) -> ClusterStatus:
    async with Client(server) as client:
        return await client.declare_lost(name)


def _print_clusters(clusters: Sequence[ClusterStatus], output: str) -> None:
    header = "NAME", "STATE", "BACKEND", "RUNNING", "NODES", "ADDRESS", "REQUESTED/ALLOCATABLE"
    console.print_result(clusters, table([header, *map(_row, clusters)]), output)
    for cluster in clusters if output == "text" else ():
        for note in _notes(cluster):
            console.note(f"{cluster.name}: {note}")


def _row(cluster: ClusterStatus) -> tuple[str, ...]:
    use = " ".join(
        f"{name}={amounts_text(name, cluster.requested.get(name, 0), total)}"
        for name, total in cluster.allocatable.items()
    )
    nodes = "-" if cluster.nodes is None else str(cluster.nodes)
    cells = cluster.name, cluster.state, cluster.backend, str(cluster.running), nodes
    return *cells, cluster.address or "-", use or "-"


def _notes(cluster: ClusterStatus) -> Iterator[str]:
    if cluster.actions and (last := cluster.actions[-1]).type != "resume" and last.user:
        yield status_text.action_text(last)
    if cluster.drained and cluster.state == "unreachable":
        yield "It is drained too."
    if cluster.leftovers:
        yield f"Attempts that may still run there, until Berth removes them: {cluster.leftovers:,}."
    if cluster.reason:
        yield status_text.reason_text(cluster.reason).lstrip()
