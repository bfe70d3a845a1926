"""Pure: compares configs, and knows which settings a running server cannot change."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import orjson

from orchestrator.spec import Config
from orchestrator.spec.config import ClusterSettings
from orchestrator.spec.fields import Json

if TYPE_CHECKING:
    from simulator.autoscaling.karpenter.catalogue import Catalogue

ChangeKind = Literal["added", "changed", "removed"]
_KINDS: tuple[ChangeKind, ...] = ("added", "changed", "removed")
# The database's URL may differ among replicas. And a job is spared its own mistakes if the digest
# has changed since it was accepted, for which an edit of the notifications is no excuse.
_NOT_DIGESTED = ("database", "notify", "publicUrl")


def config_digest(config: Config) -> str:
    """Hash the settings that can bear on a job."""
    content = {key: value for key, value in config.to_json().items() if key not in _NOT_DIGESTED}
    return _hash(content | _instance_types(config))


def needing_restart(running: Config, wanted: Config) -> list[str]:
    """Name the settings of `wanted` that a server with the `running` config cannot take on."""
    differs = {
        "database": running.database != wanted.database,
        "tls": (running.tls is None) != (wanted.tls is None),  # Its files can change.
    }
    return [name for name, does in differs.items() if does]


def without_restart(running: Config, wanted: Config) -> Config:
    """Return `wanted`, with the running values of the settings that need a restart."""
    kept = {name: getattr(running, name) for name in needing_restart(running, wanted)}
    return wanted.model_copy(update=kept)


def changed_settings(old: Config, new: Config) -> dict[ChangeKind, list[str]]:
    """Name what differs, as in `maxRunning` or `queues.etl`, with no values: some are secret."""
    found = list(_differences(_settings(old), _settings(new)))
    names = {kind: sorted(name for its, name in found if its == kind) for kind in _KINDS}
    return {kind: each for kind, each in names.items() if each}


def _differences(old: Json, new: Json, parent: str = "") -> Iterator[tuple[ChangeKind, str]]:
    for key in old.keys() | new.keys():
        if key not in old or key not in new:
            yield "added" if key in new else "removed", parent + key
        elif not parent and isinstance(old[key], dict) and isinstance(new[key], dict):
            yield from _differences(old[key], new[key], f"{key}.")
        elif orjson.dumps(old[key]) != orjson.dumps(new[key]):  # The order of `env` matters too.
            yield "changed", parent + key


def _settings(config: Config) -> Json:
    return config.model_dump(mode="json", by_alias=True) | _instance_types(config)


def _instance_types(config: Config) -> Json:
    """Return each such setting with a hash of its file's types, as an edit of those counts too."""
    scopes: dict[str, Config | ClusterSettings] = {"instanceTypes": config}
    scopes |= {f"clusters.{name}.instanceTypes": it for name, it in config.clusters.items()}
    return {
        setting: [scope.instance_types, _hash(_content_of(scope.catalogue))]
        for setting, scope in scopes.items()
        if scope.catalogue is not None
    }


def _content_of(catalogue: Catalogue) -> list[Any]:
    amounts = (catalogue.capacity, catalogue.allocatable)
    return [
        [(each.name, dict(each.labels)) for each in catalogue.types.nodes],
        [{name: column.tolist() for name, column in each.items()} for each in amounts],
        [dict(each) for each in catalogue.offerings],
        catalogue.prices.tobytes().hex(),  # JSON has neither infinity nor NaN.
    ]


def _hash(content: Any) -> str:
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]
