"""Declares `berth token create`, `list` and `revoke`."""

from __future__ import annotations

from typing import Annotated, Literal

from cyclopts import App, Parameter

from orchestrator.cli.options import (
    DEFAULT_LIVE_OPTIONS,
    DEFAULT_PLATFORM_OPTIONS,
    LiveOptions,
    Output,
    PlatformOptions,
)
from orchestrator.cli.program import SETUP, app, run_async

token_app = App(name="token", help="Manage who may use a server.", group=SETUP, sort_key=3)
app.command(token_app)


@token_app.command(name="create")
def create_token(
    user: str,
    *,
    role: Literal["viewer", "submitter", "admin"] = "submitter",
    queue: Annotated[tuple[str, ...], Parameter(alias="--queues")] = (),
    cluster: Annotated[tuple[str, ...], Parameter(alias="--clusters")] = (),
    namespace: Annotated[tuple[str, ...], Parameter(alias="--namespaces")] = (),
    service_account: Annotated[tuple[str, ...], Parameter(alias="--service-accounts")] = (),
    expires: Annotated[str | None, Parameter(alias="--expires-in")] = None,
    output: Output = "text",
    options: LiveOptions = DEFAULT_LIVE_OPTIONS,
) -> int:
    """Print a new token. From the first one on, the server answers no one without.

    Example: `berth token create airflow --queue etl --namespace etl`

    Parameters
    ----------
    role
        The default is `submitter`.
    queue
        The queues that it may use, its default first. With none, it may use any.
    cluster
        The names of the clusters that its jobs may run on. With none, they may use any.
    namespace
        With none, a submitter gets the config's.
    service_account
        With none, a submitter gets the config's.
    expires
        When it stops working: 90d from now, or 2027-01-31. By default, never.
    """
    from orchestrator.cli.handlers import tokens as handler

    scopes = {
        "queues": queue,
        "clusters": cluster,
        "namespaces": namespace,
        "service_accounts": service_account,
    }
    return run_async(handler.create_token(options, user, role, scopes, expires, output))


@token_app.command(name="list")
def list_tokens(
    *, output: Output = "text", options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS
) -> int:
    """List tokens, without their secrets."""
    from orchestrator.cli.handlers import tokens as handler

    return run_async(handler.list_tokens(options, output))


@token_app.command(name="revoke")
def revoke_token(
    name: str, /, *, output: Output = "text", options: PlatformOptions = DEFAULT_PLATFORM_OPTIONS
) -> int:
    """Revoke a token, given its id or its secret, or all of a user's."""
    from orchestrator.cli.handlers import tokens as handler

    return run_async(handler.revoke_token(options, name, output))
