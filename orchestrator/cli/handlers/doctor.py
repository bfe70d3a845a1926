"""`berth doctor`: prints the result of each test of the installation as it finishes."""

from __future__ import annotations

import sys
import textwrap
from dataclasses import asdict

import orjson

from orchestrator.cli import console
from orchestrator.cli.config_file import load_config
from orchestrator.cli.options import PlatformOptions
from orchestrator.doctor import run_checks


async def doctor(options: PlatformOptions, output: str) -> int:
    has_failed = False
    async for finding in run_checks(load_config(options), options.kubeconfig):
        has_failed |= finding.status == "failed"
        if output != "text":
            print(orjson.dumps(asdict(finding)).decode(), flush=True)
            continue
        status = console.colour_word(finding.status, sys.stdout) + " " * (8 - len(finding.status))
        fix = textwrap.indent(f"\nFix: {finding.remedy}", " " * 8) if finding.remedy else ""
        print(f"{status}{finding.check}: {finding.message}{fix}", flush=True)
    return int(has_failed)
