"""Moves a fault in a job to the place in its SparkApplication where the user wrote the value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from orchestrator.errors import Fault, FieldPath
from orchestrator.spec.fields import ROLES, Json
from orchestrator.spec.job import Job
from orchestrator.spec.pod_settings import SPARK_CONTAINERS
from orchestrator.spec.read.spark_application import as_manifest_fault
from orchestrator.spec.spark_conf import FIELD_BY_KEY

# A step is a key, or else a list's item, which goes by one of its fields, since items get merged.
Step = str | int | Json
_ROLE_FIELD_BY_PART = {"containers": "sidecars", "securityContext": "podSecurityContext"}


def in_manifest(fault: Fault, job: Job, manifest: Json) -> Fault:
    """Return the fault with the manifest's path, as far as the manifest has it."""
    fallback = as_manifest_fault(fault)
    found = (_follow(manifest.get("spec"), *each) for each in _candidates(fault.path, job))
    path = next(filter(None, found), None)
    return replace(fault, path=("spec", *path)) if path else fallback


def _candidates(path: FieldPath, job: Job) -> Iterator[tuple[list[Step], list[Step]]]:
    """Yield each place where a job's field may be written, and the steps to go on from there."""
    match path:
        case ("sparkConf", str(key)):
            yield ["sparkConf", key], []
            yield ["hadoopConf", key.removeprefix("spark.hadoop.")], []
            match key.split(".", 5):
                case (_, _, _, "volumes", _, rest):
                    yield ["volumes", {"name": rest.partition(".")[0]}], []
                case (_, _, "driver", "service", kind, name):
                    yield ["driver", f"service{kind.title()}s", name], []
        case (str(role), "podTemplate", _, *_) if role in ROLES:
            template = job.role(role).pod_template
            yield from _in_role(role, list(_steps(template, path[2:])), template)
        case (str(role), str(name)) if role in ROLES:
            yield [role, name], []
            for key, field in FIELD_BY_KEY.items():
                if "".join(field).replace("_", "") == f"{role}{name}".lower():
                    yield ["sparkConf", key], []


def _in_role(
    role: str, steps: list[Step], template: Json
) -> Iterator[tuple[list[Step], list[Step]]]:
    match steps:
        case ["metadata", kind, key, *rest]:
            yield [role, kind, key], rest
        case ["spec", "volumes", {"name": name} as volume, *rest]:
            yield [role, "template", *steps[:3]], rest
            yield ["volumes", volume], rest
            yield [role, "secrets", {"name": str(name).removesuffix("-volume")}], []
            yield [role, "configMaps", {"name": str(name).removesuffix("-vol")}], []
        case ["spec", "containers", {"name": "spark"}, part, *rest]:
            yield [role, part, *rest[:1]], rest[1:]
            match part, rest:
                case "env", [{"name": name}, *_]:
                    yield [role, "envSecretKeyRefs", name], []
                    yield [role, "envVars", name], []
                case "volumeMounts", [{"mountPath": path}, *_]:
                    yield [role, "secrets", {"path": path}], []
                    yield [role, "configMaps", {"path": path}], []
            own = [role, "template", "spec", "containers"]
            for name in SPARK_CONTAINERS:
                yield [*own, {"name": name}, part], rest
            yield [*own, 0, part], rest
        case ["spec", str(part), *rest]:
            yield [role, _ROLE_FIELD_BY_PART.get(part, part), *rest[:1]], rest[1:]
    yield [role, "template", *steps[:2]], steps[2:]


def _steps(value: Any, path: FieldPath) -> Iterator[Step]:
    for step in path:
        if isinstance(step, int) and isinstance(value, list) and step < len(value):
            value = value[step]
            known = ("mountPath", "containerPort", "name") if isinstance(value, dict) else ()
            field = next((it for it in known if it in value), None)
            yield {field: str(value[field])} if field else step
        else:
            value = value.get(step) if isinstance(value, dict) else None
            yield step


def _follow(value: Any, required: list[Step], further: list[Step]) -> FieldPath | None:
    """Return the path of the steps, or None if the manifest lacks one that is `required`."""
    path: list[str | int] = []
    for count, step in enumerate((*required, *further)):
        if (key := _key_of(value, step)) is None:
            if count < len(required):
                return None
            return (*path, step) if isinstance(step, str) else tuple(path)
        path.append(key)
        value = value[key]
    return tuple(path)


def _key_of(value: Any, step: Step) -> str | int | None:
    if isinstance(step, str):
        return step if isinstance(value, dict) and step in value else None
    if not isinstance(value, list):
        return None
    if isinstance(step, int):
        return step if step < len(value) else None
    matches = (
        at for at, it in enumerate(value) if isinstance(it, dict) and step.items() <= it.items()
    )
    return max(matches, default=None)


def mount_clashes(manifest: Json) -> Iterator[Fault]:
    """Yield the mounts of a valid manifest that repeat a path, which merging would hide."""
    spec = manifest["spec"]
    volumes = {volume["name"] for volume in spec.get("volumes", ())}
    for role in ROLES:
        fields, paths = spec.get(role, {}), set()
        for name, key in (
            ("volumeMounts", "mountPath"),
            ("secrets", "path"),
            ("configMaps", "path"),
        ):
            for index, mount in enumerate(fields.get(name, ())):
                if name == "volumeMounts" and mount["name"] not in volumes:
                    continue  # The operator leaves it out.
                if mount[key] in paths:
                    problem = (
                        f"Two volumes are mounted at `{mount[key]}`, which the API server refuses."
                    )
                    fix = "Change or remove one of the two."
                    yield Fault(("spec", role, name, index, key), problem, fix)
                paths.add(mount[key])
