"""`berth doctor`: prints the result of each test of the installation as it finishes."""

from __future__ import annotations

import sys
import textwrap
from dataclasses import asdict, replace

import orjson

from orchestrator.cli import console
from orchestrator.cli.cluster_notices import using_text, with_kubectl_flags
from orchestrator.cli.config_file import default_data_dir, load_config
from orchestrator.cli.options import PlatformOptions
from orchestrator.doctor import run_checks
from orchestrator.doctor.results import CheckResult
from orchestrator.kube import KubeContext
from orchestrator.server import existing_database_url
from orchestrator.spec import Config


async def doctor(options: PlatformOptions, output: str, *, notify: bool) -> int:
    has_failed = False
    config = load_config(options)
    url = existing_database_url(config, options.data_dir or default_data_dir())
    findings = run_checks(
        config, options.kubeconfig, options.context, _announce, url, notify=notify
    )
    async for found in findings:
        has_failed |= found.status == "failed"
        finding = _with_own_commands(found, config, options)
        print(_as_text(finding) if output == "text" else _as_json(finding), flush=True)
    return int(has_failed)


def _announce(config: Config, context: KubeContext) -> None:
    console.note(using_text(config, context))


def _with_own_commands(found: CheckResult, config: Config, options: PlatformOptions) -> CheckResult:
    """Make the remedy's kubectl commands act on the cluster that was checked."""
    if found.cluster:
        own = config.clusters[found.cluster]
        kubeconfig, context = own.login(options.kubeconfig, options.context)
        options = replace(options, kubeconfig=kubeconfig, context=context)
    return replace(found, remedy=found.remedy and with_kubectl_flags(found.remedy, options))


def _as_json(finding: CheckResult) -> str:
    fields = asdict(finding)
    if not finding.cluster:
        del fields["cluster"]
    return orjson.dumps(fields).decode()


def _as_text(finding: CheckResult) -> str:
    status = console.colour_word(finding.status, sys.stdout) + " " * (8 - len(finding.status))
    cluster = f"[{finding.cluster}] " if finding.cluster else ""
    fix = textwrap.indent(f"\nFix: {finding.remedy}", " " * 8) if finding.remedy else ""
    return f"{status}{cluster}{finding.check}: {finding.message}{fix}"
