"""Pure: a plan as a SparkApplication. Pod settings go in templates, which need no webhook."""

from __future__ import annotations

import re

from pydantic.alias_generators import to_camel

from orchestrator.backends.kubernetes.rules import cluster_conf
from orchestrator.plan import Plan, spark_env
from orchestrator.plan.operator_features import batch_scheduling
from orchestrator.plan.operator_features.memory_limits import limit_mib
from orchestrator.plan.pods import for_kubelet
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.merging import copy_json
from orchestrator.spec.operator_options import KUEUE_QUEUE
from orchestrator.spec.read.kubectl import API_VERSION, KIND
from orchestrator.spec.spark_conf import FIELD_BY_KEY, K8S

_INTEGERS = (
    *("cores", "instances", "initialExecutors", "minExecutors", "maxExecutors"),
    "shuffleTrackingTimeout",
)
_READABLE_LIMIT = re.compile(r"[0-9.]+([kmgt]|[KMGT]i)")  # The webhook can't read `24G`.


def collection(namespace: str) -> str:
    return f"/apis/{API_VERSION}/namespaces/{namespace}/sparkapplications"


def render(plan: Plan) -> Json:
    conf, options = cluster_conf(plan), copy_json(plan.operator_options)
    labels, annotations = options.pop("labels", {}), options.pop("annotations", {})
    roles = {role: _role(plan, role, options.pop(f"{role}MemoryLimit", None)) for role in ROLES}
    spec = _present(
        type=plan.type,
        mode="cluster",
        sparkVersion=plan.spark_version,
        image=plan.driver.image,
        imagePullPolicy=plan.image_pull_policy,
        imagePullSecrets=list(plan.image_pull_secrets),
        mainApplicationFile=plan.staging.main,
        mainClass=plan.main_class,
        arguments=for_kubelet(plan, plan.args),
        proxyUser=plan.proxy_user,
        deps={key: items for key, items in plan.staging.deps.to_json().items() if key != "pip"},
        restartPolicy={"type": "Never"},  # Berth retries, each time with a fresh plan.
        **roles,
        **options,
    )
    _move_conf_to_fields(conf, spec)
    # The operator copies these to every pod, over whatever a role's template says.
    driver, executor = (plan.role(role).template["metadata"]["labels"] for role in ROLES)
    labels |= {k: v for k, v in driver.items() if executor.get(k) == v and "{{" not in v}
    metadata = _present(
        name=plan.name, namespace=plan.namespace, labels=labels, annotations=annotations
    )
    return {
        "apiVersion": API_VERSION,
        "kind": KIND,
        "metadata": metadata,
        "spec": spec,
    }


def _role(plan: Plan, name: RoleName, memory_limit: str | None) -> Json:
    role = plan.role(name)
    if memory_limit and not _READABLE_LIMIT.fullmatch(memory_limit):
        memory_limit = f"{limit_mib(plan.operator_options, name, role.size)}m"
    template = copy_json(role.template)
    if scheduler := plan.operator_options.get("batchScheduler"):
        template["spec"]["schedulerName"] = scheduler
    return _present(
        image=role.image if role.image != plan.driver.image else None,
        serviceAccount=role.service_account,
        memoryLimit=memory_limit,
        # Only the webhook can put a variable after all that Spark gives the driver.
        env=spark_env.overriding(template) if name == "driver" else None,
        **copy_json(_fields_for_reservations(plan, name)),
        template=template,
    )


def _fields_for_reservations(plan: Plan, role: RoleName) -> Json:
    """Repeat what YuniKorn's placeholders and Kueue's workloads get only from the plain fields."""
    if plan.operator_options.get("batchScheduler") == batch_scheduling.YUNIKORN:
        labels = batch_scheduling.placeholder_labels(plan, role)
        return {**batch_scheduling.placement_fields(plan, role), "labels": labels}
    is_queued = KUEUE_QUEUE in plan.operator_options.get("labels", {})
    return batch_scheduling.placement_fields(plan, role) if is_queued else {}


def _move_conf_to_fields(conf: dict[str, str], spec: Json) -> None:
    """Put conf keys in their fields, or the operator's defaults and `monitoring` would win."""
    is_dynamic = conf.get("spark.dynamicAllocation.enabled") == "true"
    for key, attributes in FIELD_BY_KEY.items():
        if key not in conf or (attributes[0] == "dynamic_allocation" and not is_dynamic):
            continue
        *parents, field = map(to_camel, attributes)
        if field == "shuffleTrackingTimeout" and not conf[key].isdecimal():
            continue  # The field has no room for a unit.
        value = conf.pop(key)
        holder = spec.setdefault(parents[0], {}) if parents else spec
        if field in _INTEGERS:
            holder[field] = int(value)
        else:
            holder[field] = value == "true" if field.lower().endswith("enabled") else value
    if master := conf.pop(f"{K8S}.driver.master", None):  # The webhook refuses it as conf.
        spec["driver"]["kubernetesMaster"] = master
    spec["sparkConf"] = conf


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
