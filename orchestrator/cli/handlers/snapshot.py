"""`berth snapshot`: prints the live cluster's objects, for use with `--cluster`."""

from __future__ import annotations

import sys

import orjson

from orchestrator.cli.cluster_notices import name_cluster
from orchestrator.cli.console import warn
from orchestrator.cli.options import PlatformOptions
from orchestrator.cli.yaml_output import to_yaml
from orchestrator.kube import Kube
from orchestrator.snapshots.coverage import describe_unseen
from orchestrator.snapshots.making import make_snapshot


async def snapshot(options: PlatformOptions, output: str) -> int:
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
