"""JSON Schemas of the job file and the config file, for editors.

They are made from the models and parsers that read those files. Whatever Berth accepts, they
accept. They flag unknown keys and ill-formed values, and leave rules across fields to Berth.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from copy import deepcopy
from importlib import resources
from typing import Any, Literal, get_args

import yaml
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema
from pydantic_core import core_schema

from orchestrator.spec import forms
from orchestrator.spec.config import Config
from orchestrator.spec.forms import Schema
from orchestrator.spec.job import Job
from orchestrator.spec.pod_schema import fold_maps
from orchestrator.spec.read.manifest import Manifest
from orchestrator.spec.schema.pod_forms import PodForms
from orchestrator.spec.spark_conf import SparkConf

FileKind = Literal["job", "config"]

_DRAFT = "http://json-schema.org/draft-07/schema#"  # The newest that every editor knows.
_HERE = "#/definitions/"
_FOLDING = (fold_maps, get_args(SparkConf)[1].func)


def json_schema(kind: FileKind) -> Schema:
    """Return the schema of one document of a job file, or of a config file."""
    if kind == "job":
        title, body = "Berth job", _job_file()
    elif kind == "config":
        title, body = "Berth config", _config_file()
    else:
        raise ValueError(f"There is no schema named {kind!r}. Use 'job' or 'config'.")
    return deepcopy({"$schema": _DRAFT, **body, "title": title})


def definitions(*models: type[BaseModel], prefix: str = _HERE) -> dict[str, Schema]:
    """Describe these models and all that they hold, by name, as users may write them."""
    pods = PodForms(lambda name: {"$ref": prefix + name}, _description)
    _, found = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=prefix + "{model}",
        schema_generator=_Generator,
    )
    named: dict[str, Schema] = found["$defs"]
    if Config in models:
        named["Config"]["properties"]["plugins"] = pods.plugins() | _description(
            "Config", "plugins"
        )
    resolved = {name: _resolved(each, pods) for name, each in named.items()}
    return resolved | pods.definitions


def _job_file() -> Schema:
    """As in the reader, `kind` decides what a document is."""
    job, manifest = {"$ref": f"{_HERE}Job"}, {"$ref": f"{_HERE}Manifest"}
    jobs = forms.list_of({"$ref": "#"})
    named = definitions(Job, Manifest)
    named["Manifest"]["properties"]["status"] = _description("Manifest", "status")

    def of_kind(*kinds: str) -> Schema:
        return {"required": ["kind"], "properties": {"kind": {"enum": list(kinds)}}}

    kinds = ["SparkApplication", "SparkApplicationList"]
    by_kind = [
        {"if": of_kind("SparkApplication"), "then": manifest},
        {"if": of_kind("List", "SparkApplicationList"), "then": {"properties": {"items": jobs}}},
        {"if": {"not": {"required": ["kind"]}}, "then": job},
    ]
    return {
        "type": ["object", "array", "null"],
        "items": jobs["items"],
        "if": {"type": "object"},
        "then": {"properties": {"kind": forms.no_typos(kinds)}, "allOf": by_kind},
        "definitions": named,
    }


def _config_file() -> Schema:
    named = definitions(Config)
    return {**forms.or_null(named.pop("Config")), "definitions": named}


@functools.cache
def _descriptions() -> Mapping[str, Mapping[str, str]]:
    text = resources.files(__package__).joinpath("descriptions.yaml").read_text("utf-8")
    table: Mapping[str, Mapping[str, str]] = yaml.safe_load(text)
    return table


def _description(owner: str, field: str) -> Schema:
    text = _descriptions().get(owner, {}).get(field)
    return {"description": text} if text else {}


def _resolved(schema: Any, pods: PodForms) -> Any:
    """Put in the pod types, which pydantic would take for references to models that it lacks."""
    if isinstance(schema, list):
        return [_resolved(each, pods) for each in schema]
    if not isinstance(schema, dict):
        return schema
    rest = {key: _resolved(value, pods) for key, value in schema.items() if key != "podType"}
    return pods.of(schema["podType"]) | rest if "podType" in schema else rest


class _Generator(GenerateJsonSchema):
    """Describes what a field's parser takes, where pydantic would describe what it gives."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        parse, inner = schema["function"]["function"], self.generate_inner(schema["schema"])
        if parse in _FOLDING:
            return forms.whole_or_in_pieces(inner)
        return dict(forms.form_of(parse, inner))

    def model_schema(self, schema: core_schema.ModelSchema) -> Schema:
        described = super().model_schema(schema)
        owners = [each.__name__ for each in reversed(schema["cls"].__mro__)]
        for name, form in described["properties"].items():
            form = form if name in described.get("required", ()) else forms.or_null(form)
            for owner in owners:
                form = form | _description(owner, name)
            described["properties"][name] = form
        described.pop("description", None)  # A docstring is for those who work on Berth.
        return described

    def dict_schema(self, schema: core_schema.DictSchema) -> Schema:
        mapping = forms.map_of(self.generate_inner(schema["values_schema"]))
        keys = self.generate_inner(schema["keys_schema"])
        return mapping | {"propertyNames": keys} if "pattern" in keys else mapping

    def str_schema(self, schema: core_schema.StringSchema) -> Schema:
        return dict(forms.TEXT)

    def float_schema(self, schema: core_schema.FloatSchema) -> Schema:
        return super().float_schema(schema) | {"type": ["number", "string"]}

    def nullable_schema(self, schema: core_schema.NullableSchema) -> Schema:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        """A model's default mostly means "left to the layers below", so descriptions give them."""
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
