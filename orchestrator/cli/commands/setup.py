"""The commands that set up a server, an editor or a shell."""

from __future__ import annotations

from typing import Annotated, Literal

from cyclopts import App, Parameter

from orchestrator.cli.commands.program import SETUP, app, run_async
from orchestrator.cli.options import (
    DEFAULT_PLATFORM,
    DEFAULT_SERVING,
    Output,
    PathText,
    Platform,
    Serving,
)


@app.command(group=SETUP, sort_key=1)
def serve(
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    tls_cert: PathText | None = None,
    tls_key: PathText | None = None,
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

    return run_async(hosting.serve(platform, host, port, tls_cert, tls_key))


@app.command(group=SETUP, sort_key=2)
def doctor(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """Test Java, credentials, RBAC and the operator, and say how to mend what fails."""
    from orchestrator.cli import inspecting

    return run_async(inspecting.doctor(platform, output))


token_app = App(name="token", help="Manage who may use a server.", group=SETUP, sort_key=3)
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
    return run_async(tokens.create(platform, user, role, lists, output))


@token_app.command(name="list")
def list_tokens(*, output: Output = "text", platform: Platform = DEFAULT_PLATFORM) -> int:
    """List tokens, without their secrets."""
    from orchestrator.cli import tokens

    return run_async(tokens.list_tokens(platform, output))


@token_app.command(name="revoke")
def revoke_token(
    name: str, /, *, output: Output = "text", platform: Platform = DEFAULT_PLATFORM
) -> int:
    """Revoke a token, given its id or its secret, or all of a user's."""
    from orchestrator.cli import tokens

    return run_async(tokens.revoke(platform, name, output))


@app.command(group=SETUP, sort_key=4)
def schema(kind: Literal["job", "config"], /) -> int:
    """Print the JSON Schema of a job or config file, for an editor.

    Example: `berth schema job > job.schema.json`
    """
    import json

    from orchestrator.spec.schema.json_schema import json_schema

    print(json.dumps(json_schema(kind), indent=2))
    return 0


@app.command(group=SETUP, sort_key=5)
def completion(shell: Literal["bash", "zsh", "fish"], /) -> int:
    """Print a script that completes commands and flags in a shell.

    Example: `source <(berth completion bash)`
    """
    print(script := app.generate_completion(shell=shell))
    if shell == "zsh":  # The script alone works only from a file on $fpath.
        function = next(word for word in script.split() if word.endswith("()"))
        print(f"compdef {function.removesuffix('()')} berth")
    return 0
