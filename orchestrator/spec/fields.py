"""The base of every spec model, and the types of their fields."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from orchestrator.spec import forms, values
from orchestrator.spec.findings import refused
from orchestrator.spec.forms import accepting
from orchestrator.spec.pod_schema import fold_maps, pod_part

Json = dict[str, Any]
RoleName = Literal["driver", "executor"]
ROLES: tuple[RoleName, ...] = ("driver", "executor")


class Model(BaseModel):
    """Frozen, but only shallowly: whoever builds on a model copies its maps and lists."""

    model_config = ConfigDict(
        alias_generator=to_camel, extra="forbid", frozen=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_unset(cls, content: Any) -> Any:
        if isinstance(content, dict):
            known = cls.model_fields.values()
            unset = [key for key, value in content.items() if value is None]
            for key in unset:
                if any(key == field.alias for field in known):
                    content = {name: value for name, value in content.items() if name != key}
        return content

    def to_json(self) -> Json:
        """Return a fresh document that reads back as an equal model."""
        return self.model_dump(
            mode="json", by_alias=True, exclude_unset=True, exclude_defaults=True
        )


def empty_map() -> Any:
    return Field(default_factory=dict)


@accepting(forms.alone_or_listed)
def _alone_or_listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _positive(parse: Callable[[Any], float]) -> Callable[[Any], float]:
    @accepting(forms.form_of(parse))
    def check(value: Any) -> float:
        if not (amount := parse(value)):
            raise refused("This must be more than zero.", "Raise it, or leave it out.")
        return amount

    return check


_item = values.matching(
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

Lines = Annotated[tuple[Line, ...], BeforeValidator(_alone_or_listed)]
Items = Annotated[
    tuple[Annotated[str, BeforeValidator(_item)], ...], BeforeValidator(_alone_or_listed)
]
TextMap = Annotated[dict[Line, Text], BeforeValidator(fold_maps)]
Labels = Annotated[dict[LabelKey, LabelValue], BeforeValidator(fold_maps)]
Annotations = Annotated[dict[LabelKey, Text], BeforeValidator(fold_maps)]
Quantities = dict[LabelKey, Quantity]

PodTemplate = Annotated[Json, BeforeValidator(pod_part("PodTemplateSpec"))]
Tolerations = Annotated[tuple[Json, ...], BeforeValidator(pod_part("[Toleration]"))]
Requirement = Annotated[Json, BeforeValidator(pod_part("NodeSelectorRequirement"))]
