"""The stand-in's pods, with all that Spark, an API server and a kubelet put in real ones."""

from __future__ import annotations

import uuid
from typing import Any

import orjson

from orchestrator.plan.pods import PROPERTIES_FILE, TEMPLATE_FILE

Json = dict[str, Any]

_WHEN = "2026-01-01T00:00:00Z"
_CONDITIONS = "PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"
_TOLERATIONS = [
    {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
]
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
]
_OPENED = "java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.util"
_JAVA_OPTIONS = [f"--add-opens=java.base/{each}=ALL-UNNAMED" for each in _OPENED.split() * 3]


def executors_of(driver: Json, config_map: Json) -> list[Json]:
    """Return the pods that the driver would create, from the template and the conf that it has."""
    lines = config_map["data"][PROPERTIES_FILE].replace("\\", "").splitlines()
    conf = dict(line.split("=", 1) for line in lines if "=" in line)
    template = orjson.loads(config_map["data"][TEMPLATE_FILE])
    count = int(conf["spark.executor.instances"])
    return [_executor(driver, template, conf, number + 1) for number in range(count)]


def _executor(driver: Json, template: Json, conf: dict[str, str], number: int) -> Json:
    of_driver, (spark, *sidecars) = driver["metadata"], template["spec"]["containers"]
    name = f"{of_driver['name'].removesuffix('-driver')}-exec-{number}"
    cores, memory = conf["spark.executor.cores"], conf["spark.executor.memory"]
    variables = {
        "SPARK_DRIVER_URL": f"spark://CoarseGrainedScheduler@{conf['spark.driver.host']}:7078",
        "SPARK_EXECUTOR_CORES": cores,
        "SPARK_EXECUTOR_MEMORY": memory,
        "SPARK_APPLICATION_ID": conf["spark.app.id"],
        "SPARK_EXECUTOR_ID": str(number),
        "SPARK_EXECUTOR_POD_NAME": name,
        "SPARK_LOCAL_DIRS": f"/var/data/{conf['spark.app.id']}",
        **{f"SPARK_JAVA_OPT_{index}": each for index, each in enumerate(_JAVA_OPTIONS)},
    }
    limits = {"memory": f"{int(memory.removesuffix('m')) * 14 // 10}Mi"}
    spark = spark | {
        "image": conf["spark.kubernetes.executor.container.image"],
        "args": ["executor"],
        "ports": [{"name": "blockmanager", "containerPort": 7079, "protocol": "TCP"}],
        "env": [*spark.get("env", ()), *({"name": k, "value": v} for k, v in variables.items())],
        "resources": {"requests": {"cpu": cores, **limits}, "limits": limits},
    }
    labels = of_driver["labels"] | template["metadata"]["labels"]
    labels |= {"spark-role": "executor", "spark-exec-id": str(number)}
    owner = {"apiVersion": "v1", "kind": "Pod", "name": of_driver["name"], "uid": of_driver["uid"]}
    metadata = {"name": name, "namespace": of_driver["namespace"], "labels": labels}
    return template | {
        "metadata": template["metadata"] | metadata | {"ownerReferences": [owner]},
        "spec": template["spec"] | {"restartPolicy": "Never", "containers": [spark, *sidecars]},
    }


def created(pod: Json) -> Json:
    """Return the pod as an API server stores it."""
    uid, spec = str(uuid.uuid4()), pod["spec"]
    token = f"kube-api-access-{uid[:5]}"
    mount = {"name": token, "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    containers = [
        each
        | {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
        | {"volumeMounts": [*each.get("volumeMounts", ()), mount]}
        for each in spec["containers"]
    ]
    volume = {"name": token, "projected": {"sources": _TOKEN_SOURCES, "defaultMode": 420}}
    defaults = {"dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "priority": 0}
    added = {
        "containers": containers,
        "tolerations": [*spec.get("tolerations", ()), *_TOLERATIONS],
        "volumes": [*spec.get("volumes", ()), volume],
    }
    managed = [_managed_by("creator", {"metadata": pod["metadata"], "spec": spec})]
    metadata = {"uid": uid, "creationTimestamp": _WHEN, "managedFields": managed}
    return pod | {
        "metadata": pod["metadata"] | metadata,
        "spec": defaults | spec | added,
        "status": {"phase": "Pending", "qosClass": "Burstable"},
    }


def running(pod: Json, node: str) -> Json:
    """Return a pod that was created, as it is once it runs on the node."""
    metadata = pod["metadata"]
    statuses = [
        {
            "name": each["name"],
            "state": {"running": {"startedAt": _WHEN}},
            "ready": True,
            "restartCount": 0,
            "image": each["image"],
            "imageID": f"docker.io/library/spark@sha256:{'0' * 64}",
            "containerID": f"containerd://{metadata['uid'] * 2}",
            "resources": each["resources"],
            "allocatedResources": each["resources"]["requests"],
            "volumeMounts": each["volumeMounts"],
        }
        for each in pod["spec"]["containers"]
    ]
    conditions = [
        {"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": _WHEN}
        for kind in _CONDITIONS
    ]
    status = {"phase": "Running", "conditions": conditions, "startTime": _WHEN}
    status |= {"hostIP": "127.0.0.1", "podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}
    managed = [*metadata["managedFields"], _managed_by("kubelet", {"status": status})]
    return pod | {
        "metadata": metadata | {"managedFields": managed},
        "spec": pod["spec"] | {"nodeName": node},
        "status": pod["status"] | status | {"containerStatuses": statuses},
    }


def _managed_by(manager: str, fields: Json) -> Json:
    entry = {"manager": manager, "operation": "Update", "apiVersion": "v1", "time": _WHEN}
    return entry | {"fieldsType": "FieldsV1", "fieldsV1": _field_set(fields)}


def _field_set(value: object) -> Json:
    if isinstance(value, dict):
        return {f"f:{key}": _field_set(item) for key, item in value.items()}
    if not isinstance(value, list):
        return {}
    named = ((it.get("name") or it.get("type"), it) for it in value if isinstance(it, dict))
    return {f'k:{{"name":"{name}"}}': {".": {}, **_field_set(it)} for name, it in named if name}
