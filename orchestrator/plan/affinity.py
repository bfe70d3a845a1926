"""Combines required node affinities, and drops the terms that no node could satisfy."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from orchestrator.errors import InvalidInput
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import copy_json

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
MAX_TERMS = 256
_GROUPS = ("matchExpressions", "matchFields")


@dataclass(frozen=True)
class Rule:
    """One requirement on a node's label or field, and the layer that it came from."""

    group: str
    requirement: Json
    source: str

    @property
    def subject(self) -> tuple[str, str]:
        return self.group, self.requirement["key"]

    @property
    def meaning(self) -> tuple[object, ...]:
        values = frozenset(self.requirement.get("values", ()))
        return self.subject, self.requirement["operator"], values

    def __str__(self) -> str:
        key, operator, values = (self.requirement.get(k) for k in ("key", "operator", "values"))
        listed = f" [{', '.join(values)}]" if values else ""
        return f"`{key} {operator}{listed}` (from {self.source})"


Term = list[Rule]


def required_terms(template: Json, source: str) -> list[Term] | None:
    required = template.get("spec", {}).get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
    if required is None:
        return None
    return [
        [Rule(group, each, source) for group in _GROUPS for each in term.get(group, ())]
        for term in required["nodeSelectorTerms"]
    ]


def combine(
    affinities: Iterable[list[Term]], selector: Mapping[str, tuple[str, str]], role: RoleName
) -> list[Json]:
    """Return the terms under which every affinity holds. `selector` has values and sources."""
    selected = [
        Rule(
            _GROUPS[0], {"key": key, "operator": "In", "values": [value]}, f"{source} nodeSelector"
        )
        for key, (value, source) in selector.items()
    ]
    terms: list[Term] = [[]]
    for alternatives in affinities:
        # An empty term matches no node, rather than all of them.
        candidates = [_distinct(old + new) for old in terms for new in alternatives if new]
        conflicts = [_conflicting_rules(term + selected) for term in candidates]
        possible = (
            term for term, conflict in zip(candidates, conflicts, strict=True) if not conflict
        )
        terms = list({frozenset(rule.meaning for rule in t): t for t in possible}.values())
        if not terms:
            raise _contradiction(role, conflicts)
        if len(terms) > MAX_TERMS:
            problem = f"The {role}'s node affinities multiply to over {MAX_TERMS} terms."
            fix = "Merge terms, by listing several `values` in one."
            raise InvalidInput.of(problem, fix, path=(role,))
    return [_as_json(term) for term in terms if term]


def _distinct(term: Term) -> Term:
    return list({rule.meaning: rule for rule in term}.values())


def _as_json(term: Term) -> Json:
    groups = {g: [copy_json(rule.requirement) for rule in term if rule.group == g] for g in _GROUPS}
    return {group: requirements for group, requirements in groups.items() if requirements}


def _conflicting_rules(term: Term) -> Term:
    """Return rules that cannot all hold, or none."""
    for subject in dict.fromkeys(rule.subject for rule in term):
        rules = [rule for rule in term if rule.subject == subject]
        if not _satisfiable([rule.requirement for rule in rules]):
            return rules
    return []


def _satisfiable(requirements: Sequence[Json]) -> bool:
    """Tell whether one label could meet all of the requirements, if only by being absent."""

    def given(operator: str) -> list[list[str]]:
        return [each.get("values", []) for each in requirements if each["operator"] == operator]

    if given("DoesNotExist"):
        return all(each["operator"] in ("DoesNotExist", "NotIn") for each in requirements)
    above = max((int(values[0]) for values in given("Gt")), default=None)
    below = min((int(values[0]) for values in given("Lt")), default=None)
    if not (allowed := given("In")):  # No label's value starts with a minus sign.
        return below is None or max(-1, -1 if above is None else above) + 1 < below
    candidates = set(allowed[0]).intersection(*allowed).difference(*given("NotIn"))
    if above is None and below is None:
        return bool(candidates)
    numbers = (int(value) for value in candidates if re.fullmatch("[0-9]{1,19}", value))
    return any((above is None or n > above) and (below is None or n < below) for n in numbers)


def _contradiction(role: RoleName, conflicts: list[Term]) -> InvalidInput:
    causes = dict.fromkeys(" and ".join(map(str, conflict)) for conflict in conflicts)
    cause = f"it requires {'; or '.join(list(causes)[:3])}" if causes else "its terms are empty"
    fix = "Remove or change one of these rules. Alternatives go in separate terms."
    return InvalidInput.of(f"No node could ever take the {role}: {cause}.", fix)
