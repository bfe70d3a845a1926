"""Short ways to write Kubernetes objects."""

from simulator.model.affinity import REQUIRED
from simulator.model.labels import HOSTNAME

ZONE = "topology.kubernetes.io/zone"


def node(name, cpu=4, memory="16Gi", *, labels=None, room=None, conditions=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {HOSTNAME: name, **(labels or {})}},
        "spec": spec,
        "status": {
            "allocatable": {"cpu": str(cpu), "memory": memory, "pods": "110", **(room or {})},
            "conditions": [
                {"type": kind, "status": status}
                for kind, status in (conditions or {"Ready": "True"}).items()
            ],
        },
    }


def pod(name="pod", cpu=1, memory="1Gi", *, labels=None, limits=None, metadata=None, **spec):
    resources = {"requests": {"cpu": str(cpu), "memory": memory}, "limits": limits or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default", "labels": labels or {}}
        | (metadata or {}),
        "spec": {"containers": [{"name": "main", "image": "app", "resources": resources}], **spec},
    }


def daemon(name, cpu, on):
    return pod(name, cpu, nodeName=on, metadata={"ownerReferences": [{"kind": "DaemonSet"}]})


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def quota(hard, *, used=None, name="budget", **spec):
    return {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"hard": hard, **spec},
        "status": {"hard": hard, "used": dict.fromkeys(hard, "0") | (used or {})},
    }


def limit_range(kind="Container", **bounds):
    return {
        "apiVersion": "v1",
        "kind": "LimitRange",
        "metadata": {"name": "bounds", "namespace": "default"},
        "spec": {"limits": [{"type": kind, **bounds}]},
    }


def near(labels, key=HOSTNAME, kind="podAffinity"):
    return {kind: {REQUIRED: [{"labelSelector": {"matchLabels": labels}, "topologyKey": key}]}}


def away_from(labels, key=HOSTNAME):
    return near(labels, key, "podAntiAffinity")


def spread(labels, key=ZONE, **fields):
    rule = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule"}
    return [rule | {"labelSelector": {"matchLabels": labels}} | fields]


def requiring(*terms):
    """A node affinity. Each term is a list of (key, operator, *values)."""
    expressions = [
        [{"key": key, "operator": op} | ({"values": rest} if rest else {}) for key, op, *rest in it]
        for it in terms
    ]
    selector = {"nodeSelectorTerms": [{"matchExpressions": each} for each in expressions]}
    return {"nodeAffinity": {REQUIRED: selector}}


def priority_class(name, value, **fields):
    metadata = {"apiVersion": "scheduling.k8s.io/v1", "metadata": {"name": name}}
    return {"kind": "PriorityClass", "value": value, **metadata, **fields}


def budget(labels, allowed, disrupted=()):
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "budget", "namespace": "default"},
        "spec": {"selector": {"matchLabels": labels}},
        "status": {"disruptionsAllowed": allowed, "disruptedPods": dict.fromkeys(disrupted, "")},
    }
