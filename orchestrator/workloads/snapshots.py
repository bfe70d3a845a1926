"""Loads the snapshots that a replay runs on: one for each of the config's clusters."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from orchestrator.check import load_cluster
from orchestrator.errors import Fault, InvalidInput
from orchestrator.spec import Config
from orchestrator.spec.config import ClusterSettings
from simulator import Cluster

Snapshots: TypeAlias = Cluster | Mapping[str, Cluster]
"""The one cluster of a config that has no `clusters`, or else each of those by its name."""


def load_snapshots(config: Config, given: Path | None, source: str | None = None) -> Snapshots:
    """Load the file of `--cluster`, or each cluster's own. `source` is the config's file."""
    if not config.clusters:
        if given is None:
            fix = "Add `--cluster SNAPSHOT`. `berth snapshot > cluster.yaml` saves one."
            raise InvalidInput.of("A replay needs a snapshot of a cluster.", fix)
        return load_cluster(given)
    faults, clusters = list[Fault](), {}
    if given is not None:
        problem = "The config has `clusters`, and each is replayed on its own `snapshot`."
        fix = "Leave this out, and give the file as a cluster's `snapshot`."
        faults.append(Fault(("--cluster",), problem, fix))
    for name, own in config.clusters.items():
        if not own.snapshot:
            problem = "A replay needs a snapshot of this cluster."
            faults.append(Fault(("clusters", name), problem, _how_to_save(name, own), source))
            continue
        try:
            clusters[name] = load_cluster(own.snapshot)
        except InvalidInput as error:
            faults += error.faults
    if faults:
        raise InvalidInput(faults)
    return clusters


def each_cluster(config: Config, snapshots: Snapshots) -> dict[str, tuple[Config, Cluster]]:
    """Return each cluster's own config and snapshot. With no `clusters`, the one has no name."""
    if isinstance(snapshots, Cluster) == bool(config.clusters):
        raise ValueError("Give snapshots by name if the config has `clusters`, and only then.")
    if isinstance(snapshots, Cluster):
        return {"": (config, snapshots)}
    return {name: (config.for_cluster(name), snapshots[name]) for name in config.clusters}


def _how_to_save(name: str, own: ClusterSettings) -> str:
    words = ["berth", "snapshot"]
    words += ["--kubeconfig", own.kubeconfig] if own.kubeconfig else []
    words += ["--context", own.context] if own.context else []
    # With a snapshot and no login, a cluster that leaves out its backend becomes a simulated one.
    keeps_backend = own.backend or own.kubeconfig or own.context
    backend = "" if keeps_backend else ", with its `backend`"
    file = f"{name}-snapshot.yaml"
    return f"Run `{shlex.join(words)} > {file}`, and add `snapshot: {file}` here{backend}."
