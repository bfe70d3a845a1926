"""Random pod affinities and topology spread constraints."""

from collections.abc import Sequence

from tests.simulator.oracle.case import (
    HOSTNAME,
    NAMESPACES,
    POD_LABELS,
    RACK,
    ZONE,
    Case,
    Json,
    Labels,
    without_empty,
)


def random_topology_key(case: Case) -> str:
    keys = (HOSTNAME, ZONE, case.cloud.pool_label, RACK, "example.com/absent")
    return case.dice.choices(keys, weights=(12, 14, 4, 4, 1))[0]


def random_pod_selection(case: Case, pod: Json, label_key_fields: Sequence[str]) -> Json:
    """The labelSelector of a term or constraint, and perhaps keys that narrow it."""
    if case.dice.chance(0.06):  # An empty selector and an absent one mean different things.
        return {"labelSelector": {}} if case.dice.chance(0.6) else {}
    own: Labels = pod["metadata"].get("labels", {})
    match_labels: Labels = {}
    expressions = []
    for key in case.dice.choice((["app"], ["app"], ["app"], ["role"], ["app", "role"])):
        use_own = key in own and case.dice.chance(0.7)
        value = own[key] if use_own else case.dice.choice(POD_LABELS[key])
        operator = case.dice.choice(("In", "In", "NotIn", "Exists", "DoesNotExist"))
        if case.dice.chance(0.65):
            match_labels[key] = value
        elif operator in ("In", "NotIn"):
            values = sorted({value, *case.dice.some(POD_LABELS[key], 0, 1)})
            expressions.append({"key": key, "operator": operator, "values": values})
        else:
            expressions.append({"key": key, "operator": operator})
    selection: Json = {
        "labelSelector": without_empty(matchLabels=match_labels, matchExpressions=expressions)
    }
    if case.dice.chance(0.2):
        selection[case.dice.choice(label_key_fields)] = ["revision"]
    return selection


def random_pod_term(case: Case, pod: Json) -> Json:
    key_fields = ("matchLabelKeys", "matchLabelKeys", "mismatchLabelKeys")
    term = {"topologyKey": random_topology_key(case), **random_pod_selection(case, pod, key_fields)}
    if case.dice.chance(0.2):
        term["namespaces"] = case.dice.some(list(NAMESPACES), 1, 2)
    if case.dice.chance(0.2):
        selectors: tuple[Json, ...] = (
            {},
            {"matchLabels": {"team": case.dice.choice(("data", "platform", "nobody"))}},
            {"matchLabels": {"kubernetes.io/metadata.name": case.home_namespace}},
            {"matchExpressions": [{"key": "env", "operator": "NotIn", "values": ["prod"]}]},
        )
        term["namespaceSelector"] = case.dice.choice(selectors)
    return term


def add_pod_affinity(case: Case, pod: Json) -> None:
    affinity = pod["spec"].setdefault("affinity", {})
    is_probe = "nodeName" not in pod["spec"]
    founds_group = is_probe and case.dice.chance(0.12)
    for kind in case.dice.some(("podAffinity", "podAntiAffinity"), 1, 2):
        rules = affinity[kind] = {}
        if case.dice.chance(0.7 if is_probe else 0.6):
            rules["requiredDuringSchedulingIgnoredDuringExecution"] = [
                random_pod_term(case, pod) for _ in case.dice.repeat(1, 1, 1, 2)
            ]
        if not rules or case.dice.chance(0.4):
            rules["preferredDuringSchedulingIgnoredDuringExecution"] = [
                {"weight": case.dice.randint(1, 100), "podAffinityTerm": random_pod_term(case, pod)}
                for _ in case.dice.repeat(1, 1, 2)
            ]
    if founds_group:  # The first pod of a group that wants to be near its own kind.
        group = {"group": "new"}
        pod["metadata"].setdefault("labels", {}).update(group)
        term = {"topologyKey": random_topology_key(case), "labelSelector": {"matchLabels": group}}
        rules = affinity.setdefault("podAffinity", {})
        rules.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(term)


def add_topology_spread(case: Case, pod: Json) -> None:
    constraints = {}
    for _ in case.dice.repeat(1, 2, 2, 3, 4):
        action = "DoNotSchedule" if case.dice.chance(0.72) else "ScheduleAnyway"
        constraint = {
            "maxSkew": case.dice.choice((1, 1, 1, 2, 3)),
            "topologyKey": random_topology_key(case),
            "whenUnsatisfiable": action,
            **random_pod_selection(case, pod, ("matchLabelKeys",)),
        }
        if action == "DoNotSchedule" and case.dice.chance(0.45):
            constraint["minDomains"] = case.dice.randint(2, 6)
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if case.dice.chance(0.4):
                constraint[policy] = case.dice.choice(("Honor", "Ignore"))
        constraints[constraint["topologyKey"], action] = constraint  # The pair must be unique.
    pod["spec"]["topologySpreadConstraints"] = list(constraints.values())
