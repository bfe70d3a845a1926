"""Builds one role's pod template from its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import affinity, conf_volumes, spark_env, template_parts
from orchestrator.plan.conf_faults import conf_faults
from orchestrator.plan.layers import BERTH, JOB, Layer, spark_version
from orchestrator.plan.pod_clashes import PodClashes
from orchestrator.plan.sizing import Size, gpu_in_conf
from orchestrator.plan.template_parts import TemplatePart
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import overlay, overlay_in_place
from orchestrator.spec.pod_settings import in_spark_container, is_reserved_label
from simulator.quantity import parse_quantity


def spark_container(template: Json) -> Json:
    container: Json = template["spec"]["containers"][0]
    return container


def all_containers(template: Json) -> list[Json]:
    return [*template["spec"]["containers"], *template["spec"].get("initContainers", ())]


def build_template(
    layers: Sequence[Layer], role: RoleName, conf: Mapping[str, str], *, on_spot: bool
) -> tuple[Json, list[TemplatePart]]:
    """Return a template that the caller owns, and the parts that it was made from.

    Raise InvalidInput if Spark or the API server would refuse the pod.
    """
    own = list(template_parts.layer_parts(layers, role))
    capacity = list(template_parts.capacity_parts(layers, on_spot=on_spot))
    _refuse_selecting_other_capacity(own, capacity, role)
    used = [*own, *capacity]
    template = overlay(*(part.template for part in used))
    if env := spark_env.referenced(role, spark_container(template).get("env", ())):
        used.insert(0, TemplatePart(BERTH, in_spark_container(env=env)))
        template = overlay(used[0].template, template)
    _normalise_gpus(template, role, conf)
    closing = list(template_parts.resource_parts(layers, _requested(template, role, conf)))
    if template["spec"].get("hostNetwork") and "dnsPolicy" not in template["spec"]:
        # Or else executors could not resolve the driver's Service.
        closing.append(TemplatePart(BERTH, {"spec": {"dnsPolicy": "ClusterFirstWithHostNet"}}))
    for part in closing:
        overlay_in_place(template, part.template)
    used += closing
    _require_all_affinities(template, used, role)
    labels = template.get("metadata", {}).get("labels", {})
    for key in list(filter(is_reserved_label, labels)):
        del labels[key]
    version = spark_version(layers)
    faults = [
        *(conf_faults(conf, version) if role == "driver" else ()),
        *conf_volumes.volume_faults(role, conf, version),
        *PodClashes(template, role, conf, layers).faults(),
    ]
    if faults:
        raise InvalidInput(_with_source(fault, layers) for fault in faults)
    return template, used


def _with_source(fault: Fault, layers: Sequence[Layer]) -> Fault:
    """Say where the config sets a faulty conf key, since the job's file has no line for it."""
    key = fault.path[1] if fault.path[:1] == ("sparkConf",) else None
    sources = [layer.source for layer in layers if key in layer.settings.spark_conf]
    if not sources or JOB in sources:
        return fault
    return replace(fault, problem=f"{fault.problem} The config sets this, in `{sources[-1]}`.")


def _selector(used: Sequence[TemplatePart]) -> dict[str, tuple[str, str]]:
    return {
        key: (value, part.source)
        for part in used
        for key, value in part.template.get("spec", {}).get("nodeSelector", {}).items()
    }


def _refuse_selecting_other_capacity(
    own: list[TemplatePart], capacity: list[TemplatePart], role: RoleName
) -> None:
    """Refuse a job whose own selector contradicts the spot rules, which would replace it."""
    if not (required := _selector(capacity)):
        return
    for key, (value, _) in _selector(list(filter(template_parts.is_jobs_own, own))).items():
        if key in required and required[key][0] != value:
            problem = (
                f"No node could ever take the {role}: the job selects `{key}: {value}`, "
                f"and {required[key][1]} selects `{key}: {required[key][0]}`."
            )
            raise InvalidInput.of(problem, "Remove the job's selector, or change `interruptible`.")


def _require_all_affinities(template: Json, used: Sequence[TemplatePart], role: RoleName) -> None:
    """Set the required node affinity to one under which that of every part holds."""
    found = (affinity.required_terms(part.template, part.source) for part in used)
    if affinities := [terms for terms in found if terms is not None]:
        terms = affinity.combine(affinities, _selector(used), role)
        template["spec"]["affinity"]["nodeAffinity"][affinity.REQUIRED] = {
            "nodeSelectorTerms": terms
        }


def _normalise_gpus(template: Json, role: RoleName, conf: Mapping[str, str]) -> None:
    """Let a later amount of GPUs replace an earlier one, since request and limit must be equal."""
    resources = spark_container(template).get("resources", {})
    limits, requests = resources.get("limits", {}), resources.get("requests", {})
    if conf.get(f"spark.{role}.resource.gpu.amount") == "0":
        limits |= {name: "0" for name in limits if name.endswith("/gpu")}
    for name, amount in {**limits, **gpu_in_conf(role, conf)}.items():
        if "/" in name:
            requests.pop(name, None)
            if not parse_quantity(amount):
                del limits[name]


def _requested(template: Json, role: RoleName, conf: Mapping[str, str]) -> Iterator[str]:
    yield from ("cpu", "memory", *gpu_in_conf(role, conf))
    for container in all_containers(template):
        for bound in ("requests", "limits"):
            amounts = container.get("resources", {}).get(bound, {})
            yield from (name for name, amount in amounts.items() if parse_quantity(amount))


def template_faults(template: Json, role: RoleName, size: Size) -> Iterator[Fault]:
    """Yield what the API server would refuse once Spark has sized its container."""
    in_template = spark_container(template).get("resources", {}).get("limits", {}).get("cpu")
    limit = size.cpu_limit or in_template
    if limit and parse_quantity(limit) < parse_quantity(size.cpu_request):
        problem = f"The CPU limit, {limit}, is below the request, {size.cpu_request}."
        yield Fault((role, "coreLimit"), problem, f"Raise it, or set `coreRequest: {limit}`.")
