"""Makes the plan of one attempt."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from orchestrator.errors import InvalidInput
from orchestrator.plan import conf as spark_conf
from orchestrator.plan.auto_sizing import cap_warnings, with_auto_sizing
from orchestrator.plan.eviction import executor_annotations
from orchestrator.plan.executor_cap import cap_executors
from orchestrator.plan.fixed_labels import FixedLabels
from orchestrator.plan.layers import (
    BERTH,
    Layer,
    joined,
    layers_of,
    merge_deps,
    scalar,
    spark_version,
)
from orchestrator.plan.model import Attempt, Plan, Policy, RolePlan
from orchestrator.plan.official_image import spark_mounts, writable_template
from orchestrator.plan.operator_features import feature_faults
from orchestrator.plan.operator_features.labels import retarget_selectors
from orchestrator.plan.operator_features.memory_limits import limit_faults
from orchestrator.plan.pod_security import restricted_template, restricting_source
from orchestrator.plan.sizing import Size, size_faults, size_of
from orchestrator.plan.staging import stage, staging_template
from orchestrator.plan.template_parts import TemplatePart, wants_spot
from orchestrator.plan.templates import build_template, spark_container, template_faults
from orchestrator.spec import Config, Job, pod_settings
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.spec.job import is_shipped
from orchestrator.spec.merging import copy_json, overlay, overlay_in_place
from orchestrator.spec.spark_conf import K8S
from simulator.model.node_preference import preference_for

DEFAULT_RETRY_DELAY = 2.0
_PREVIEW = Attempt()
_CLUSTER_IGNORED = "cluster: The config has no `clusters`, so this is left out."


@dataclass(frozen=True)
class Draft:
    """A plan, and what it was made from."""

    plan: Plan
    layers: list[Layer]
    conf: spark_conf.SourcedConf
    parts: dict[RoleName, list[TemplatePart]]
    operator_parts: list[TemplatePart]


def make_plan(config: Config, job: Job, attempt: Attempt = _PREVIEW) -> Plan:
    """Merge the config's defaults and the job into a fresh plan.

    Raise InvalidInput if, once merged, they describe a job that could never run. With several
    clusters, it is for the first that the job may use, and `Config.for_cluster` chooses another.
    """
    return draft_plan(config, job, attempt).plan


def plan_new_job(config: Config, job: Job) -> Plan:
    """Plan as `make_plan` does, and also refuse a priority that the job's queue does not allow."""
    above = (
        None if job.priority is None else config.priority_fault(config.queue_of(job), job.priority)
    )
    try:
        plan = make_plan(config, job)
    except InvalidInput as error:
        if above:
            raise InvalidInput([*error.faults, above], code=error.code) from None
        raise
    if above:
        raise InvalidInput([above])
    return plan


def default_plan(config: Config, queue: str | None, attempt: Attempt = _PREVIEW) -> Plan:
    """Plan a job that asks for nothing, to see what the platform gives every job of a queue."""
    job = {"name": "berth-probe", "main": "local:///probe.py", "image": "spark", "queue": queue}
    return make_plan(config, Job.model_validate(job), attempt)


def draft_plan(config: Config, job: Job, attempt: Attempt = _PREVIEW) -> Draft:
    """Make a plan as `make_plan` does, and keep a record of where each value came from."""
    config = config.for_job(job)
    layers = layers_of(config, job)
    fixed_labels = FixedLabels.of(config, config.queue_of(job))
    sourced = fixed_labels.in_conf(spark_conf.merge_conf(layers, job))
    sizing, cap = scalar(layers, "sizing", "advise"), scalar(layers, "sizing_cap")
    if sizing == "auto":
        sourced = with_auto_sizing(sourced, attempt)
    conf = {key: value for key, (value, _) in sourced.items()}
    operator_parts = [TemplatePart(it.source, it.settings.operator.to_json()) for it in layers]
    options = overlay(*(part.template for part in operator_parts))
    warnings = tuple(map(str, fixed_labels.warnings(layers, options)))
    if job.cluster and config.ignores_clusters:
        warnings += (_CLUSTER_IGNORED,)
    operator_parts += fixed_labels.fix_operator_options(options)
    name = attempt.object_name(job.title, options)
    manifest_name = job.title if job.written_as == "SparkApplication" else None
    via_operator = config.backend == "operator"
    version = spark_version(layers)
    on_spot = wants_spot(layers) and not attempt.on_demand
    pull_policy = conf.pop(f"{K8S}.container.image.pullPolicy", None)
    deps = merge_deps(layers)
    python_path = import_roots(job, joined(layer.settings.python_path for layer in layers))
    staging = stage(config, job.main, deps, has_bundle=job.ships_code)

    faults = list(spark_conf.executor_count_faults(conf, job))
    roles: dict[RoleName, RolePlan] = {}
    parts: dict[RoleName, list[TemplatePart]] = {}
    for role in ROLES:
        size = size_of(role, conf, job.language, version)
        faults += size_faults(role, size, conf)
        faults += limit_faults(options, role, size)
        faults += spark_conf.label_faults(role, conf, version)
        try:
            spot = on_spot and role == "executor"
            template, parts[role] = build_template(layers, role, conf, on_spot=spot)
        except InvalidInput as error:
            faults += error.faults
            continue
        faults += template_faults(template, role, size)
        if manifest_name:
            retarget_selectors(template, manifest_name, name, via_operator=via_operator)
        add = partial(_add_part, template, parts[role])
        for part in fixed_labels.template_parts(role, template):
            add(part.template, part.source)
        add(_attempt_template(attempt, role))
        if source := restricting_source(layers):
            add(restricted_template(template), source)
        add(writable_template(template, role, conf, job, staging, version))
        env = copy_json(spark_container(template).get("env", []))
        if staging.is_needed:
            spark = _as_sized(spark_container(template), size, pull_policy)
            spark["volumeMounts"] = spark_mounts(template, role, conf)
            add(staging_template(staging, role, name, python_path, spark))
        roles[role] = _role_plan(role, template, size, env)
    if faults:
        raise InvalidInput(faults)

    cap_mib = int(cap.removesuffix("m")) if cap else None
    if sizing == "auto" and cap_mib:
        warnings += tuple(map(str, cap_warnings(cap_mib, roles)))
    executor = roles["executor"].template
    hashed_metadata = copy_json(executor["metadata"])
    protection = {"metadata": {"annotations": executor_annotations(executor)}}
    _add_part(executor, parts["executor"], protection)
    instances = spark_conf.executors_at_start(conf)
    plan = Plan(
        attempt=attempt,
        name=name,
        namespace=conf.pop(f"{K8S}.namespace", config.namespace),
        policy=_policy(config, job, layers),
        type=job.language,
        main=job.main,
        main_class=job.main_class,
        args=job.args,
        deps=deps,
        bundle=job.bundle,
        python_path=python_path,
        staging=staging,
        spark_version=version,
        image_pull_policy=pull_policy,
        image_pull_secrets=_pull_secrets(layers),
        proxy_user=scalar(layers, "proxy_user"),
        conf=_without_pod_settings(conf, roles),
        driver=roles["driver"],
        executor=roles["executor"],
        instances=instances,
        min_instances=spark_conf.min_executors(layers, instances),
        on_spot=on_spot,
        operator_options=options,
        env_from_env=joined(getattr(layer.settings, "env_from_env", ()) for layer in layers),
        hashed_executor_metadata=hashed_metadata,
        manifest_name=manifest_name,
        via_operator=via_operator,
        ui_ingress=config.ui_ingress.to_json() if config.ui_ingress and not via_operator else None,
        warnings=warnings,
        sizing=sizing,
        sizing_cap_mib=cap_mib,
    )
    if faults := list(feature_faults(plan)):
        raise InvalidInput(faults)
    plan, sourced = cap_executors(config, plan, sourced)
    return Draft(plan, layers, sourced, parts, operator_parts)


def _add_part(
    template: Json, parts: list[TemplatePart], addition: Json, source: str = BERTH
) -> None:
    parts.append(TemplatePart(source, addition))
    overlay_in_place(template, addition)


def _attempt_template(attempt: Attempt, role: RoleName) -> Json:
    """Return the labels that name the attempt, and the driver's preferred node."""
    template: Json = {"metadata": {"labels": attempt.labels}}
    if role == "driver" and attempt.driver_node:
        template["spec"] = {"affinity": {"nodeAffinity": preference_for(attempt.driver_node)}}
    return template


def _role_plan(role: RoleName, template: Json, size: Size, env: list[Json]) -> RolePlan:
    container = spark_container(template)
    container["name"] = f"spark-kubernetes-{role}"
    account = template["spec"].get("serviceAccountName") or None
    return RolePlan(container.pop("image", None), account, size, env, template)


def _as_sized(container: Json, size: Size, pull_policy: str | None) -> Json:
    """Return Spark's container with the resources that Spark will give it."""
    memory = f"{size.memory_mib}Mi"
    limits = {"memory": memory}
    if cpu := size.cpu_limit or container.get("resources", {}).get("limits", {}).get("cpu"):
        limits["cpu"] = cpu
    resources = {"requests": {"cpu": size.cpu_request, "memory": memory}, "limits": limits}
    return {**container, "imagePullPolicy": pull_policy or "IfNotPresent", "resources": resources}


def _policy(config: Config, job: Job, layers: Sequence[Layer]) -> Policy:
    retries = scalar(layers, "retries", 0)
    queue, priority = config.queue_of(job), scalar(layers, "priority", 0)
    # A job's own is refused at submission instead, so that one which is queued keeps it.
    if job.priority is None and config.priority_fault(queue, priority):
        priority = config.queues[queue].max_priority
    return Policy(
        queue=queue,
        priority=priority,
        retries=None if retries == "unlimited" else retries,
        retry_delay=scalar(layers, "retry_delay", DEFAULT_RETRY_DELAY),
        timeout=scalar(layers, "timeout"),
        cleanup_after=scalar(layers, "cleanup_after", 0),
    )


def import_roots(job: Job, declared: Sequence[str]) -> tuple[str, ...]:
    """Return the folders of the bundle that go on Python's path."""
    if not job.ships_code or job.language != "Python":
        return ()
    roots = declared or (".",)
    # Python lets a script import its neighbours, so executors must be able to as well.
    beside_main = [posixpath.dirname(job.main) or "."] if is_shipped(job.main) else []
    return joined([map(posixpath.normpath, (*roots, *beside_main))])


def _pull_secrets(layers: Sequence[Layer]) -> tuple[str, ...]:
    key = f"{K8S}.container.image.pullSecrets"
    return joined(
        (*each.image_pull_secrets, *map(str.strip, each.spark_conf.get(key, "").split(",")))
        for each in (layer.settings for layer in layers)
    )


def _without_pod_settings(
    conf: Mapping[str, str], roles: Mapping[RoleName, RolePlan]
) -> dict[str, str]:
    """Drop the conf keys that the templates now stand for.

    Spark applies conf over templates, so a key that a later layer overrode would otherwise win.
    """
    dropped = {f"{K8S}.container.image.pullSecrets"}
    for setting in pod_settings.in_conf(conf):
        templates = [roles[role].template for role in ROLES if setting.role in (None, role)]
        may_stay = setting.kind in ("labels", "annotations", "nodeSelector", "schedulerName")
        if not may_stay or not all(_holds(each, setting) for each in templates):
            dropped.add(str(setting.path[-1]))
    return {key: value for key, value in conf.items() if key not in dropped}


def _holds(template: Json, setting: pod_settings.PodSetting) -> bool:
    held = (template["metadata"] | template["spec"]).get(setting.kind)
    return bool((held.get(setting.key) if setting.key and held else held) == setting.value)
