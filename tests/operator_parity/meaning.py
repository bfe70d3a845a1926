"""Reduces an outcome to what it means, and lists the differences between two.

Nothing is left out here. Only spellings that Kubernetes and Spark treat alike are made the same.
"""

import json
import re

from simulator.quantity import parse_quantity
from tests.operator_parity.manifests import ROLES

ABSENT = "(absent)"
TASK_GROUPS = "yunikorn.apache.org/task-groups"
_DEFAULT_CONTAINER = "kubectl.kubernetes.io/default-container"
_JAVA_OPTION = "SPARK_JAVA_OPT_"
_ALWAYS_READ_ONLY = {"configMap", "secret"}
_SPARK_DEFAULTS = {
    **{f"spark.{role}.cores": "1" for role in ROLES},
    **{f"spark.{role}.memory": "1024m" for role in ROLES},
    "spark.submit.pyFiles": "",
}


def meaning(outcome):
    """Return the outcome with maps in place of the lists whose order doesn't matter."""
    outcome = json.loads(json.dumps(outcome))
    pods = {role: outcome[role] for role in ROLES}
    if "objects" in outcome:  # A prediction has only pods.
        outcome["conf"] = _conf(outcome["conf"])
        outcome["objects"] = {
            f"{each['kind']} {each['metadata']['name']}": _object(each, pods)
            for each in outcome["objects"]
        }
    return outcome | {role: _pod(pod) for role, pod in pods.items()}


def differences(expected, found, path=()):
    """Yield the path and both values of each difference. An empty map is the same as none."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in sorted(expected.keys() | found.keys()):
            yield from differences(expected.get(key, ABSENT), found.get(key, ABSENT), (*path, key))
    elif expected != found and not all(each in ({}, ABSENT) for each in (expected, found)):
        yield path, expected, found


def expand(text, variables):
    """Replace `$(NAME)` and `$$` as the kubelet does. `envFrom` may yet define an unknown name."""

    def replacement(match):
        return "$" if match[1] is None else variables.get(match[1], f"<reference to {match[1]}>")

    return re.sub(r"\$\$|\$\(([^)]*)\)", replacement, text)


def _conf(conf):
    for key in [key for key in conf if re.search(r"\.(memory|memoryOverhead|size)$", key)]:
        conf[key] = re.sub(r"^(\d+)g$", lambda size: f"{int(size[1]) * 1024}m", conf[key])
    if conf.get("spark.dynamicAllocation.enabled") != "true":
        conf = {key: it for key, it in conf.items() if not key.startswith("spark.dynamicAlloc")}
    return {key: value for key, value in conf.items() if _SPARK_DEFAULTS.get(key) != value}


def amounts(resources):
    return {name: float(parse_quantity(amount)) for name, amount in resources.items()}


def _object(made, pods):
    """Say which pods name the object, and which its selector selects."""
    name = json.dumps(made["metadata"]["name"])
    made["namedBy"] = [role for role, pod in pods.items() if name in json.dumps(pod)]
    if made["kind"] == "Service":
        wanted = made["spec"].pop("selector").items()
        made["selects"] = [
            r for r, it in pods.items() if wanted <= it["metadata"]["labels"].items()
        ]
        made["spec"]["ports"] = _by("name", made["spec"]["ports"])
    if made["kind"] == "ConfigMap":
        made["data"] = {key: text.strip() for key, text in made["data"].items()}
    if made["kind"] == "PodGroup":
        made["spec"]["minResources"] = amounts(made["spec"]["minResources"])
    return made


def _pod(pod):
    spec, annotations = pod["spec"], pod["metadata"].get("annotations", {})
    if TASK_GROUPS in annotations:
        annotations[TASK_GROUPS] = _by("name", json.loads(annotations[TASK_GROUPS]))
        for group in annotations[TASK_GROUPS].values():
            group["minResource"] = amounts(group["minResource"])
            group["tolerations"] = _as_set(group.get("tolerations", ()))
    pod["defaultContainer"] = annotations.pop(_DEFAULT_CONTAINER, spec["containers"][0]["name"])
    spec["containers"] = _by("name", spec["containers"])
    init_containers = spec.pop("initContainers", ())
    spec["initContainers"] = {str(place): each for place, each in enumerate(init_containers)}
    volumes, users = _by("name", spec.pop("volumes", ())), {}
    for container in (*spec["containers"].values(), *init_containers):
        for mount in container.get("volumeMounts", ()):
            users.setdefault(mount["name"], []).append(f"{container['name']}:{mount['mountPath']}")
    for container in (*spec["containers"].values(), *init_containers):
        _container(container, pod["metadata"], volumes, users)
    spec["unmountedVolumes"] = {name: it for name, it in volumes.items() if name not in users}
    for field in ("tolerations", "imagePullSecrets"):
        spec[field] = _as_set(spec.get(field, ()))
    return pod


def _value_from(source, metadata):
    known = {f"metadata.labels['{key}']": value for key, value in metadata["labels"].items()}
    known["metadata.name"] = metadata["name"]
    path = source.get("fieldRef", {}).get("fieldPath")
    return known.get(path, f"<{json.dumps(source, sort_keys=True)}>")


def _container(container, metadata, volumes, users):
    variables = {}
    for each in container.get("env", ()):
        source = each.get("valueFrom") and _value_from(each["valueFrom"], metadata)
        variables[each["name"]] = source or expand(each.get("value", ""), variables)
    for field in {"command", "args"} & container.keys():
        container[field] = [expand(each, variables) for each in container[field]]
    if numbered := [name for name in variables if name.startswith(_JAVA_OPTION)]:
        numbered.sort(key=lambda name: int(name.removeprefix(_JAVA_OPTION)))
        options = [variables.pop(name) for name in numbered]
        # Spark's own come from a hash map, and the rest keep their order.
        options.sort(key=lambda option: option if option.startswith("-Dspark.") else "")
        variables[f"{_JAVA_OPTION}n"] = options
    if "SPARK_LOCAL_DIRS" in variables:  # Spark shuffles them.
        variables["SPARK_LOCAL_DIRS"] = ",".join(sorted(variables["SPARK_LOCAL_DIRS"].split(",")))
    container["env"] = variables
    container["ports"] = _by("containerPort", container.get("ports", ()))
    container["volumeMounts"] = _by("mountPath", container.get("volumeMounts", ()))
    for mount in container["volumeMounts"].values():  # A volume's name only ties it to its mounts.
        name = mount.pop("name")
        ((kind, source),) = [(k, dict(it)) for k, it in volumes[name].items() if k != "name"]
        mount |= {"volume": {kind: source}, "mountedAt": sorted(users[name])}
        if source.pop("readOnly", False) or kind in _ALWAYS_READ_ONLY:
            mount["readOnly"] = True


def _as_set(items):
    return sorted({json.dumps(each, sort_keys=True) for each in items})


def _by(key, items):
    found = {str(each[key]): each for each in items}
    assert len(found) == len(items), f"Two have the same {key}: {items}"
    return found
