"""Builds one role's pod template from its parts."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import affinity, spark_env, template_parts
from orchestrator.plan.layers import BERTH, Layer
from orchestrator.plan.sizing import Size, gpu_in_conf
from orchestrator.plan.template_parts import TemplatePart
from orchestrator.spec.fields import Json, RoleName
from orchestrator.spec.merging import overlay, overlay_in_place
from orchestrator.spec.pod_settings import is_reserved_label
from simulator.quantity import parse_quantity


def spark_container(template: Json) -> Json:
    container: Json = template["spec"]["containers"][0]
    return container


def all_containers(template: Json) -> list[Json]:
    return [*template["spec"]["containers"], *template["spec"].get("initContainers", ())]


def build_template(
    layers: Sequence[Layer], role: RoleName, conf: Mapping[str, str], *, on_spot: bool
) -> tuple[Json, list[TemplatePart]]:
    """Return a template that the caller owns, and the parts that it was made from."""
    own = list(template_parts.layer_parts(layers, role))
    capacity = list(template_parts.capacity_parts(layers, on_spot=on_spot))
    _refuse_selecting_other_capacity(own, capacity, role)
    used = [*own, *capacity]
    template = overlay(*(part.template for part in used))
    if env := spark_env.referenced(role, spark_container(template).get("env", ())):
        used.insert(0, TemplatePart(BERTH, template_parts.in_spark_container(env=env)))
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
    return template, used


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
    """Yield what the API server would refuse, which shows only once the layers have merged."""
    at = (role, "podTemplate")
    volumes = {volume["name"] for volume in template["spec"].get("volumes", ())}
    for container in all_containers(template):
        name = container["name"]
        if container is not spark_container(template) and not container.get("image"):
            fix = "Give it one. If it stands for Spark's own container, name it `spark`."
            yield Fault(at, f"The container `{name}` has no image.", fix)
        for mount in container.get("volumeMounts", ()):
            if mount["name"] not in volumes:
                problem = f"The container `{name}` mounts `{mount['name']}`, which is no volume."
                yield Fault(at, problem, "Add it to `volumes`, or correct the name.")
        resources = container.get("resources", {})
        for resource in resources.get("requests", {}):
            if "/" in resource and resource not in resources.get("limits", {}):
                problem = f"The container `{name}` requests {resource} with no limit."
                yield Fault(at, problem, "Put the amount under `limits`.")
    in_template = spark_container(template).get("resources", {}).get("limits", {}).get("cpu")
    limit = size.cpu_limit or in_template
    if limit and parse_quantity(limit) < parse_quantity(size.cpu_request):
        problem = f"The CPU limit, {limit}, is below the request, {size.cpu_request}."
        yield Fault((role, "coreLimit"), problem, f"Raise it, or set `coreRequest: {limit}`.")
