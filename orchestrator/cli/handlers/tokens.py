"""`berth token create`, `list` and `revoke`. They use the database, and need no running server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime

import orjson

from orchestrator.access.identity import AccessRole, Grant, Token
from orchestrator.cli import console
from orchestrator.cli.config_file import default_data_dir, load_config
from orchestrator.cli.filters import read_time
from orchestrator.cli.options import LiveOptions
from orchestrator.errors import Fault, InvalidInput
from orchestrator.schedules.owners import grants_of_owner
from orchestrator.server import database_url
from orchestrator.spec import Config
from orchestrator.spec.messages import suggest
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector, InvalidValue
from orchestrator.store import Store
from orchestrator.store.schedules import MAX_SCHEDULES
from orchestrator.text_table import table

_PARSER_BY_SCOPE = {"queues": values.one_line, "clusters": values.dns_label}


async def create_token(
    options: LiveOptions,
    user: str,
    role: AccessRole,
    given_scopes: Mapping[str, Sequence[str]],
    expires: str | None,
    output: str,
) -> int:
    """Store a new token, and print its secret. A scope's values may be comma-separated lists."""
    collector, scopes = FaultCollector(), {}
    with collector.at("user"):
        values.one_line(user)
    for name, given in given_scopes.items():
        with collector.at(name):
            parse = _PARSER_BY_SCOPE.get(name, values.dns_name)
            scopes[name] = tuple(parse(item) for each in given for item in each.split(","))
    with collector.at("--expires"):
        expires_at = None if expires is None else _read_expiry(expires)
    if collector.faults:
        raise InvalidInput(collector.faults)
    async with _open_store(options, config := load_config(options)) as store:
        await _require_queues(config if options.config else None, store, scopes["queues"])
        _require_clusters(config if options.config else None, scopes["clusters"])
        token, secret = await store.tokens.create(Grant(user=user, role=role, **scopes), expires_at)
        await _warn_of_blocked_schedules(store)
    console.note(f"This is {user}'s token {token.id}. It is shown only now.")
    shown = {**token.model_dump(mode="json"), "token": secret}
    print(secret if output == "text" else orjson.dumps(shown).decode())
    return 0


async def list_tokens(options: LiveOptions, output: str) -> int:
    async with _open_store(options, load_config(options)) as store:
        _print_tokens(await store.tokens.all(), output)
    return 0


async def revoke_token(options: LiveOptions, name: str, output: str) -> int:
    async with _open_store(options, load_config(options)) as store:
        _print_tokens(await store.tokens.revoke(name), output)
        await _warn_of_blocked_schedules(store)
    return 0


async def _warn_of_blocked_schedules(store: Store) -> None:
    tokens, now = await store.tokens.all(), datetime.now(UTC)
    schedules = await store.schedules.list_schedules(MAX_SCHEDULES)
    if blocked := [it for it in schedules if not grants_of_owner(it, tokens, now)]:
        names = ", ".join(it.name for it in blocked[:5]) + (", and more" if blocked[5:] else "")
        console.warn(
            f"Schedules whose owner has no valid token will miss their slots: {names}. "
            "`berth schedule show NAME` says what to do."
        )


def _read_expiry(text: str) -> datetime:
    if (moment := read_time(text, sign=1)) <= datetime.now(UTC):
        raise InvalidValue.of(f"{text} has passed already.", "Give a later time, such as 90d.")
    return moment


async def _require_queues(config: Config | None, store: Store, names: Sequence[str]) -> None:
    """Refuse a queue that the config lacks: this command's, or else the last server's."""
    known = [name for name, it in (await store.queues.get_all()).items() if it.is_configured]
    known = config.queue_names if config else known
    if names and not known:
        console.warn("With no --config, and no server yet, the queues' names are not checked.")
    elif faults := _unknown_names("queue", names, known):
        raise InvalidInput(faults, code="unknown_queue")


def _require_clusters(config: Config | None, names: Sequence[str]) -> None:
    if names and not config:
        console.warn("With no --config, the clusters' names are not checked.")
    elif config and (faults := _unknown_names("cluster", names, config.cluster_names)):
        raise InvalidInput(faults, code="unknown_cluster")


def _unknown_names(kind: str, names: Sequence[str], known: Sequence[str]) -> list[Fault]:
    return [
        Fault((f"--{kind}",), f"The config has no {kind} named {name!r}.", suggest(name, known))
        for name in names
        if name not in known
    ]


def _open_store(options: LiveOptions, config: Config) -> AbstractAsyncContextManager[Store]:
    url = database_url(config, options.data_dir or default_data_dir())
    return Store.open(url, as_server=False)


def _print_tokens(tokens: Sequence[Token], output: str) -> None:
    if not tokens:
        console.note("There are no tokens.")
    elif output != "text":
        console.print_json(tokens)
    else:
        rows = [["ID", "USER", "ROLE", "QUEUES", "NAMESPACES", "ACCOUNTS", "STATE", "EXPIRES"]]
        for each in tokens:
            scopes = (
                ",".join(s) or "-" for s in (each.queues, each.namespaces, each.service_accounts)
            )
            state = "expired" if each.has_expired(datetime.now(UTC)) else "valid"
            state = "revoked" if each.revoked_at else state
            expiry = f"{each.expires_at.astimezone():%Y-%m-%dT%H:%M}" if each.expires_at else "-"
            rows.append([each.id, str(each.user), each.role, *scopes, state, expiry])
        print(table(console.with_column(rows, "CLUSTERS", [",".join(t.clusters) for t in tokens])))
