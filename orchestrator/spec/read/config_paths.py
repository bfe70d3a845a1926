"""Makes a config's paths absolute, and reads its instance types."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

from orchestrator.errors import FieldPath, InvalidInput
from orchestrator.spec.config import ClusterSettings, Config
from orchestrator.spec.validation import FaultCollector

Scope = TypeVar("Scope", Config, ClusterSettings)

_PATHS = ("instance_types", "kubeconfig", "snapshot")


def with_files(config: Config, folder: Path, collector: FaultCollector) -> Config:
    """Return the config with each path that is relative to the folder made absolute."""
    clusters = {
        name: _resolved(own, folder, collector, ("clusters", name))
        for name, own in config.clusters.items()
    }
    return _resolved(config.model_copy(update={"clusters": clusters}), folder, collector, ())


def _resolved(scope: Scope, folder: Path, collector: FaultCollector, at: FieldPath) -> Scope:
    paths = {name: path for name in _PATHS if (path := getattr(scope, name, None))}
    absolute = {name: str(resolve_path(it, folder)) for name, it in paths.items()}
    scope = scope.model_copy(update=absolute)
    try:
        _ = scope.catalogue
    except InvalidInput as error:
        for fault in error.faults:
            place = f"{scope.instance_types}:{fault.line}" if fault.line else scope.instance_types
            collector.refuse((*at, "instanceTypes"), f"{place}: {fault.problem}", fault.fix)
    return scope


def resolve_path(path: str, folder: Path) -> Path:
    """Return the file that a path means in a config in this folder."""
    return Path(path).expanduser() if path.startswith("~/") else folder.absolute() / path
