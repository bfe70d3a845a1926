"""`berth token create`, `list` and `revoke`. They use the database, and need no running server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager

import orjson

from orchestrator.access.identity import AccessRole, Grant, Token
from orchestrator.cli import console
from orchestrator.cli.config_file import default_data_dir, load_config
from orchestrator.cli.options import PlatformOptions
from orchestrator.errors import InvalidInput
from orchestrator.server import database_url
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector
from orchestrator.store import Store


async def create_token(
    options: PlatformOptions,
    user: str,
    role: AccessRole,
    given_scopes: Mapping[str, Sequence[str]],
    output: str,
) -> int:
    """Store a new token, and print its secret. A scope's values may be comma-separated lists."""
    collector, scopes = FaultCollector(), {}
    with collector.at("user"):
        values.one_line(user)
    for name, given in given_scopes.items():
        with collector.at(name):
            parse = values.one_line if name == "queues" else values.dns_name
            scopes[name] = tuple(parse(item) for each in given for item in each.split(","))
    if collector.faults:
        raise InvalidInput(collector.faults)
    async with _open_store(options) as store:
        token, secret = await store.tokens.create(Grant(user=user, role=role, **scopes))
    console.note(f"This is {user}'s token {token.id}. It is shown only now.")
    shown = {**token.model_dump(mode="json"), "token": secret}
    print(secret if output == "text" else orjson.dumps(shown).decode())
    return 0


async def list_tokens(options: PlatformOptions, output: str) -> int:
    async with _open_store(options) as store:
        _print_tokens(await store.tokens.all(), output)
    return 0


async def revoke_token(options: PlatformOptions, name: str, output: str) -> int:
    async with _open_store(options) as store:
        _print_tokens(await store.tokens.revoke(name), output)
    return 0


def _open_store(options: PlatformOptions) -> AbstractAsyncContextManager[Store]:
    url = database_url(load_config(options), options.data_dir or default_data_dir())
    return Store.open(url, as_server=False)


def _print_tokens(tokens: Sequence[Token], output: str) -> None:
    if not tokens:
        console.note("There are no tokens.")
    elif output != "text":
        print("\n".join(token.model_dump_json() for token in tokens))
    else:
        rows = [["ID", "USER", "ROLE", "QUEUES", "NAMESPACES", "ACCOUNTS", "STATE"]]
        for each in tokens:
            scopes = (
                ",".join(s) or "-" for s in (each.queues, each.namespaces, each.service_accounts)
            )
            state = "revoked" if each.revoked_at else "valid"
            rows.append([each.id, str(each.user), each.role, *scopes, state])
        print(console.table(rows))
