"""Pure: a plan as a SparkApplication. Pod settings go in templates, which need no webhook."""

from __future__ import annotations

from pydantic.alias_generators import to_camel

from orchestrator.backends.kubernetes.rules import cluster_conf
from orchestrator.plan import Plan
from orchestrator.plan.pods import as_literal
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.merging import copy_json
from orchestrator.spec.spark_conf import FIELD_BY_KEY, K8S

API_VERSION = "sparkoperator.k8s.io/v1beta2"
_INTEGERS = ("cores", "instances", "initialExecutors", "minExecutors", "maxExecutors")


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
        arguments=list(map(as_literal, plan.args)),
        proxyUser=plan.proxy_user,
        deps={key: items for key, items in plan.staging.deps.to_json().items() if key != "pip"},
        restartPolicy={"type": "Never"},  # Berth retries, each time with a fresh plan.
        **roles,
        **options,
    )
    _move_conf_to_fields(conf, spec)
    # The operator copies these to every pod, over whatever a role's template says.
    driver, executor = (plan.role(role).template["metadata"]["labels"] for role in ROLES)
    labels |= {key: value for key, value in driver.items() if executor.get(key) == value}
    metadata = _present(
        name=plan.name, namespace=plan.namespace, labels=labels, annotations=annotations
    )
    return {
        "apiVersion": API_VERSION,
        "kind": "SparkApplication",
        "metadata": metadata,
        "spec": spec,
    }


def _role(plan: Plan, name: RoleName, memory_limit: str | None) -> Json:
    role = plan.role(name)
    return _present(
        image=role.image if role.image != plan.driver.image else None,
        serviceAccount=role.service_account,
        memoryLimit=memory_limit,
        template=copy_json(role.template),
    )


def _move_conf_to_fields(conf: dict[str, str], spec: Json) -> None:
    """Put conf keys in their fields, or the operator's defaults and `monitoring` would win."""
    is_dynamic = conf.get("spark.dynamicAllocation.enabled") == "true"
    for key, attributes in FIELD_BY_KEY.items():
        *parents, field = map(to_camel, attributes)
        if key not in conf or (parents == ["dynamicAllocation"] and not is_dynamic):
            continue
        if field == "shuffleTrackingTimeout" and not conf[key].isdecimal():
            continue  # The field has no room for a unit.
        value = conf.pop(key)
        holder = spec.setdefault(parents[0], {}) if parents else spec
        if field in (*_INTEGERS, "shuffleTrackingTimeout"):
            holder[field] = int(value)
        else:
            holder[field] = value == "true" if field.lower().endswith("enabled") else value
    if master := conf.pop(f"{K8S}.driver.master", None):  # The webhook refuses it as conf.
        spec["driver"]["kubernetesMaster"] = master
    spec["sparkConf"] = conf


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
