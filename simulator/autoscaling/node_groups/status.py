"""Reads the ConfigMap `cluster-autoscaler-status`: YAML from version 1.30, and text before."""

import re
from dataclasses import dataclass

import yaml

from simulator.invalid_object import MALFORMED
from simulator.model.types import Json

NAMESPACE, NAME = "kube-system", "cluster-autoscaler-status"

_MAX_CHARACTERS = 2**20  # The most that a ConfigMap holds.
_MAX_ERROR = 200
_TEXT_START = "Cluster-autoscaler status at"
_HEALTH = re.compile(r"^\s*Health:\s*(\w+)", re.MULTILINE)
_SCALE_UP = re.compile(r"^\s*ScaleUp:\s*(\w+)", re.MULTILINE)
_GROUP_NAME = re.compile(r"^[ \t]*Name:[ \t]*(\S+)", re.MULTILINE)
_MAX_SIZE = re.compile(r"maxSize=(\d+)")


@dataclass(frozen=True)
class GroupStatus:
    id: str  # The cloud's name for the group.
    max_nodes: int
    unavailable: str | None = None  # Why the autoscaler leaves it alone for now.


@dataclass(frozen=True)
class Status:
    """The groups that the autoscaler may grow, or else why they are not known."""

    groups: tuple[GroupStatus, ...] = ()
    unreadable: str | None = None


_STARTING = Status(unreadable="says that the autoscaler is still starting")


class _Loader(yaml.composer.Composer, yaml.CBaseLoader):
    """Parses in C, but builds in Python, where values nested too deep raise and don't crash."""

    def __init__(self, text: str) -> None:
        yaml.CBaseLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)


def parse_status(config_map: Json) -> Status:
    """Read the status. One that can't be read says so, and nothing is raised."""
    try:
        text = config_map["data"]["status"]
        if len(text) > _MAX_CHARACTERS:
            raise ValueError
        if text.lstrip().startswith(_TEXT_START):
            return _from_text(text)
        return _from_yaml(yaml.load(text, _Loader))
    except (*MALFORMED, RecursionError, yaml.YAMLError):
        return Status(unreadable="is in neither of the formats that Berth reads")


def _from_yaml(status: Json) -> Status:
    if status["autoscalerStatus"] != "Running":
        return _STARTING
    overall = status.get("clusterWide", {}).get("health", {}).get("status")
    groups = []
    for group in status.get("nodeGroups") or ():
        health, scale_up = group["health"], group.get("scaleUp") or {}
        backoff = scale_up.get("backoffInfo") or {}
        error = ": ".join(backoff[key] for key in ("errorCode", "errorMessage") if backoff.get(key))
        why = _unavailable(overall, health.get("status"), scale_up.get("status"), error)
        groups.append(GroupStatus(group["name"].strip(), int(health["maxSize"]), why))
    return Status(tuple(groups))


def _from_text(text: str) -> Status:
    cluster_wide, *parts = _GROUP_NAME.split(text)
    if "Initializing" in cluster_wide:
        return _STARTING
    overall = _HEALTH.findall(cluster_wide)[0]
    groups = []
    for name, lines in zip(parts[::2], parts[1::2], strict=True):
        why = _unavailable(overall, _HEALTH.findall(lines)[0], _SCALE_UP.findall(lines)[0], "")
        groups.append(GroupStatus(name, int(_MAX_SIZE.findall(lines)[0]), why))
    return Status(tuple(groups))


def _unavailable(
    overall: str | None, health: str | None, scale_up: str | None, error: str
) -> str | None:
    if scale_up == "Backoff":
        cause = f" ({' '.join(error.split())[:_MAX_ERROR]})" if error else ""
        return f"in backoff after a failed scale-up{cause}"
    if "Unhealthy" in (health, scale_up):
        return "unhealthy, as too many of its nodes are not ready"
    if overall == "Unhealthy":
        return "not grown while too many of the cluster's nodes are not ready"
    return None
