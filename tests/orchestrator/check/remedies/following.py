"""Makes pools, and follows a remedy on the user's files and on the cluster."""

import copy
import re

import yaml

from tests.orchestrator.check.jobs import check, follow, promised_verdict

GROUP = "eks.amazonaws.com/nodegroup"
_GROUP_ID = "eks-{}-9ec5e1d2-12f4-3b6d-a871-0e4c7d93f215"


def autoscaler_status(**maximums):
    """cluster-autoscaler's status, with an EKS node group for each name."""
    groups = [
        {"name": _GROUP_ID.format(name), "health": {"status": "Healthy", "maxSize": most}}
        for name, most in maximums.items()
    ]
    status = {"autoscalerStatus": "Running", "clusterWide": {"health": {"status": "Healthy"}}}
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": yaml.safe_dump(status | {"nodeGroups": groups})},
    }


def node_pool(name, *types, labels=None, taints=(), limits=None):
    """A Karpenter NodePool of these EC2 instance types."""
    requirement = {"key": "node.kubernetes.io/instance-type", "operator": "In", "values": types}
    spec = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": [requirement | {"values": list(types)}],
        "taints": list(taints),
    }
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": template, "limits": limits or {}},
    }


def follow_on_cluster(remedy, objects):
    """Return the objects after the changes that a remedy asks of the cluster's administrator."""
    objects = copy.deepcopy(objects)
    for name, most in re.findall(r"maximum size of the node group (\S+) to (\d+)", remedy):
        (data,) = (it["data"] for it in objects if it["kind"] == "ConfigMap")
        status = yaml.safe_load(data["status"])
        (group,) = (it for it in status["nodeGroups"] if it["name"] == _GROUP_ID.format(name))
        group["health"]["maxSize"] = int(most)
        data["status"] = yaml.safe_dump(status)
    raised = re.findall(r"`spec\.limits\.(.+?)` of the NodePool (\S+) to (\w+)", remedy)
    for resource, name, amount in raised:
        (pool,) = (
            it for it in objects if (it["kind"], it["metadata"]["name"]) == ("NodePool", name)
        )
        pool["spec"]["limits"][resource] = amount
    return objects


def remedy_for(job, objects, config=None):
    """Return a job's remedy, having checked that following it gives the verdict it promises."""
    remedy = check(job, objects, config).reasons[0].remedy
    if promised := promised_verdict(remedy):
        new_job, new_config = follow(remedy, job, config)
        assert check(new_job, follow_on_cluster(remedy, objects), new_config).verdict == promised
    return remedy
