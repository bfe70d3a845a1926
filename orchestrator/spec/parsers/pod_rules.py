"""The API server's validation rules for a pod, beyond the types of its fields.

They are checked at submission. Otherwise the API server would refuse an executor much later, and
only the driver's log would say why.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.errors import Fault
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector, InvalidValue

Parser = Callable[[Any], Any]


def _map_of(key: Parser, value: Parser) -> Parser:
    def parse(mapping: Mapping[str, Any]) -> dict[str, Any]:
        collector, result = FaultCollector(), {}
        for name, item in mapping.items():
            if item is not None:  # `PodReader` has already reported it.
                with collector.at(name):
                    result[key(name)] = value(item)
        collector.raise_if_invalid()
        return result

    return parse


def _unique_names(items: list[dict[str, Any] | None]) -> Any:
    names: set[str] = set()
    for index, item in enumerate(items):
        if item and (name := item.get("name")):
            if name in names:
                raise InvalidValue(
                    Fault((index,), f"`{name}` is listed twice.", "Keep one of the two.")
                )
            names.add(name)
    return items


def _check_toleration(toleration: Mapping[str, Any]) -> None:
    exists = toleration.get("operator") == "Exists"
    if exists and toleration.get("value"):
        raise InvalidValue.of(
            "`Exists` takes no value.", "Remove `value`, or use `operator: Equal`."
        )
    if not exists and not toleration.get("key"):
        raise InvalidValue.of(
            "This has no key.", "Add `key`, or `operator: Exists` to tolerate anything."
        )
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        raise InvalidValue.of(
            "`tolerationSeconds` needs `effect: NoExecute`.", "Add it, or drop the time."
        )


def _check_requirement(requirement: Mapping[str, Any]) -> None:
    """Check that the values suit the operator, and normalise the number of `Gt` or `Lt`."""
    operator, given = requirement["operator"], requirement.get("values", [])
    if operator in ("In", "NotIn") and not given:
        raise InvalidValue.of(f"`{operator}` needs values.", "Add `values`, or use `Exists`.")
    if operator in ("Exists", "DoesNotExist") and given:
        raise InvalidValue.of(
            f"`{operator}` takes no values.", "Remove `values`, or use `In` or `NotIn`."
        )
    if operator in ("Gt", "Lt"):
        if len(given) != 1:
            raise InvalidValue.of(
                f"`{operator}` takes one value.", "Give one whole number in `values`."
            )
        given[0] = str(values.whole_number(-(2**63), 2**63 - 1)(given[0]))


def _check_node_selector(selector: Mapping[str, Any]) -> None:
    if not selector["nodeSelectorTerms"]:
        raise InvalidValue.of(
            "With no terms, this matches no node.", "Add a term, or remove the rule."
        )


def _check_env_var(variable: Mapping[str, Any]) -> None:
    if variable.get("value") and "valueFrom" in variable:
        raise InvalidValue.of("This has both `value` and `valueFrom`.", "Keep one of the two.")


_labels = _map_of(values.label_key, values.label_value)
_quantities = _map_of(values.label_key, values.quantity)
_effect = values.one_of("NoSchedule", "PreferNoSchedule", "NoExecute")
_set_operators = ("In", "NotIn", "Exists", "DoesNotExist")
_weight = values.whole_number(1, 100)
_inclusion_policy = values.one_of("Honor", "Ignore")

# By type and field, a parser that runs once the field has its type.
FIELD_RULES: Mapping[str, Mapping[str, Parser]] = {
    "Container": {"name": values.dns_label, "imagePullPolicy": values.pull_policy},
    "ContainerPort": {
        "containerPort": values.whole_number(1, 65535),
        "hostPort": values.whole_number(0, 65535),
        "protocol": values.or_empty(values.one_of("TCP", "UDP", "SCTP")),
    },
    "EmptyDirVolumeSource": {"sizeLimit": values.quantity},
    "EnvVar": {"name": values.env_name},
    "LabelSelector": {"matchLabels": _labels},
    "LabelSelectorRequirement": {
        "key": values.label_key,
        "operator": values.one_of(*_set_operators),
    },
    "NodeSelectorRequirement": {
        "key": values.label_key,
        "operator": values.one_of(*_set_operators, "Gt", "Lt"),
    },
    "ObjectMeta": {"labels": _labels, "annotations": _map_of(values.label_key, values.text)},
    "PodSpec": {
        "containers": _unique_names,
        "dnsPolicy": values.one_of("ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"),
        "initContainers": _unique_names,
        "nodeSelector": _labels,
        "overhead": _quantities,
        "serviceAccountName": values.or_empty(values.dns_name),
        "volumes": _unique_names,
    },
    "PreferredSchedulingTerm": {"weight": _weight},
    "ResourceFieldSelector": {"divisor": values.quantity},
    "ResourceRequirements": {"limits": _quantities, "requests": _quantities},
    "Taint": {"key": values.label_key, "effect": _effect},
    "Toleration": {
        "effect": values.or_empty(_effect),
        "key": values.or_empty(values.label_key),
        "operator": values.or_empty(values.one_of("Equal", "Exists")),
        "value": values.label_value,
    },
    "TopologySpreadConstraint": {
        "maxSkew": values.whole_number(1),
        "nodeAffinityPolicy": _inclusion_policy,
        "nodeTaintsPolicy": _inclusion_policy,
        "whenUnsatisfiable": values.one_of("DoNotSchedule", "ScheduleAnyway"),
    },
    "Volume": {"name": values.dns_label},
    "VolumeResourceRequirements": {"limits": _quantities, "requests": _quantities},
    "WeightedPodAffinityTerm": {"weight": _weight},
}

# By type, a check across its fields, which runs only if each of them is valid.
OBJECT_RULES: Mapping[str, Callable[[Mapping[str, Any]], None]] = {
    "EnvVar": _check_env_var,
    "LabelSelectorRequirement": _check_requirement,
    "NodeSelector": _check_node_selector,
    "NodeSelectorRequirement": _check_requirement,
    "Toleration": _check_toleration,
}
