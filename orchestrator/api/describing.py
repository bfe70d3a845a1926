"""The pieces that an OpenAPI description of a route is made of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from orchestrator.spec.fields import Json

TEXT, FLAG, OFFSET = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}


def route(
    summary: str, parameters: list[Json], answers: dict[int, Json], body: Json | None = None
) -> Json:
    problem = {"application/problem+json": {"schema": ref("Problem")}}
    responses = {
        str(code): {"description": summary, "content": each} for code, each in answers.items()
    }
    responses["default"] = {"description": "A cause and a remedy", "content": problem}
    request = {"requestBody": {"required": True, "content": body}} if body else {}
    return {"summary": summary, "parameters": parameters, "responses": responses, **request}


def parameter(name: str, place: str, schema: Mapping[str, Any] = TEXT) -> Json:
    return {"name": name, "in": place, "required": place == "path", "schema": schema}


def as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}
