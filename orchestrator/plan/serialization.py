"""Turns a plan into JSON and back.

Attempts store this JSON, so the fields of `Plan` and of its parts are a stored format: a new field
needs a default, and none can be renamed.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import orjson

from orchestrator.plan.model import Attempt, Plan, Policy, RolePlan
from orchestrator.plan.sizing import Size
from orchestrator.plan.staging import Download, Staging
from orchestrator.spec.fields import Json
from orchestrator.spec.job import Deps


def plan_to_json(plan: Plan) -> Json:
    text = orjson.dumps(plan, default=_fields_of, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    content: Json = orjson.loads(text)
    if not plan.attempt.sizes:  # Few attempts have any.
        del content["attempt"]["sizes"]
    return content


def plan_from_json(content: Json) -> Plan:
    """Rebuild a plan without validating it: a later Berth's stricter rules must not reject it."""
    parts: Json = {
        "attempt": Attempt(**content["attempt"]),
        "policy": Policy(**content["policy"]),
        "deps": _deps(content["deps"]),
        "staging": _staging(content["staging"]),
        "driver": _role_plan(content["driver"]),
        "executor": _role_plan(content["executor"]),
        **{name: tuple(content[name]) for name in ("args", "python_path", "image_pull_secrets")},
        **{name: tuple(content.get(name, ())) for name in ("env_from_env", "warnings")},
    }
    return Plan(**content | parts)


def _fields_of(part: Any) -> Json:
    """Return only the fields. orjson's own conversion would add cached properties."""
    if isinstance(part, Deps):
        return dict(part)
    return {field.name: getattr(part, field.name) for field in fields(part)}


def _staging(content: Json) -> Staging:
    downloads = tuple(Download(**each) for each in content["downloads"])
    parts: Json = {"deps": _deps(content["deps"]), "downloads": downloads}
    return Staging(**content | parts)


def _role_plan(content: Json) -> RolePlan:
    parts: Json = {"size": Size(**content["size"])}
    return RolePlan(**content | parts)


def _deps(content: Json) -> Deps:
    lists: Json = {name: tuple(items) for name, items in content.items()}
    return Deps.model_construct(**lists)
