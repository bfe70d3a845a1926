"""The types of a job's own fields, each with the parser of its spellings."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from orchestrator.spec.fields import DnsName, EnvName, Line, Model, Size, Text
from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue, parse_model

_LEAST_CAP_MIB = 512


class SecretRef(Model):
    """An environment variable whose value is one key of a Kubernetes Secret."""

    secret: DnsName
    key: Line


@accepts(lambda text_or_secret: fragments.any_of(fragments.TEXT, *text_or_secret["anyOf"]))
def _env_value(value: Any) -> str | SecretRef:
    return (
        parse_model(SecretRef, value) if isinstance(value, dict | SecretRef) else values.text(value)
    )


def _env_schema(variables: fragments.Schema) -> fragments.Schema:
    pair = fragments.object_with(
        {"name": fragments.TEXT, "value": variables["additionalProperties"]}
    )
    return fragments.any_of(variables, fragments.list_of(fragments.any_of(pair, variables)))


@accepts(_env_schema)
def _env_map(value: Any) -> Any:
    """Accept a map, or a container's spelling: a list of `{name: ..., value: ...}`."""
    if isinstance(value, list) and any(isinstance(each, dict) and "name" in each for each in value):
        if not all(isinstance(each, dict) and set(each) == {"name", "value"} for each in value):
            fix = "Write `NAME: text` or `NAME: {secret: ..., key: ...}`, or use `podTemplate`."
            raise InvalidValue.of("In list form, each variable takes just `name` and `value`.", fix)
        return {values.text(each["name"]): each["value"] for each in value}
    return merge_map_list(value)


def _sizing_cap(size: str) -> str:
    if (mib := values.mebibytes(size)) < _LEAST_CAP_MIB:
        fix = "Give the most for one pod, such as 32g. A bare number is MiB."
        raise InvalidValue.of(f"It must be at least {_LEAST_CAP_MIB} MiB, and is {mib} MiB.", fix)
    return size


@accepts({"enum": ["3", 3]})
def _python_version(value: Any) -> str:
    if (version := values.text(value)) == "3":
        return version
    if version.startswith("2"):
        raise InvalidValue.of(
            "Spark dropped Python 2 in version 3.1.", 'Port the job, and write "3".'
        )
    fix = 'Write "3". The image, or `spark.pyspark.python`, picks the interpreter.'
    raise values.not_a(version, "a major version", fix)


@accepts(fragments.pattern(r"v?[0-9]+\.[0-9]+.*", "Write it as 3.5.3 or 4.0.0.", "number"))
def _spark_version(value: Any) -> str:
    version = values.text(value).removeprefix("v")
    if not re.fullmatch(r"[0-9]{1,2}\.[0-9]{1,2}(\.[0-9]+)?([-+.][\w.+-]{1,40})?", version):
        raise values.not_a(version, "a Spark version", "Write it as 3.5.3 or 4.0.0.")
    if int(version.partition(".")[0]) < 3:
        raise InvalidValue.of(
            f"Spark {version} has no pod templates.",
            "Use an image with Spark 3.5 or 4, and write its version.",
        )
    return version


@accepts(
    fragments.any_of(fragments.schema_of(values.whole_number(0)), fragments.choice("unlimited"))
)
def _retries(value: Any) -> int | str:
    if values.text(value).lower() == "unlimited":
        return "unlimited"
    return values.whole_number(0, fix="Write a count, or `unlimited`.")(value)


@accepts(fragments.one_or_list)
def _arguments(value: Any) -> Any:
    """Accept a single word in place of a list. Text with spaces is ambiguous, and is refused."""
    if isinstance(value, str) and len(value.split()) == 1:
        return [value]
    return value


def _secret_names_schema(names: fragments.Schema) -> fragments.Schema:
    named = {"type": "object", "properties": {"name": names["items"]}, "required": ["name"]}
    return fragments.one_or_list(fragments.list_of(fragments.any_of(names["items"], named)))


@accepts(_secret_names_schema)
def _secret_names(value: Any) -> Any:
    """Accept one name, a list of names, or a pod's spelling: `[{name: ...}]`."""
    items = value if isinstance(value, list | tuple) else [value]
    return [each.get("name", each) if isinstance(each, dict) else each for each in items]


@accepts(fragments.one_or_list)
def _pip_requirements(value: Any) -> Any:
    """Accept one requirement or a list, and read `-r FILE` as the file."""
    items = value if isinstance(value, list | tuple) else [value]
    listed = [re.sub(r"^(-r|--requirement)[ =]+", "", values.text(item)) for item in items]
    if option := next((item for item in listed if item.startswith("-")), None):
        raise InvalidValue.of(f"{option} is an option of pip's.", "Put it in a requirements file.")
    return listed


Env = Annotated[
    dict[EnvName, Annotated[str | SecretRef, BeforeValidator(_env_value)]],
    BeforeValidator(_env_map),
]
Arguments = Annotated[tuple[Text, ...], BeforeValidator(_arguments)]
PullSecrets = Annotated[tuple[DnsName, ...], BeforeValidator(_secret_names)]
PythonVersion = Annotated[str, BeforeValidator(_python_version)]
SparkVersion = Annotated[str, BeforeValidator(_spark_version)]
Retries = Annotated[int | Literal["unlimited"], BeforeValidator(_retries)]
SizingMode = Annotated[
    Literal["advise", "auto", "off"], BeforeValidator(values.one_of_or_off("advise", "auto"))
]
SizingCap = Annotated[Size, AfterValidator(_sizing_cap)]
ExecutorsOrZero = Annotated[int, BeforeValidator(values.whole_number(0, values.MAX_EXECUTORS))]
Priority = Annotated[int, BeforeValidator(values.whole_number(-values.INT32_MAX))]
Digest = Annotated[str, BeforeValidator(values.sha256)]
PipRequirements = Annotated[tuple[Line, ...], BeforeValidator(_pip_requirements)]
