"""The types of the config's own fields, each with the parser of its spellings."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from orchestrator.spec.messages import describe_value
from orchestrator.spec.parsers import values
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue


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
    "hostPath", "privileged", "hostNamespaces", "nodeName", "submissionConf", "exposure", "local"
)


@accepts(fragments.or_null)
def null_as_empty(value: Any) -> Any:
    """Read an entry with nothing after its colon, such as `etl:`, as one with all defaults."""
    return {} if value is None else value


@accepts(lambda number: number)
def _weight(value: Any) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (number := float(values.text(value))) < math.inf:
            return number
    problem = f"{describe_value(value)} is not a number above 0."
    raise InvalidValue.of(problem, "Write one, as in 2 or 0.5.")


def _url(parse: Callable[[Any], str]) -> BeforeValidator:
    """Extend a parser of text with a check of the URL's host and port."""

    @accepts(fragments.schema_of(parse))
    def check(value: Any) -> str:
        values.check_address(url := parse(value))
        return url

    return BeforeValidator(check)


_http_url = values.matching(r"https?://\S+", "a URL", "Start it with http(s)://.")
_public_url = values.matching(
    r"https?://[A-Za-z0-9._:\[\]-]{1,260}(/[A-Za-z0-9._~%/-]{0,200})?",
    "a scheme and a host, perhaps with a path",
    "Write it as in https://berth.example.com, with no login, `?` or `#`.",
)
_ui_url = values.matching(
    r"https?://(([A-Za-z0-9.-]|\{id\}){1,253}|\[[0-9A-Fa-f:]{2,39}\])(:[0-9]{1,5})?/?",
    "a scheme and a host, with no path",
    "Write it as in https://spark.example.com, or https://{id}.spark.example.com.",
)
_bundle_store = values.matching(
    r"(https?|s3a?)://\S+",
    "a place for bundles",
    "Give `s3://BUCKET/PREFIX`, or the URL at which pods reach this server.",
)

Weight = Annotated[float, Field(gt=0), BeforeValidator(_weight)]
HttpUrl = Annotated[str, _url(_http_url)]
WebAddress = Annotated[str, _url(values.one_line)]  # Flyte's configs may leave the scheme out.
PublicUrl = Annotated[str, _url(_public_url)]
UiUrl = Annotated[str, _url(_ui_url)]
BundleStore = Annotated[str, _url(_bundle_store)]
PlacementMode = Annotated[
    Literal["enforce", "warn", "off"], BeforeValidator(values.one_of_or_off("enforce", "warn"))
]
Privileges = Annotated[
    tuple[Annotated[str, BeforeValidator(_privilege)], ...], BeforeValidator(_enabled_names)
]
