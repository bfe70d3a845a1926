"""`berth snapshot`: prints the live cluster's objects, for use with `--cluster`."""

from __future__ import annotations

import contextlib
import os
import sys

import orjson

from orchestrator.cli.cluster_notices import name_cluster
from orchestrator.cli.config_file import live_clusters, load_config, options_for_cluster
from orchestrator.cli.console import warn
from orchestrator.cli.options import LiveOptions
from orchestrator.cli.yaml_output import to_yaml
from orchestrator.errors import InvalidInput
from orchestrator.kube import Kube
from orchestrator.snapshots.coverage import describe_unseen
from orchestrator.snapshots.making import make_snapshot
from orchestrator.spec import Config, read_config
from orchestrator.spec.messages import suggest
from orchestrator.spec.read.documents import read_file


async def snapshot(options: LiveOptions, cluster: str | None, output: str) -> int:
    options = _options_to_connect_with(options, cluster)
    async with Kube.connect(options.kubeconfig, options.context, name_cluster) as kube:
        taken = await make_snapshot(kube)
    if taken.unseen:
        warn(describe_unseen(taken.unseen))
    # `kind` comes last, so that a truncated file is not mistaken for a whole one.
    listing = {"apiVersion": "v1", "items": taken.objects, "kind": "List"}
    sys.stdout.write(
        orjson.dumps(listing).decode() + "\n" if output == "json" else to_yaml([listing])
    )
    return 0


def _options_to_connect_with(options: LiveOptions, name: str | None) -> LiveOptions:
    """Choose the cluster that is named, or else the flags', or else the config's only live one."""
    # A path is a snapshot for other commands, which a script may pass to every command alike.
    if name is not None and not {".", "/"} & set(name):
        config = load_config(options)
        _require_live(config, name)
        return options_for_cluster(config, name, options)
    if options.names_a_live_cluster:
        return options
    live = live_clusters(config := _config_if_sound(options))
    if live[1:]:
        fix = f"Choose one, as in `berth snapshot --cluster {live[0]}`."
        raise InvalidInput.of(f"The config has several clusters: {', '.join(live)}.", fix)
    return options_for_cluster(config, live[0], options) if live else options


def _require_live(config: Config, name: str) -> None:
    if name not in config.cluster_names:
        fix = "Give --config a file that has it under `clusters`, or use --context."
        fix = suggest(name, config.clusters) if config.clusters else fix
        raise InvalidInput.of(f"--cluster: The config has no cluster named {name!r}.", fix)
    if config.clusters and name not in live_clusters(config):
        problem = f"The backend of {name} is `{config.for_cluster(name).backend}`."
        raise InvalidInput.of(problem, "Name a cluster that has a `kubeconfig` or a `context`.")


def _config_if_sound(options: LiveOptions) -> Config:
    """Read the config in silence, since a snapshot of the current context needs none."""
    if options.config:
        with contextlib.suppress(InvalidInput):
            data = read_file(options.config)
            return read_config(data, str(options.config), environ=os.environ).config
    return Config()
