"""The base class of every spec model, and the field types that several models use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from orchestrator.spec.parsers import values
from orchestrator.spec.parsers.pod import pod_parser
from orchestrator.spec.parsers.values import merge_map_list
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts
from orchestrator.spec.validation import InvalidValue

Json = dict[str, Any]
RoleName = Literal["driver", "executor"]
ROLES: tuple[RoleName, ...] = ("driver", "executor")
MAX_CLUSTERS = 64


class Model(BaseModel):
    """A frozen model whose fields are written in camelCase, and which refuses unknown ones.

    Its maps and lists are still mutable, so code that builds on them must copy them first.
    """

    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, content: Any) -> Any:
        """Drop known fields that are null, as YAML reads `driver:` with nothing after it."""
        if not isinstance(content, dict) or None not in content.values():
            return content
        known = written_names(cls)
        return {key: it for key, it in content.items() if it is not None or key not in known}

    def to_json(self) -> Json:
        """Return the fields that differ from their defaults, as a new document that reads back."""
        return self.model_dump(
            mode="json", by_alias=True, exclude_defaults=True, exclude_unset=True
        )


@functools.cache
def written_names(model: type[Model]) -> frozenset[str | None]:
    """Return the names of a model's fields as a file has them."""
    return frozenset(field.alias for field in model.model_fields.values())


def empty_map() -> Any:
    return Field(default_factory=dict)


@accepts(fragments.one_or_list)
def _text_as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


@accepts(fragments.one_or_list)
def _names_as_list(value: Any) -> Any:
    if isinstance(value, str) and "," in value:
        raise InvalidValue.of("This is not one name.", "For several, write a list: [east, west].")
    if value == []:  # As a template may leave it, and it must not widen the choice.
        raise InvalidValue.of("This names no cluster.", "Name one, or leave it out to allow all.")
    return _text_as_list(value)


def _few_clusters(names: tuple[str, ...]) -> tuple[str, ...]:
    if len(names) > MAX_CLUSTERS:
        problem = f"This names {len(names):,} clusters, and the limit is {MAX_CLUSTERS}."
        raise InvalidValue.of(problem, "Name fewer, or leave it out to allow all.")
    return tuple(dict.fromkeys(names))


def _positive(parse: Callable[[Any], float]) -> Callable[[Any], float]:
    @accepts(fragments.schema_of(parse))
    def check(value: Any) -> float:
        if not (amount := parse(value)):
            raise InvalidValue.of("This must be more than zero.", "Raise it, or leave it out.")
        return amount

    return check


_comma_free_item = values.matching(
    r"[^,\x00-\x1f]+", "one item", "Spark splits at commas, so list each item by itself."
)

Text = Annotated[str, BeforeValidator(values.text)]
Line = Annotated[str, BeforeValidator(values.one_line)]
Flag = Annotated[bool, BeforeValidator(values.boolean)]
Count = Annotated[int, BeforeValidator(values.whole_number(0))]
Positive = Annotated[int, BeforeValidator(values.whole_number(1))]
Cores = Annotated[int, BeforeValidator(values.cores)]
Executors = Annotated[int, BeforeValidator(values.executors)]
Size = Annotated[str, BeforeValidator(values.size)]
Quantity = Annotated[str, BeforeValidator(values.quantity)]
Factor = Annotated[str, BeforeValidator(values.factor)]
Seconds = Annotated[float, BeforeValidator(values.seconds)]
Timeout = Annotated[float, BeforeValidator(_positive(values.seconds))]
DnsLabel = Annotated[str, BeforeValidator(values.dns_label)]
DnsName = Annotated[str, BeforeValidator(values.dns_name)]
Image = Annotated[str, BeforeValidator(values.image)]
PullPolicy = Annotated[str, BeforeValidator(values.pull_policy)]
EnvName = Annotated[str, BeforeValidator(values.env_name)]
LabelKey = Annotated[str, BeforeValidator(values.label_key)]
LabelValue = Annotated[str, BeforeValidator(values.label_value)]

Lines = Annotated[tuple[Line, ...], BeforeValidator(_text_as_list)]
Items = Annotated[
    tuple[Annotated[str, BeforeValidator(_comma_free_item)], ...], BeforeValidator(_text_as_list)
]
ClusterNames = Annotated[
    tuple[DnsLabel, ...], BeforeValidator(_names_as_list), AfterValidator(_few_clusters)
]
TextMap = Annotated[dict[Line, Text], BeforeValidator(merge_map_list)]
Labels = Annotated[dict[LabelKey, LabelValue], BeforeValidator(merge_map_list)]
Annotations = Annotated[dict[LabelKey, Text], BeforeValidator(merge_map_list)]
Quantities = dict[LabelKey, Quantity]

PodTemplate = Annotated[Json, BeforeValidator(pod_parser("PodTemplateSpec"))]
Tolerations = Annotated[tuple[Json, ...], BeforeValidator(pod_parser("[Toleration]"))]
Requirement = Annotated[Json, BeforeValidator(pod_parser("NodeSelectorRequirement"))]
