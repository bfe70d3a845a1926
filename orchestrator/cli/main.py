"""The commands and their flags. Each loads its own code only when it runs, so help is instant."""

from __future__ import annotations

import os
import sys
import textwrap
from collections.abc import Coroutine, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter, validators

from orchestrator.cli.options import (
    DEFAULT_PLATFORM,
    DEFAULT_SERVING,
    NO_CHANGES,
    Arguments,
    Changes,
    File,
    IdempotencyKey,
    Output,
    Platform,
    Server,
    Serving,
)
from orchestrator.errors import BerthError, InvalidInput

JobIds = Annotated[list[str], Parameter(name="ID", help="As `submit` and `list` print them.")]
StateName = Literal["queued", "starting", "running", "succeeded", "failed", "cancelled"]


def _version() -> str:
    from importlib import metadata

    return metadata.version("spark-berth")


app = App(
    name="berth",
    help="Runs Spark jobs on Kubernetes, or on this machine, and never leaves one in limbo.",
    help_epilogue="Exit status: 0 good, 1 the job failed or has no place, 2 bad input.",
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    version=_version,
)


@app.command(sort_key=1)
def run(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    platform: Serving = DEFAULT_SERVING,
    changes: Changes = NO_CHANGES,
) -> int:
    """Run a job, print its output, and exit with its result.

    With no server, Berth runs one for as long as the job lasts. Ctrl-C cancels the job.

    Example: `berth run etl.py --executor-memory 2g -- --day 2026-01-31`
    """
    from orchestrator.cli import running

    return _await(running.run(file, args, changes, platform, server, idempotency_key, output))


@app.command(sort_key=2)
def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    tls_cert: str | None = None,
    tls_key: str | None = None,
    platform: Serving = DEFAULT_SERVING,
) -> int:
    """Serve the API, and run the queue.

    Jobs keep running when the server stops, and it adopts them when it starts again.

    Parameters
    ----------
    host
        The address to listen on. The default is 127.0.0.1, and any other needs tokens.
    port
        The default is 8765, and 0 takes any free one.
    tls_cert
        A PEM certificate, to serve HTTPS.
    tls_key
        Its key.
    """
    from orchestrator.cli import hosting

    return _await(hosting.serve(platform, host, port, tls_cert, tls_key))


@app.command(sort_key=3)
def submit(
    file: File,
    /,
    *args: Arguments,
    server: Server = None,
    idempotency_key: IdempotencyKey = None,
    output: Output = "text",
    changes: Changes = NO_CHANGES,
) -> int:
    """Queue a file's jobs on a server, and print their ids.

    Example: `berth watch $(berth submit job.yaml --set retries=2)`
    """
    from orchestrator.cli import submitting

    return _await(submitting.submit(file, args, changes, server, idempotency_key, output))


@app.command(name="list", sort_key=4)
def list_jobs(
    *,
    state: tuple[StateName, ...] = (),
    queue: str | None = None,
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    server: Server = None,
    output: Output = "text",
) -> int:
    """List jobs, newest first."""
    from orchestrator.cli import jobs

    return _await(jobs.list_jobs(server, state, queue, limit, output))


@app.command(sort_key=5)
def status(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Show a job, its attempts, and why it waits or failed."""
    from orchestrator.cli import jobs

    return _await(jobs.status(server, ids, output))


@app.command(sort_key=6)
def watch(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Follow a job's events, and exit with its result."""
    from orchestrator.cli import jobs

    return _await(jobs.watch(server, ids, output))


@app.command(sort_key=7)
def logs(
    job_id: Annotated[str, Parameter(name="ID")],
    /,
    *,
    follow: Annotated[bool, Parameter(alias="-f", help="Go on until the job ends.")] = False,
    server: Server = None,
) -> int:
    """Print a driver's output."""
    from orchestrator.cli import jobs

    return _await(jobs.logs(server, job_id, follow=follow))


@app.command(sort_key=8)
def cancel(ids: JobIds, /, *, server: Server = None, output: Output = "text") -> int:
    """Stop a job, and wait until nothing of it is running."""
    from orchestrator.cli import jobs

    return _await(jobs.cancel(server, ids, output))


@app.command(sort_key=9)
def render(
    file: File,
    /,
    *args: Arguments,
    pods: bool = False,
    explain: bool = False,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
    changes: Changes = NO_CHANGES,
) -> int:
    """Print the SparkApplication that Berth would create.

    Example: `berth render job.yaml --config berth.yaml --explain`

    Parameters
    ----------
    pods
        Print the driver and an executor instead, as Spark will make them.
    explain
        Print the layer that each value came from instead.
    """
    from orchestrator.cli import rendering

    return rendering.render(file, args, changes, platform, output, pods=pods, explain=explain)


@app.command(sort_key=10)
def check(
    file: File,
    /,
    *,
    server: Server = None,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
    changes: Changes = NO_CHANGES,
) -> int:
    """Say where a job's pods would land, or why they can't and what to change.

    With no --cluster, this reads the live cluster and dry-runs both pods on it.

    Example: `berth check job.yaml --cluster cluster.yaml`
    """
    from orchestrator.cli import inspecting

    return _await(inspecting.check(file, changes, platform, server, output))


@app.command(sort_key=11)
def snapshot(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """Print the live cluster for `--cluster`, with no env values, args or secrets.

    Example: `berth snapshot > cluster.yaml`
    """
    from orchestrator.cli import inspecting

    return _await(inspecting.snapshot(platform, output))


@app.command(sort_key=12)
def simulate(
    workload: Path,
    /,
    *,
    policy: Literal["gang", "naive"] = "gang",
    html: Path | None = None,
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
) -> int:
    """Replay a workload on a snapshot, in virtual time.

    Example: `berth simulate burst.yaml --cluster cluster.yaml --html replay.html`

    Parameters
    ----------
    workload
        A file of jobs, with when each arrives and how long it runs.
    policy
        `gang`, the default, is Berth's queue. `naive` is plain submission.
    html
        Also write a page with a timeline of jobs and of node use.
    """
    from orchestrator.cli import simulating

    return simulating.simulate(workload, platform, policy, html, output)


@app.command(sort_key=13)
def doctor(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """Test Java, credentials, RBAC and the operator, and say how to mend what fails."""
    from orchestrator.cli import inspecting

    return _await(inspecting.doctor(platform, output))


token_app = App(name="token", help="Manage who may use a server.", sort_key=14)
app.command(token_app)


@token_app.command(name="create")
def create_token(
    user: str,
    *,
    role: Literal["viewer", "submitter", "admin"] = "submitter",
    queue: Annotated[tuple[str, ...], Parameter(alias="--queues")] = (),
    namespace: Annotated[tuple[str, ...], Parameter(alias="--namespaces")] = (),
    service_account: Annotated[tuple[str, ...], Parameter(alias="--service-accounts")] = (),
    output: Output = "text",
    platform: Platform = DEFAULT_PLATFORM,
) -> int:
    """Print a new token. From the first one on, the server answers no one without.

    Example: `berth token create airflow --queue etl --namespace etl`

    Parameters
    ----------
    role
        The default is `submitter`.
    queue
        The queues that it may use, its default first. With none, it may use any.
    namespace
        With none, a submitter gets the config's.
    service_account
        With none, a submitter gets the config's.
    """
    from orchestrator.cli import tokens

    lists = {"queues": queue, "namespaces": namespace, "service_accounts": service_account}
    return _await(tokens.create(platform, user, role, lists, output))


@token_app.command(name="list")
def list_tokens(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """List tokens, without their secrets."""
    from orchestrator.cli import tokens

    return _await(tokens.list_tokens(platform, output))


@token_app.command(name="revoke")
def revoke_token(
    name: str, /, *, output: Output = "text", platform: Platform = DEFAULT_PLATFORM
) -> int:
    """Revoke a token, given its id or its secret, or all of a user's."""
    from orchestrator.cli import tokens

    return _await(tokens.revoke(platform, name, output))


def main(argv: Sequence[str] | None = None) -> None:
    try:
        tokens = _command_first(sys.argv[1:] if argv is None else list(argv))
        exit_status = app(tokens, exit_on_error=False) or 0
        sys.stdout.flush()
    except CycloptsError:  # It has been printed.
        exit_status = 2
    except BerthError as error:
        exit_status = _report(error)
    except KeyboardInterrupt:
        exit_status = 130
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        exit_status = 141
    sys.exit(exit_status)


def _command_first(tokens: list[str]) -> list[str]:
    """Let shared flags come before the command too, as kubectl's do."""
    for index, token in enumerate(tokens):
        follows_flag = index and tokens[index - 1].startswith("-") and "=" not in tokens[index - 1]
        if token in app and not token.startswith("-") and not follows_flag:
            end = index + (2 if token == "token" else 1)
            return [*tokens[index:end], *tokens[:index], *tokens[end:]]
    return tokens


def _report(error: BerthError) -> int:
    if isinstance(error, InvalidInput):
        pairs = [(fault.summary, fault.fix) for fault in error.faults]
    else:
        pairs = [(error.message, error.remedy)]
    for problem, fix in pairs:
        print(f"error: {problem}\n" + textwrap.indent(fix, "  "), file=sys.stderr)
    return 2 if 400 <= error.status < 500 and error.code != "no_place" else 1


def _await(command: Coroutine[Any, Any, int]) -> int:
    import uvloop

    return uvloop.run(command)
