"""Predicts the pods that Spark makes of a plan's templates and conf."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from orchestrator.plan import conf_volumes, spark_env
from orchestrator.plan.conf_volumes import CONF_DIR, TEMPLATE_DIR
from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features import operator_conf, operator_template
from orchestrator.plan.operator_features.labels import app_name
from orchestrator.plan.operator_features.memory_limits import limit_mib
from orchestrator.plan.sizing import gpu_in_conf, release
from orchestrator.plan.spark_ports import declared_ports
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import distinct
from orchestrator.spec.spark_conf import EXECUTOR_ID, K8S, ON_DEMAND, with_ids

PROPERTIES_FILE, TEMPLATE_FILE = "spark.properties", "pod-spec-template.yml"
_RUNNERS = {
    "Python": "org.apache.spark.deploy.PythonRunner",
    "R": "org.apache.spark.deploy.RRunner",
}


def predict_pod(plan: Plan, role: RoleName) -> Json:
    """Return the driver, or the first executor, before the API server adds its defaults.

    Of what Spark invents as it runs, such as an executor's ConfigMap, only what bears on
    placement and admission is here.
    """
    template, conf = operator_template(plan, role), operator_conf(plan)
    overriding = spark_env.overriding(template)
    plan = plan if conf == plan.conf else replace(plan, conf=conf)
    metadata, spec = template["metadata"], template["spec"]
    container = spec["containers"].pop(0)
    spec["containers"].append(container)
    name = plan.driver_pod_name if role == "driver" else f"{plan.name}-exec-1"
    metadata |= {"name": name, "namespace": plan.namespace}
    metadata["labels"] |= spark_labels(plan, role)
    for kind in ("label", "annotation"):  # Spark fills in the ids only in those of its conf.
        for key, value in conf_volumes.with_prefix(plan.conf, f"{K8S}.{role}.{kind}.").items():
            metadata[f"{kind}s"][key] = with_ids(value, role, plan.app_id)
    spec["restartPolicy"] = "Never"
    if secrets := [{"name": secret} for secret in plan.image_pull_secrets]:
        spec["imagePullSecrets"] = distinct([*spec.get("imagePullSecrets", ()), *secrets])
    _fill_in_container(container, plan, role)

    _mount(spec, container, _with_claims_named(plan, role, name))
    mounts, default = container.get("volumeMounts", []), f"/var/data/{plan.app_id}"
    scratch, scratch_volumes = conf_volumes.local_dirs(mounts, plan.conf, default)
    _mount(spec, container, scratch_volumes)
    _add_env(container, SPARK_APPLICATION_ID=plan.app_id, SPARK_LOCAL_DIRS=",".join(scratch))
    if role == "driver":
        _finish_driver(spec, container, plan)
    else:
        _finish_executor(spec, container, plan, name)
    container["env"] += overriding
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def spark_labels(plan: Plan, role: RoleName) -> dict[str, str]:
    labels = {
        "spark-app-name": re.sub("[^a-z0-9]+", "-", app_name(plan).lower()),
        "spark-app-selector": plan.app_id,
        "spark-role": role,
        "spark-version": plan.spark_version.replace("+", "-"),
    }
    if role == "executor":
        labels |= {"spark-exec-id": "1", "spark-exec-resourceprofile-id": "0"}
    return labels


def conf_map_name(plan_name: str) -> str:
    return f"{plan_name}-conf"


def _with_claims_named(plan: Plan, role: RoleName, pod_name: str) -> list[conf_volumes.Mounted]:
    """Return the volumes of the conf, with the placeholders in their claims' names replaced."""
    mounted = list(conf_volumes.volumes_in_conf(role, plan.conf))
    claims = filter(None, (volume.get("persistentVolumeClaim") for volume, _ in mounted))
    for index, claim in enumerate(claims):
        name = claim["claimName"].replace(ON_DEMAND, f"{pod_name}-pvc-{index}")
        claim["claimName"] = name.replace(EXECUTOR_ID, "1") if role == "executor" else name
    return mounted


def _fill_in_container(container: Json, plan: Plan, role: RoleName) -> None:
    size, image = plan.role(role).size, plan.role(role).image
    container |= {"image": image} if image else {}
    container["imagePullPolicy"] = plan.image_pull_policy or "IfNotPresent"
    resources, memory = container.setdefault("resources", {}), f"{size.memory_mib}Mi"
    resources.setdefault("requests", {}).update(cpu=size.cpu_request, memory=memory)
    limit = f"{limit_mib(plan.operator_options, role, size)}Mi"
    resources.setdefault("limits", {}).update(gpu_in_conf(role, plan.conf), memory=limit)
    if size.cpu_limit:
        resources["limits"]["cpu"] = size.cpu_limit
    container["ports"] = [
        *container.get("ports", ()),
        *(
            {"name": name, "containerPort": number, "protocol": "TCP"}
            for name, number in declared_ports(role, plan.conf, plan.spark_version).items()
        ),
    ]
    if release(plan.spark_version) >= (4, 3):
        allowed = plan.conf.get(f"{K8S}.{role}.securityContext.allowPrivilegeEscalation") == "true"
        container.setdefault("securityContext", {})["allowPrivilegeEscalation"] = allowed


def _finish_driver(spec: Json, container: Json, plan: Plan) -> None:
    main_class = _RUNNERS.get(plan.type, plan.main_class)
    arguments = [
        "driver",
        *(["--proxy-user", plan.proxy_user] if plan.proxy_user else []),
        *("--properties-file", f"{CONF_DIR}/{PROPERTIES_FILE}"),
        *(["--class", main_class] if main_class else []),
        plan.staging.main,
        *plan.args,
    ]
    container["args"] = [*container.get("args", ()), *for_kubelet(plan, arguments)]
    address = {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}
    container["env"].append({"name": "SPARK_DRIVER_BIND_ADDRESS", "valueFrom": address})
    _add_env(container, SPARK_CONF_DIR=CONF_DIR, **_interpreters(plan.conf))
    for volume, folder, file in (
        ("pod-template-volume", TEMPLATE_DIR, TEMPLATE_FILE),
        ("spark-conf-volume-driver", CONF_DIR, PROPERTIES_FILE),
    ):
        source = {"name": conf_map_name(plan.name), "items": [{"key": file, "path": file}]}
        mount = {"name": volume, "mountPath": folder}
        _mount(spec, container, [({"name": volume, "configMap": source}, mount)])


def _finish_executor(spec: Json, container: Json, plan: Plan, name: str) -> None:
    spec["hostname"] = name[-63:]
    container["args"] = [*container.get("args", ()), "executor"]
    size = plan.executor.size
    _add_env(
        container, SPARK_EXECUTOR_CORES=str(size.cores), SPARK_EXECUTOR_MEMORY=f"{size.heap_mib}m"
    )
    if release(plan.spark_version) >= (4, 3):
        grace = plan.conf.get(f"{K8S}.executor.terminationGracePeriodSeconds", "").rstrip("s")
        spec["terminationGracePeriodSeconds"] = int(grace) if grace.isdecimal() else 30


def for_kubelet(plan: Plan, arguments: Iterable[str]) -> list[str]:
    """Escape arguments from the kubelet, which expands `$(NAME)` and reads `$$` as `$`.

    A manifest's are left as they are, as the operator leaves them.
    """
    return [it if plan.manifest_name else re.sub(r"\$(?=[($])", "$$", it) for it in arguments]


def _interpreters(conf: Mapping[str, str]) -> dict[str, str]:
    python = conf.get("spark.pyspark.python")
    chosen = {
        "PYSPARK_PYTHON": python,
        "PYSPARK_DRIVER_PYTHON": conf.get("spark.pyspark.driver.python", python),
    }
    return {name: value for name, value in chosen.items() if value}


def _add_env(container: Json, **variables: str) -> None:
    container.setdefault("env", []).extend(
        {"name": name, "value": value} for name, value in variables.items()
    )


def _mount(spec: Json, container: Json, mounted: Iterable[conf_volumes.Mounted]) -> None:
    for volume, mount in mounted:
        spec.setdefault("volumes", []).append(volume)
        container.setdefault("volumeMounts", []).append(mount)
