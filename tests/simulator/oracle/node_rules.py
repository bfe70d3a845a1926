"""Random tolerations and node affinities, many of them near misses."""

from collections.abc import Sequence

from tests.simulator.oracle.case import (
    CORDON,
    EFFECTS,
    RACK,
    Case,
    Json,
    Labels,
    without_empty,
)
from tests.simulator.oracle.nodes import random_taint


def add_tolerations(case: Case, spec: Json) -> None:
    present = [taint for node in case.nodes for taint in node["spec"].get("taints", [])]
    tolerations = []
    for _ in case.dice.repeat(0, 1, 1, 2, 2, 3, 4):
        if present and case.dice.chance(0.75):
            taint = case.dice.choice(present)
        elif case.dice.chance(0.3):
            taint = {"key": CORDON, "effect": "NoSchedule"}
        else:
            taint = random_taint(case)
        tolerations.append(random_toleration(case, taint))
    spec.update(without_empty(tolerations=tolerations))


def random_toleration(case: Case, taint: Json) -> Json:
    """A toleration for the taint, or a near miss."""
    effect = case.dice.choices((taint["effect"], "", case.dice.choice(EFFECTS)), (5, 3, 2))[0]
    if case.dice.chance(0.06):
        return without_empty(operator="Exists", effect=effect)
    operator = case.dice.choice(("Exists", "Equal", ""))
    value = taint.get("value") if case.dice.chance(0.75) else case.dice.choice(("", "other"))
    return without_empty(
        key=taint["key"],
        operator=operator,
        value=value if operator != "Exists" else None,
        effect=effect,
        tolerationSeconds=60 if effect == "NoExecute" and case.dice.chance(0.4) else None,
    )


def random_node_label(case: Case, keys: Sequence[str] = ()) -> tuple[str, str]:
    labels: Labels = case.dice.choice(case.nodes)["metadata"]["labels"]
    key = case.dice.choice([key for key in keys if key in labels] or list(labels))
    return key, labels[key]


def add_node_affinity(case: Case, spec: Json) -> None:
    if case.dice.chance(0.4):
        spec["nodeSelector"] = dict(random_node_label(case) for _ in case.dice.repeat(1, 1, 2, 3))
        if case.dice.chance(0.15):
            spec["nodeSelector"]["spot"] = case.dice.choice(("true", "false", ""))
    affinity: Json = {}
    if case.dice.chance(0.8):
        terms = [random_node_term(case) for _ in case.dice.repeat(1, 1, 1, 2, 3)]
        affinity["requiredDuringSchedulingIgnoredDuringExecution"] = {"nodeSelectorTerms": terms}
    if case.dice.chance(0.45):
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] = [
            {"weight": case.dice.randint(1, 100), "preference": random_node_term(case)}
            for _ in case.dice.repeat(1, 2, 3)
        ]
    if affinity:
        spec.setdefault("affinity", {})["nodeAffinity"] = affinity


def random_node_term(case: Case) -> Json:
    kind = case.dice.choices(("labels", "fields", "empty", "contradiction"), (14, 4, 1, 1))[0]
    if kind == "empty":
        return {} if case.dice.chance(0.5) else {"matchExpressions": []}
    if kind == "contradiction":
        return {
            "matchExpressions": [
                {"key": "spot", "operator": "DoesNotExist"},
                {"key": "spot", "operator": "In", "values": ["true"]},
            ]
        }
    if kind == "fields":
        return without_empty(
            matchFields=[random_node_name_requirement(case) for _ in case.dice.repeat(1, 1, 1, 2)],
            matchExpressions=[random_node_requirement(case) for _ in case.dice.repeat(0, 0, 1)],
        )
    return {
        "matchExpressions": [random_node_requirement(case) for _ in case.dice.repeat(1, 1, 2, 3)]
    }


def random_node_name_requirement(case: Case) -> Json:
    name = case.dice.choice(list(case.free)) if case.dice.chance(0.9) else "deleted-node"
    operator = case.dice.choice(("In", "In", "In", "NotIn"))
    return {"key": "metadata.name", "operator": operator, "values": [name]}


def random_node_requirement(case: Case) -> Json:
    operator = case.dice.choice(("In", "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
    key, value = random_node_label(case)
    if operator in ("Gt", "Lt"):
        key = case.cloud.cpu_count_label if case.dice.chance(0.9) else key
        return {"key": key, "operator": operator, "values": [str(2 ** case.dice.randint(1, 4))]}
    if case.dice.chance(0.3):
        key, value = case.dice.choice((("spot", "true"), (RACK, "r1"), ("team", "data")))
    if operator in ("Exists", "DoesNotExist"):
        return {"key": key, "operator": operator}
    others = [node["metadata"]["labels"].get(key, "other") for node in case.nodes]
    values = sorted({value, *case.dice.some(others, 0, 2)})
    return {"key": key, "operator": operator, "values": values}
