"""Builds the parts of a route's OpenAPI description."""

from __future__ import annotations

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from orchestrator.spec.fields import Json

TEXT, FLAG, OFFSET = {"type": "string"}, {"type": "boolean"}, {"type": "integer", "minimum": 0}
PAGE_SIZE = {"type": "integer", "minimum": 1, "maximum": 1000, "default": 100}


def route(
    summary: str,
    parameters: list[Json],
    answers: dict[int, Json],
    body: Json | None = None,
    *,
    name: str = "",
    description: str = "",
    meanings: Mapping[int, str] | None = None,
    headers: Mapping[str, str] | None = None,
) -> Json:
    """Describe an operation, whose id is `name`. `meanings` says when each status is given."""
    problem = {"application/problem+json": {"schema": ref("Problem")}}
    sent = {key: {"description": text, "schema": TEXT} for key, text in (headers or {}).items()}
    responses: Json = {}
    for code in sorted({*answers, *(meanings or {})}):
        meaning = (meanings or {}).get(code, HTTPStatus(code).phrase)
        details = {
            "content": answers.get(code, problem),
            "headers": sent if code in answers else {},
        }
        responses[str(code)] = {"description": meaning, **_given(details)}
    responses["default"] = {"description": "A cause and a remedy.", "content": problem}
    request = body and {"required": True, "content": body}
    return _given(
        {
            "operationId": name,
            "summary": summary,
            "description": description,
            "parameters": parameters,
            "requestBody": request,
            "responses": responses,
        }
    )


def parameter(
    name: str, place: str, schema: Mapping[str, Any] = TEXT, description: str = ""
) -> Json:
    described = _given({"description": description})
    return {"name": name, "in": place, "required": place == "path", "schema": schema, **described}


def as_json(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}


def ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _given(fields: Json) -> Json:
    return {key: value for key, value in fields.items() if value}
