"""`berth doctor`: prints the result of each test of the installation as it finishes."""

from __future__ import annotations

import sys
import textwrap
from dataclasses import asdict, replace

import orjson

from orchestrator.cli import console
from orchestrator.cli.cluster_notices import name_cluster, with_kubectl_flags
from orchestrator.cli.config_file import default_data_dir, load_config
from orchestrator.cli.options import PlatformOptions
from orchestrator.doctor import run_checks
from orchestrator.server import existing_database_url


async def doctor(options: PlatformOptions, output: str, *, notify: bool) -> int:
    has_failed = False
    config = load_config(options)
    url = existing_database_url(config, options.data_dir or default_data_dir())
    findings = run_checks(
        config, options.kubeconfig, options.context, name_cluster, url, notify=notify
    )
    async for found in findings:
        finding = replace(found, remedy=found.remedy and with_kubectl_flags(found.remedy, options))
        has_failed |= finding.status == "failed"
        if output != "text":
            print(orjson.dumps(asdict(finding)).decode(), flush=True)
            continue
        status = console.colour_word(finding.status, sys.stdout) + " " * (8 - len(finding.status))
        fix = textwrap.indent(f"\nFix: {finding.remedy}", " " * 8) if finding.remedy else ""
        print(f"{status}{finding.check}: {finding.message}{fix}", flush=True)
    return int(has_failed)
