"""Builds the JSON Schemas of the job file and the config file, for editors.

They come from the models and parsers that read those files, so they accept whatever Berth does.
They flag unknown keys and ill-formed values, but not conflicts between fields.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from copy import deepcopy
from importlib import resources
from typing import Any, Literal

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from orchestrator.spec.config import Config
from orchestrator.spec.job import Job
from orchestrator.spec.parsers.spark_conf import parse_conf
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.read.manifest import Manifest
from orchestrator.spec.read.scheduled_application import ScheduledSpec
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import Schema
from orchestrator.spec.schema.pods import PodSchemas

FileKind = Literal["job", "config"]

_DRAFT = "http://json-schema.org/draft-07/schema#"  # The newest that every editor supports.
_DEFINITIONS = "#/definitions/"
# Generated API clients name their classes after definitions, so these names must not change.
_DEFINITION_BY_MODEL = {"RoleSettings": "Role", "ExecutorSettings": "Executor"}
_MAP_LIST_PARSERS = (merge_map_list, parse_conf)


def json_schema(kind: FileKind) -> Schema:
    """Return the schema of one document of a job file, or of a config file."""
    if kind == "job":
        title, body = "Berth job", _job_file_schema()
    elif kind == "config":
        title, body = "Berth config", _config_file_schema()
    else:
        raise ValueError(f"There is no schema named {kind!r}. Use 'job' or 'config'.")
    return deepcopy({"$schema": _DRAFT, **body, "title": title})


def definitions(*models: type[BaseModel], prefix: str = _DEFINITIONS) -> dict[str, Schema]:
    """Return, by name, the schemas of these models and of every type that they refer to."""
    pods = PodSchemas(lambda name: {"$ref": prefix + name}, _description)
    _, found = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=prefix + "{model}",
        schema_generator=_InputSchemaGenerator,
    )
    named: dict[str, Schema] = found["$defs"]
    if Config in models:
        named["Config"]["properties"]["plugins"] = pods.plugins() | _description(
            "Config", "plugins"
        )
    resolved = {name: _with_pod_types(each, pods) for name, each in named.items()}
    return resolved | pods.definitions


def _job_file_schema() -> Schema:
    """Describe a job, a manifest or a list of them. As in the reader, `kind` decides."""
    job, manifest = {"$ref": f"{_DEFINITIONS}Job"}, {"$ref": f"{_DEFINITIONS}Manifest"}
    jobs = fragments.list_of({"$ref": "#"})
    named = definitions(Job, Manifest, ScheduledSpec)
    named["Manifest"]["properties"]["status"] = _description("Manifest", "status")
    scheduled = deepcopy(named["Manifest"])
    scheduled["properties"]["spec"] |= {"$ref": f"{_DEFINITIONS}ScheduledSpec"}
    template = {"$ref": f"{_DEFINITIONS}ManifestSpec", **_description("ScheduledSpec", "template")}
    named["ScheduledSpec"]["properties"]["template"] = template

    def of_kind(*kinds: str) -> Schema:
        return {"required": ["kind"], "properties": {"kind": {"enum": list(kinds)}}}

    manifests = ["SparkApplication", "ScheduledSparkApplication"]
    kinds = [*manifests, *(lists := [f"{kind}List" for kind in manifests])]
    by_kind = [
        {"if": of_kind("SparkApplication"), "then": manifest},
        {"if": of_kind("ScheduledSparkApplication"), "then": scheduled},
        {"if": of_kind("List", *lists), "then": {"properties": {"items": jobs}}},
        {"if": {"not": {"required": ["kind"]}}, "then": job},
    ]
    return {
        "type": ["object", "array", "null"],
        "items": jobs["items"],
        "if": {"type": "object"},
        "then": {"properties": {"kind": fragments.no_near_misses(kinds)}, "allOf": by_kind},
        "definitions": named,
    }


def _config_file_schema() -> Schema:
    named = definitions(Config)
    return {**fragments.or_null(named.pop("Config")), "definitions": named}


@functools.cache
def _descriptions() -> Mapping[str, Mapping[str, str]]:
    text = resources.files(__package__).joinpath("descriptions.yaml").read_text("utf-8")
    table: Mapping[str, Mapping[str, str]] = yaml.safe_load(text)
    return table


def _description(owner: str, field: str) -> Schema:
    """Return a field's text from descriptions.yaml, as a schema to merge into the field's."""
    text = _descriptions().get(owner, {}).get(field)
    return {"description": text} if text else {}


def _with_pod_types(schema: Any, pods: PodSchemas) -> Any:
    """Replace each `podType` marker with that type's schema.

    Parsers can't give a `$ref` themselves, as pydantic would look for a model of that name.
    """
    if isinstance(schema, list):
        return [_with_pod_types(each, pods) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: _with_pod_types(value, pods) for key, value in schema.items() if key != "podType"}
    return pods.of(schema["podType"]) | rest if "podType" in schema else rest


class _InputSchemaGenerator(GenerateJsonSchema):
    """Describes each field by what its parser accepts, and not by the type that it returns."""

    def normalize_name(self, name: str) -> str:
        return _DEFINITION_BY_MODEL.get(name) or super().normalize_name(name)

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        parse, inner = schema["function"]["function"], self.generate_inner(schema["schema"])
        if parse in _MAP_LIST_PARSERS:
            return fragments.map_or_list_of_maps(inner)
        return dict(fragments.schema_of(parse, inner))

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        described = super().model_schema(schema)
        owners = [each.__name__ for each in reversed(schema["cls"].__mro__)]
        for name, field_schema in described["properties"].items():
            field_schema = (
                field_schema
                if name in described.get("required", ())
                else fragments.or_null(field_schema)
            )
            for owner in owners:
                field_schema = field_schema | _description(owner, name)
            described["properties"][name] = field_schema
        described["title"] = self.normalize_name(described["title"])
        described.pop("description", None)  # That is the docstring, which is for developers.
        return described

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        mapping = fragments.map_of(self.generate_inner(schema["values_schema"]))
        keys = self.generate_inner(schema["keys_schema"])
        return mapping | {"propertyNames": keys} if "pattern" in keys else mapping

    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        return dict(fragments.TEXT)

    def float_schema(self, schema: core_schema.FloatSchema) -> Schema:
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        """Leave out defaults. Most are None, for "not set", and descriptions give the real ones."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
