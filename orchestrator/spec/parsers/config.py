"""The types of the config's own fields, each with the parser of its spellings."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from orchestrator.spec.parsers import values
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts


def _enabled_names_schema(names: fragments.Schema) -> fragments.Schema:
    switches = fragments.map_of(fragments.schema_of(values.boolean))
    return fragments.any_of(names, {**switches, "propertyNames": names["items"]})


@accepts(_enabled_names_schema)
def _enabled_names(value: Any) -> Any:
    """Accept a list of names, or a map of names to booleans: `{hostPath: true}`."""
    return (
        [key for key, on in value.items() if values.boolean(on)]
        if isinstance(value, dict)
        else value
    )


_privilege = values.one_of(
    "hostPath", "privileged", "hostNamespaces", "nodeName", "submissionConf", "local"
)


@accepts(fragments.any_of(fragments.choice("enforce", "warn", "off"), {"enum": [False, "false"]}))
def _placement_mode(value: Any) -> str:
    # Tools that follow YAML 1.1 read `off` as false, and write it back so.
    return values.one_of("enforce", "warn", "off")("off" if value in (False, "false") else value)


@accepts(fragments.or_null)
def null_as_empty(value: Any) -> Any:
    """Read an entry with nothing after its colon, such as `etl:`, as one with all defaults."""
    return {} if value is None else value


HttpUrl = Annotated[
    str, BeforeValidator(values.matching(r"https?://\S+", "a URL", "Start it with http(s)://."))
]
BundleStore = Annotated[
    str,
    BeforeValidator(
        values.matching(
            r"(https?|s3a?)://\S+",
            "a place for bundles",
            "Give `s3://BUCKET/PREFIX`, or the URL at which pods reach this server.",
        )
    ),
]
PlacementMode = Annotated[Literal["enforce", "warn", "off"], BeforeValidator(_placement_mode)]
Privileges = Annotated[
    tuple[Annotated[str, BeforeValidator(_privilege)], ...], BeforeValidator(_enabled_names)
]
