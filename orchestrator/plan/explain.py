"""Says which layer each value of a plan came from."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import orjson
from pydantic.alias_generators import to_camel

from orchestrator.plan.affinity import REQUIRED
from orchestrator.plan.layers import BERTH, JOB, scalar
from orchestrator.plan.model import Attempt
from orchestrator.plan.planner import Draft, draft_plan
from orchestrator.plan.template_parts import TemplatePart
from orchestrator.spec import Config, Job
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.job import Settings
from orchestrator.spec.pod_settings import SPARK, SPARK_CONTAINERS
from orchestrator.spec.spark_conf import K8S


@dataclass(frozen=True)
class Origin:
    """One value of a plan, and the layer that gave it."""

    path: str
    value: Any
    source: str


def explain(config: Config, job: Job, attempt: Attempt | None = None) -> list[Origin]:
    """Plan the job, and return each value of the plan with its source."""
    return explain_draft(draft_plan(config, job, attempt or Attempt()), config)


def explain_draft(draft: Draft, config: Config) -> list[Origin]:
    plan = draft.plan
    origins = list(_job_origins(draft, config))
    origins += (Origin(f"sparkConf.{key}", *draft.conf[key]) for key in sorted(plan.conf))
    for role in ROLES:
        origins.append(Origin(f"{role}.memory", plan.role(role).size.memory_sum, "spark"))
        template = plan.role(role).template
        image = {"spec": {"containers": [{"name": SPARK, "image": plan.role(role).image}]}}
        leaves = [*_leaves(image if plan.role(role).image else {}), *_leaves(template)]
        distinct = {(path, _text(value)): value for path, value in leaves}
        sources = _sources(draft.parts[role])
        origins += (
            Origin(f"{role}.{path}", value, sources.get((path, text), BERTH))
            for (path, text), value in distinct.items()
        )
    return origins


def _job_origins(draft: Draft, config: Config) -> Iterator[Origin]:
    plan, policy = draft.plan, draft.plan.policy

    def source(field: str, item: object = None) -> str:
        if field == "priority" and policy.priority != scalar(draft.layers, field, 0):
            return f"queues.{policy.queue}.maxPriority"
        for layer in reversed(draft.layers):
            value = _field(layer.settings, field)
            if (item in value) if item else isinstance(value, str | int | float):
                return layer.source
        return BERTH

    given = "config" if "namespace" in config.model_fields_set else BERTH
    yield Origin("namespace", *draft.conf.get(f"{K8S}.namespace", (plan.namespace, given)))
    if pull_policy := draft.conf.get(f"{K8S}.container.image.pullPolicy"):
        yield Origin("imagePullPolicy", *pull_policy)
    own = {"main": plan.main, "mainClass": plan.main_class, "args": list(plan.args)}
    yield from (Origin(field, value, JOB) for field, value in own.items() if value)
    for field, value in {
        "type": plan.type,
        "spark_version": plan.spark_version,
        "queue": policy.queue,
        "priority": policy.priority,
        "interruptible": plan.on_spot,
        "retries": "unlimited" if policy.retries is None else policy.retries,
        "timeout": policy.timeout,
        "cleanup_after": policy.cleanup_after,
        "sizing": plan.sizing,
        "sizing_cap": scalar(draft.layers, "sizing_cap"),
        "proxy_user": plan.proxy_user,
        "pod_security": scalar(draft.layers, "pod_security"),
        "executor.min_instances": plan.min_instances,
    }.items():
        if value is not None:
            yield Origin(_as_camel_case(field), value, source(field))
    lists = {f"deps.{name}": items for name, items in plan.deps}
    lists |= {"image_pull_secrets": plan.image_pull_secrets, "python_path": plan.python_path}
    for field, items in lists.items():
        yield from (Origin(_as_camel_case(field), item, source(field, item)) for item in items)
    sources = _sources(draft.operator_parts)
    for path, value in _leaves(plan.operator_options):
        yield Origin(f"operator.{path}", value, sources[path, _text(value)])


@functools.cache
def _as_camel_case(field: str) -> str:
    return ".".join(map(to_camel, field.split(".")))


def _field(settings: Settings, field: str) -> Any:
    value: Any = settings
    for name in field.split("."):
        value = getattr(value, name, None)
    return value


def _sources(parts: Sequence[TemplatePart]) -> dict[tuple[str, bytes], str]:
    return {
        (path, _text(value)): part.source
        for part in parts
        for path, value in _leaves(part.template)
    }


def _text(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def _leaves(content: Json, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the smallest pieces that a layer can contribute."""
    for key, value in content.items():
        path = f"{prefix}{key}"
        if key == REQUIRED and isinstance(value, dict):
            for term in value["nodeSelectorTerms"]:
                yield from _leaves(term, f"{prefix}required.")
        elif key in ("containers", "initContainers"):
            for container in value:
                name = SPARK if container["name"] in SPARK_CONTAINERS else container["name"]
                rest = {field: item for field, item in container.items() if field != "name"}
                yield from _leaves(rest, f"{path}[{name}].")
        elif isinstance(value, dict):
            yield from _leaves(value, f"{path}.")
        elif isinstance(value, list | tuple) and key not in ("args", "command"):
            yield from ((path, item) for item in value)
        else:
            yield path, value
