"""`batchScheduler` and Kueue: what each of these systems needs to queue a job's pods."""

from __future__ import annotations

from collections.abc import Iterator

import orjson

from orchestrator.plan.conf import executors_before_tasks
from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features.addition import Addition
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.operator_options import KUEUE, KUEUE_QUEUE
from orchestrator.spec.pod_settings import is_reserved_label
from simulator.quantity import parse_quantity

VOLCANO, YUNIKORN = "volcano", "yunikorn"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"  # An annotation.
_YUNIKORN = "yunikorn.apache.org/"
_PLACEMENT_FIELDS = ("nodeSelector", "tolerations", "affinity")


def additions(plan: Plan) -> Iterator[Addition]:
    if not plan.via_operator:  # There Kueue admits the application as a whole.
        yield from _kueue(plan)
    if not (scheduler := plan.operator_options.get("batchScheduler")):
        return
    yield Addition({role: {"spec": {"schedulerName": scheduler}} for role in ROLES})
    options = plan.operator_options.get("batchSchedulerOptions", {})
    if scheduler == YUNIKORN:
        yield _yunikorn(plan, options)
    elif scheduler != VOLCANO:
        yield _coscheduling(plan)
    elif VOLCANO_GROUP not in plan.driver.template["metadata"].get("annotations", {}):
        yield _volcano(plan, options)


def placement_fields(plan: Plan, role: RoleName) -> Json:
    """Return what decides a role's nodes, for a system that reserves room before pods exist."""
    spec = plan.role(role).template["spec"]
    return {field: spec[field] for field in _PLACEMENT_FIELDS if spec.get(field)}


def pod_groups(plan_name: str) -> tuple[Json, Json]:
    """Return the kind and name of an attempt's PodGroup: Volcano's, and the coscheduling one's."""
    return (
        _pod_group("scheduling.volcano.sh/v1beta1", f"spark-{plan_name}-pg"),
        _pod_group("scheduling.x-k8s.io/v1alpha1", f"{plan_name}-pg"),
    )


def _pod_group(api_version: str, name: str) -> Json:
    return {"apiVersion": api_version, "kind": "PodGroup", "metadata": {"name": name}}


def _volcano(plan: Plan, options: Json) -> Addition:
    group, _ = pod_groups(plan.name)
    given = {key: options[key] for key in ("queue", "priorityClassName") if key in options}
    group["spec"] = _group_spec(options.get("resources") or _total_requests(plan)) | given
    template = {"metadata": {"annotations": {VOLCANO_GROUP: group["metadata"]["name"]}}}
    return Addition(dict.fromkeys(ROLES, template), objects=[group])


def _coscheduling(plan: Plan) -> Addition:
    _, group = pod_groups(plan.name)
    group["spec"] = _group_spec(_total_requests(plan))
    template = {
        "metadata": {"labels": {"scheduling.x-k8s.io/pod-group": group["metadata"]["name"]}}
    }
    return Addition(dict.fromkeys(ROLES, template), objects=[group])


def _group_spec(resources: Json) -> Json:
    # Executors exist only once the driver runs, so a larger `minMember` would never be met.
    return {"minMember": 1, "minResources": dict(resources)}


def _total_requests(plan: Plan) -> Json:
    sizes = ((plan.driver.size, 1), (plan.executor.size, plan.instances))
    millis = sum(round(parse_quantity(size.cpu_request) * 1000) * count for size, count in sizes)
    memory = sum(size.memory_mib * count for size, count in sizes)
    return {"cpu": f"{millis}m", "memory": f"{memory}Mi"}


def _yunikorn(plan: Plan, options: Json) -> Addition:
    labels = {"queue": options["queue"]} if "queue" in options else {}
    templates: dict[RoleName, Json] = {}
    for role in ROLES:
        annotations = {f"{_YUNIKORN}task-group-name": f"spark-{role}"}
        templates[role] = {"metadata": {"labels": labels, "annotations": annotations}}
    groups = [_task_group(plan, "driver", 1)]
    if count := executors_before_tasks(plan.conf):
        groups.append(_task_group(plan, "executor", count))
    of_driver = templates["driver"]["metadata"]["annotations"]
    of_driver[f"{_YUNIKORN}task-groups"] = orjson.dumps(groups).decode()
    return Addition(templates)


def _task_group(plan: Plan, role: RoleName, count: int) -> Json:
    """Describe the placeholder pods with which YuniKorn reserves room for a role."""
    size = plan.role(role).size
    return {
        "name": f"spark-{role}",
        "minMember": count,
        "minResource": {"cpu": size.cpu_request, "memory": f"{size.memory_mib}Mi"},
        **placement_fields(plan, role),
        **({"labels": labels} if (labels := placeholder_labels(plan, role)) else {}),
    }


def placeholder_labels(plan: Plan, role: RoleName) -> dict[str, str]:
    """Return a role's labels, but not Berth's, which would pass a placeholder off as its pod."""
    labels = plan.role(role).template["metadata"]["labels"]
    kept = {k: v for k, v in labels.items() if not is_reserved_label(k) and "{{" not in v}
    queue = plan.operator_options.get("batchSchedulerOptions", {}).get("queue")
    return kept | {"queue": queue} if queue and "queue" in kept else kept


def _kueue(plan: Plan) -> Iterator[Addition]:
    """Have Kueue's integration for plain pods admit the driver, and then each executor."""
    given = plan.operator_options.get("labels", {})
    if labels := {key: value for key, value in given.items() if key.startswith(KUEUE)}:
        yield Addition({role: {"metadata": {"labels": labels}} for role in ROLES})
    if KUEUE_QUEUE in labels | plan.executor.template["metadata"]["labels"]:
        # Kueue passes over a pod whose owner it manages, unless the pod is marked like this.
        marks = {
            "labels": {f"{KUEUE}managed": "true"},
            "annotations": {f"{KUEUE}pod-suspending-parent": "spark-driver"},
        }
        yield Addition({"executor": {"metadata": marks}})
