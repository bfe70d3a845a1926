"""Requirements on labels, and the selectors made of them."""

import re
from typing import NamedTuple, Self

from simulator.model.types import Json, Labels

JOB_LABEL = "berth.dev/job-id"
ROLE_LABEL = "spark-role"
HOSTNAME = "kubernetes.io/hostname"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
BETA_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
}
TOPOLOGY_ALIASES = {
    **BETA_LABELS,
    "topology.ebs.csi.aws.com/zone": ZONE,
    "topology.gke.io/zone": ZONE,
    "topology.disk.csi.azure.com/zone": ZONE,
}
"""The older keys, and those of CSI drivers, that repeat a node's zone or region."""

_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
_INTEGER = re.compile(r"[+-]?[0-9]+")


class Requirement(NamedTuple):
    """One expression of a label selector, such as `pool In (a, b)`."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    @classmethod
    def parse(cls, expression: Json) -> Self:
        if expression["operator"] not in _OPERATORS:
            raise ValueError(f"{expression['operator']!r} is not one of {', '.join(_OPERATORS)}")
        values = tuple(map(str, expression.get("values") or ()))
        return cls(expression["key"], expression["operator"], values)

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no such label, meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        if value is None or len(self.values) != 1:
            return False
        bound = self.values[0]
        if not (_INTEGER.fullmatch(value) and _INTEGER.fullmatch(bound)):
            return False
        return int(value) > int(bound) if self.operator == "Gt" else int(value) < int(bound)

    def __str__(self) -> str:
        """Write the requirement in the syntax of `kubectl --selector`."""
        match self.operator, self.values:
            case "Exists", _:
                return self.key
            case "DoesNotExist", _:
                return f"!{self.key}"
            case operator, (value,):
                sign = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}[operator]
                return f"{self.key}{sign}{value}"
        return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"


class Selector(NamedTuple):
    """Requirements that must all hold. With none, it selects everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, selector: Json | None) -> "Selector":
        if selector is None:
            return NOTHING
        expressions = map(Requirement.parse, selector.get("matchExpressions") or ())
        return cls((*equalities(selector.get("matchLabels") or {}), *expressions))

    @classmethod
    def of_term(cls, term: Json, own_labels: Labels) -> "Selector":
        """Parse the selector of an affinity term or spread constraint, with its label keys."""
        selector = cls.parse(term.get("labelSelector"))
        # A pod that is read from the API server already has its label keys merged in.
        merged = {requirement.key for requirement in selector.requirements}
        narrowing = (
            Requirement(key, operator, (own_labels[key],))
            for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))
            for key in term.get(field) or ()
            if key in own_labels and key not in merged
        )
        return selector if selector is NOTHING else cls((*selector.requirements, *narrowing))

    def matches(self, labels: Labels) -> bool:
        for requirement in self.requirements:
            if not requirement.accepts(labels.get(requirement.key)):
                return False
        return True

    def __str__(self) -> str:
        if self == NOTHING:
            return "nothing (it has no labelSelector)"
        return ",".join(map(str, self.requirements)) or "any labels"


NOTHING = Selector((Requirement("", "In", ()),))


def equalities(labels: Labels) -> tuple[Requirement, ...]:
    """Turn `matchLabels` or a `nodeSelector` into requirements."""
    return tuple(Requirement(key, "In", (str(value),)) for key, value in labels.items())
