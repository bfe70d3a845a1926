"""Clusters with node groups, as EKS, GKE and AKS name them, and a job to place on them."""

from typing import NamedTuple

import yaml

from simulator import Cluster, Gang, NodePool, place
from tests.simulator.objects import ZONE, node, pod

_GKE_ZONES = "https://www.googleapis.com/compute/v1/projects/data/zones"


class Cloud(NamedTuple):
    label: str
    group_id: str
    node_name: str

    def group(self, pool, zone="a"):
        return self.group_id.format(pool=pool, zone=zone, hash=zone * 8)

    def node(self, pool, number=0, cpu=4, *, zone="a", labels=None, **spec):
        name = self.node_name.format(pool=pool, number=number, hash=zone * 8)
        return node(name, cpu, labels={self.label: pool, ZONE: zone, **(labels or {})}, **spec)


CLOUDS = {
    "EKS": Cloud(
        "eks.amazonaws.com/nodegroup",
        "eks-{pool}-4ac5e1d2-77b0-91aa-0c3e-5d1f2a6b8c90",
        "ip-{pool}-{number}",
    ),
    "eksctl": Cloud(
        "alpha.eksctl.io/nodegroup-name",
        "eksctl-prod-nodegroup-{pool}-NodeGroup-1GXK7N2Q",
        "ip-{pool}-{number}",
    ),
    "GKE": Cloud(
        "cloud.google.com/gke-nodepool",
        _GKE_ZONES + "/{zone}/instanceGroups/gke-prod-{pool}-{hash}-grp",
        "gke-prod-{pool}-{hash}-x{number:03}",
    ),
    "AKS": Cloud(
        "kubernetes.azure.com/agentpool",
        "aks-{pool}-31415926-vmss",
        "aks-{pool}-31415926-vmss{number:06}",
    ),
    "kOps": Cloud("kops.k8s.io/instancegroup", "{pool}.prod.example.com", "i-{pool}{number}"),
}
EKS, GKE = CLOUDS["EKS"], CLOUDS["GKE"]


def as_yaml(maximums, scale_up="NoActivity", health="Healthy", overall="Healthy"):
    backoff = {"errorCode": "OutOfResource", "errorMessage": "no capacity\nin the zone"}
    groups = [
        {
            "name": name,
            "health": {"status": health, "cloudProviderTarget": 1, "minSize": 0, "maxSize": most},
            "scaleUp": {
                "status": scale_up,
                "backoffInfo": backoff if scale_up == "Backoff" else {},
            },
        }
        for name, most in maximums.items()
    ]
    cluster_wide = {"health": {"status": overall}}
    status = {"autoscalerStatus": "Running", "clusterWide": cluster_wide, "nodeGroups": groups}
    return "time: 2026-01-05 10:52:04.558615784 +0000 UTC\n" + yaml.safe_dump(status)


def as_text(maximums, scale_up="NoActivity", health="Healthy", overall="Healthy"):
    probed = "               LastProbeTime:      2026-01-05 10:52:04.5 +0000 UTC m=+238.2\n"
    counts = "ready=1 unready=0 (resourceUnready=0) notStarted=0 registered=1"
    groups = [
        f"  Name:        {name}\n"
        f"  Health:      {health} ({counts} cloudProviderTarget=1 (minSize=0, maxSize={most}))\n"
        f"{probed}  ScaleUp:     {scale_up} (ready=1 cloudProviderTarget=1)\n"
        f"{probed}  ScaleDown:   NoCandidates (candidates=0)\n\n"
        for name, most in maximums.items()
    ]
    return (
        "Cluster-autoscaler status at 2026-01-05 10:52:04.6 +0000 UTC:\nCluster-wide:\n"
        f"  Health:      {overall} ({counts})\n{probed}  ScaleUp:     NoActivity (ready=1)\n\n"
        f"NodeGroups:\n{''.join(groups)}"
    )


def config_map(text, name="cluster-autoscaler-status", namespace="kube-system"):
    metadata = {"name": name, "namespace": namespace}
    return {"kind": "ConfigMap", "metadata": metadata, "data": {"status": text}}


def status(maximums, **conditions):
    return config_map(as_yaml(maximums, **conditions))


def info(*listed, **unseen):
    metadata = {"name": "berth"}
    return {"kind": "SnapshotInfo", "metadata": metadata, "listed": listed, "unseen": unseen}


def placed(objects, count=1, cpu=3, *, pools=(), driver=None, **spec):
    """Place a job that needs all its executors. With no `driver`, it has the executors' spec."""
    cluster = objects if isinstance(objects, Cluster) else Cluster.from_objects(objects)
    executor = pod("executor", cpu, labels={"role": "executor"}, **spec)
    gang = Gang(driver or pod("driver", 0.5, **spec), executor, count, count)
    return place(cluster, gang, [NodePool.parse(it) for it in pools])
