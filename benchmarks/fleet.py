"""The nodes and pods that the simulator is measured on."""

from __future__ import annotations

import uuid
from typing import Any

from benchmarks.results import WrongResult
from simulator import Cluster
from tests.simulator.objects import ZONE, away_from, node, pod, spread, taint

Json = dict[str, Any]

SHAPES, SHAPES_WITH_RULES = 30, 10
_SIZES = ((16, "64Gi"), (32, "128Gi"), (48, "192Gi"))
_WHEN = "2026-01-01T00:00:00Z"


def nodes(count: int) -> list[Json]:
    return [
        node(
            f"node-{index}",
            *_SIZES[index % 7 % 3],
            labels={ZONE: f"zone-{index % 3}", "pool": f"pool-{index % 5}"},
            taints=[taint("dedicated", "ml")] if index % 10 == 0 else [],
        )
        for index in range(count)
    ]


def lean_pod(index: int, **spec: Any) -> Json:
    shape = index % SHAPES
    app = {"app": f"app-{shape}"}
    if shape < SHAPES_WITH_RULES:
        spec |= (
            {"affinity": away_from(app)}
            if shape % 2
            else {"topologySpreadConstraints": spread(app)}
        )
    elif shape % 4 == 0:
        spec["nodeSelector"] = {"pool": f"pool-{shape % 5}"}
    cpu, memory = f"{100 + 50 * shape}m", f"{256 * (1 + shape % 8)}Mi"
    lean: Json = pod(f"pod-{index}", cpu, memory, labels=app | {"index": str(index)}, **spec)
    return lean


def as_kubectl_prints(lean: Json, index: int) -> Json:
    """The pod with what an API server, a controller and a kubelet add to it."""
    uid, token = str(uuid.UUID(int=index)), f"kube-api-access-{index:05x}"
    (container,) = lean["spec"]["containers"]
    mounts = [{"name": token, "mountPath": "/var/run/secrets/kubernetes.io", "readOnly": True}]
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app", "uid": uid}
    metadata: Json = {"uid": uid, "resourceVersion": str(index), "creationTimestamp": _WHEN}
    metadata |= {"ownerReferences": [owner], "annotations": {"prometheus.io/scrape": "true"}}
    container = container | {
        "env": [{"name": name, "value": uid} for name in ("STAGE", "REGION", "TRACE")],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "volumeMounts": mounts,
    }
    spec = {
        "containers": [container],
        "dnsPolicy": "ClusterFirst",
        "priority": 0,
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "serviceAccountName": "default",
        "tolerations": [
            {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
            for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        ],
        "volumes": [{"name": token, "projected": {"sources": [{"serviceAccountToken": {}}]}}],
    }
    running = {
        "name": container["name"],
        "containerID": f"containerd://{uid}",
        "ready": True,
        "state": {"running": {"startedAt": _WHEN}},
        "resources": container["resources"],
        "allocatedResources": container["resources"]["requests"],
    }
    conditions = [
        {"type": kind, "status": "True", "lastTransitionTime": _WHEN}
        for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")
    ]
    return lean | {
        "metadata": lean["metadata"] | metadata,
        "spec": lean["spec"] | spec,
        "status": {"phase": "Running", "conditions": conditions, "containerStatuses": [running]},
    }


def require_no_overcommit(cluster: Cluster) -> None:
    for resource in ("cpu", "memory", "pods"):
        if (cluster.state.free(resource) < 0).any():
            raise WrongResult(f"A node's {resource} is overcommitted.")
