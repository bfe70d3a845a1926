"""Short ways to write Karpenter's objects, and to ask Karpenter about a pod."""

from simulator import Cluster, Gang, place
from simulator.autoscaling.karpenter.provider import Karpenter
from tests.simulator.objects import ZONE, node, pod

AWS = "karpenter.k8s.aws"
FAMILY, SIZE = f"{AWS}/instance-family", f"{AWS}/instance-size"
TYPE = "node.kubernetes.io/instance-type"
POOL, CAPACITY = "karpenter.sh/nodepool", "karpenter.sh/capacity-type"
ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
M5 = (FAMILY, "In", "m5"), (SIZE, "In", "large", "xlarge", "2xlarge", "4xlarge")
AZURE = {"group": "karpenter.azure.com", "kind": "AKSNodeClass", "name": "default"}
EXECUTORS = {"role": "executor"}


def node_pool(*requirements, name="spark", labels=None, status=None, template=None, **spec):
    """Each requirement is (key, operator, *values), or an entry in full."""
    entries = [
        it if isinstance(it, dict) else {"key": it[0], "operator": it[1], "values": list(it[2:])}
        for it in requirements
    ]
    reference = {"group": AWS, "kind": "EC2NodeClass", "name": "default"}
    claim = {"nodeClassRef": reference, "requirements": entries, **(template or {})}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"metadata": {"labels": labels or {}}, "spec": claim}, **spec},
        "status": status or {},
    }


def node_class(zones=ZONES, **spec):
    return {
        "apiVersion": f"{AWS}/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {"amiSelectorTerms": [{"alias": "al2023@latest"}], **spec},
        "status": {"subnets": [{"zone": it, "zoneID": f"id-{it[-1]}"} for it in zones]},
    }


def pool_node(name="old", cpu=8, instance_type="m5.2xlarge", **labels):
    own = {POOL: "spark", TYPE: instance_type, CAPACITY: "spot", ZONE: ZONES[0]}
    return node(name, cpu, "30Gi", labels=own | labels)


def node_claim(name="claim", cpu=8, *, node_name=None, initialized=False, **labels):
    launched = pool_node(name, cpu, **labels)
    status = {
        "nodeName": node_name,
        "allocatable": launched["status"]["allocatable"],
        "conditions": [{"type": "Initialized", "status": "True" if initialized else "Unknown"}],
    }
    metadata = launched["metadata"]
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": metadata,
        "status": status,
    }


def daemon_set(name="agent", cpu=1, port=None, **spec):
    template = pod(name, cpu, **spec)
    if port:
        listening(template, port)
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"template": {"spec": template["spec"]}},
    }


def listening(manifest, port):
    manifest["spec"]["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]
    return manifest


def executor(cpu=2, memory="1Gi", **spec):
    return pod("executor", cpu, memory, labels=EXECUTORS, **spec)


def placed(objects, manifest=None, count=1, *, driver=None, types=None):
    """Place a job that needs all of its executors."""
    driver = driver or pod("driver", 1, labels={"role": "driver"})
    gang = Gang(driver, manifest or executor(), count, count)
    return place(Cluster.from_objects(objects, instance_types=types), gang)


def asked(question, objects, manifest, *args, types=None):
    """Return all that a method of the provider yields."""
    cluster = Cluster.from_objects(objects, instance_types=types)
    method = getattr(Karpenter(cluster.autoscalers.karpenter), question)
    return list(method(cluster.state, cluster.candidate(manifest), *args))


def executors_by(label, placement):
    """Count the executors on new nodes by the value of a label."""
    counts = {}
    for it in placement.new_nodes:
        if count := placement.executor_nodes.get(it.name):
            counts[it.labels[label]] = counts.get(it.labels[label], 0) + count
    return counts
