"""`berth render`: prints a job's SparkApplication, its pods, or the source of each setting."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import orjson

from orchestrator import plan as planning
from orchestrator.backends.kubernetes.rules import cluster_faults, direct_faults
from orchestrator.backends.operator import application
from orchestrator.cli import console
from orchestrator.cli.config_file import load_config
from orchestrator.cli.job_files import PackedJob, for_a_slot_now, pack_jobs
from orchestrator.cli.options import JobOverrides, PlatformOptions
from orchestrator.cli.origins import origins_table
from orchestrator.cli.yaml_output import to_yaml
from orchestrator.errors import InvalidInput
from orchestrator.plan.planner import plan_new_job
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import ROLES, Json

_SIZED_BY_SERVER = (
    "These are the sizes as written, which a server may change under `sizing: auto`. "
    "`berth status ID --explain` shows what a job was given."
)


def render(
    file: str,
    args: Sequence[str],
    overrides: JobOverrides,
    options: PlatformOptions,
    output: str,
    *,
    pods: bool,
    explain: bool,
) -> int:
    if pods and explain:
        raise InvalidInput.of("--pods and --explain each replace the output.", "Give one of them.")
    config = load_config(options)
    documents = [
        _render_job(config, for_a_slot_now(each), pods, explain)
        for each in pack_jobs(file, args, overrides)
    ]
    if output == "json":
        print("\n".join(orjson.dumps(each).decode() for each in documents))
    elif explain and output == "text":
        print("\n\n".join(origins_table(each["values"]) for each in documents))
    elif pods and output == "text":
        pretty = (orjson.dumps(each, option=orjson.OPT_INDENT_2).decode() for each in documents)
        print("\n---\n".join(pretty))
    else:
        print(to_yaml(documents), end="")
    return 0


def _on_first_cluster(config: Config, job: Job) -> Config:
    """Return the config of the first cluster that the job may use, and name any others."""
    if not config.clusters:
        return config
    config.require_clusters(job)
    first, *others = config.clusters_of(job)
    if others:
        console.note(
            f"This is {job.title} on the cluster {first}. It may also run on "
            f"{', '.join(others)}: to see that, add `--set cluster={others[0]}`."
        )
    return config.for_cluster(first)


def _render_job(config: Config, packed: PackedJob, pods: bool, explain: bool) -> Json:
    with packed.document.locating():
        config = _on_first_cluster(config, packed.job)
        plan = plan_new_job(config, packed.job)
        faults = direct_faults(plan) if config.backend == "direct" else cluster_faults(plan)
        if faults and config.backend in ("direct", "operator"):
            raise InvalidInput(faults)
    console.warn(*map(packed.document.locate, faults), *plan.warnings)
    if plan.sizing == "auto":
        console.note(_SIZED_BY_SERVER)
    if explain:
        origins = planning.explain(config, packed.job)
        return {"name": packed.job.title, "values": [asdict(origin) for origin in origins]}
    if pods:
        return {role: planning.predict_pod(plan, role) for role in ROLES}
    return application.render(plan)
