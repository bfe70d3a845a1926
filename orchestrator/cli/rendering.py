"""`render`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import orjson
import yaml

from orchestrator import plan as planning
from orchestrator.backends.kubernetes.rules import cluster_faults, direct_faults
from orchestrator.backends.operator import application
from orchestrator.cli import console
from orchestrator.cli.loading import Packed, load_config, pack_jobs
from orchestrator.cli.options import Changes, Platform
from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.spec.fields import ROLES, Json


def render(
    file: str,
    args: Sequence[str],
    changes: Changes,
    platform: Platform,
    output: str,
    *,
    pods: bool,
    explain: bool,
) -> int:
    if pods and explain:
        raise InvalidInput.of("--pods and --explain each replace the output.", "Give one of them.")
    config = load_config(platform)
    documents = [_render(config, each, pods, explain) for each in pack_jobs(file, args, changes)]
    if output == "json":
        print("\n".join(orjson.dumps(each).decode() for each in documents))
    elif explain and output == "text":
        print("\n\n".join(_explanation(each["values"]) for each in documents))
    elif pods and output == "text":
        pretty = (orjson.dumps(each, option=orjson.OPT_INDENT_2).decode() for each in documents)
        print("\n---\n".join(pretty))
    else:
        print(to_yaml(documents), end="")
    return 0


def to_yaml(documents: Sequence[Json]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Also quote what only kubectl's YAML takes for a number or a boolean: `1e3`, `y`."""
        is_risky = re.fullmatch(r"[yYnN]|[-+]?[\d._]+([eE][-+]?\d+)?|0o\d+", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="'" if is_risky else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _render(config: Config, packed: Packed, pods: bool, explain: bool) -> Json:
    with packed.document.locating():
        plan = planning.make_plan(config, packed.job)
        faults = direct_faults(plan) if config.backend == "direct" else cluster_faults(plan)
        if faults and config.backend in ("direct", "operator"):
            raise InvalidInput(faults)
    console.warn(*map(packed.document.locate, faults))
    if explain:
        origins = planning.explain(config, packed.job)
        return {"name": packed.job.title, "values": [asdict(origin) for origin in origins]}
    if pods:
        return {role: planning.predict_pod(plan, role) for role in ROLES}
    return application.render(plan)


def _explanation(origins: list[Json]) -> str:
    def text(value: Any) -> str:
        return (
            value
            if isinstance(value, str) and value.isprintable()
            else orjson.dumps(value).decode()
        )

    rows = [(each["source"], f"{each['path']}: {text(each['value'])}") for each in origins]
    return console.table([("FROM", "VALUE"), *rows])
