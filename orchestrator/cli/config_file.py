"""Finds the config, its clusters and the data folder that a command's flags name."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from orchestrator.cli.console import warn
from orchestrator.cli.options import LiveOptions, PlatformOptions
from orchestrator.errors import InvalidInput
from orchestrator.spec import Config, read_config
from orchestrator.spec.read.documents import read_file

Options = TypeVar("Options", bound=LiveOptions)


def load_config(options: LiveOptions) -> Config:
    """Read the config file, if there is one, print its warnings, and apply the flags over it."""
    config = Config()
    if options.config:
        file = read_config(read_file(options.config), str(options.config), environ=os.environ)
        warn(*file.warnings)
        config = file.config
    snapshot = options.cluster if isinstance(options, PlatformOptions) else None
    if snapshot and str(snapshot) in config.clusters and not snapshot.exists():
        fix = f"To choose among the config's clusters, write `--set cluster={snapshot}`."
        raise InvalidInput.of("--cluster takes the file of a snapshot, and not a name.", fix)
    return config.model_copy(update=config_flags(options))


def config_flags(options: LiveOptions) -> dict[str, Any]:
    """Return the settings that flags give, which win over the file's."""
    flags = {"backend": options.backend, "database": options.database}
    return {name: value for name, value in flags.items() if value}


def live_clusters(config: Config) -> list[str]:
    """Return the config's clusters whose backend runs jobs on Kubernetes."""
    return [
        name
        for name in config.cluster_names
        if config.for_cluster(name).backend in ("direct", "operator")
    ]


def options_for_cluster(config: Config, name: str, options: Options) -> Options:
    """Return the flags with the kubeconfig and the context by which a cluster is reached."""
    if not (own := config.clusters.get(name)):
        return options
    kubeconfig, context = own.login(options.kubeconfig, options.context)
    return replace(options, kubeconfig=kubeconfig, context=context)


def default_data_dir() -> Path:
    return platformdirs.user_data_path("berth")
