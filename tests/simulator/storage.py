"""Short ways to write storage objects."""

from simulator.model.storage import KINDS
from tests.simulator.objects import ZONE

EBS, STATIC = "ebs.csi.aws.com", "kubernetes.io/no-provisioner"
RWO, RWOP, RWX = "ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany"


def named(kind, name, metadata=None, **fields):
    return {"kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def listed(**unseen):
    """Says that every kind of storage object was listed, but for those that are `unseen`."""
    return named("SnapshotInfo", "berth", listed=sorted(KINDS), unseen=unseen)


def storage_class(name="fast", driver=EBS, *, zones=(), mode="WaitForFirstConsumer", default=False):
    annotations = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    topologies = (
        [{"matchLabelExpressions": [{"key": ZONE, "values": list(zones)}]}] if zones else []
    )
    fields = {"provisioner": driver, "volumeBindingMode": mode, "allowedTopologies": topologies}
    return named("StorageClass", name, {"annotations": annotations}, **fields)


def claim_spec(of="fast", size="10Gi", mode=RWO):
    return {
        "storageClassName": of,
        "accessModes": [mode],
        "resources": {"requests": {"storage": size}},
    }


def claim(name="data", of="fast", size="10Gi", mode=RWO, **metadata):
    return named("PersistentVolumeClaim", name, metadata, spec=claim_spec(of, size, mode))


def volume(name, of="fast", size="10Gi", mode=RWO, *, at=None, phase="Available", **spec):
    if at:
        expressions = [{"key": key, "operator": "In", "values": [it]} for key, it in at.items()]
        spec["nodeAffinity"] = {
            "required": {"nodeSelectorTerms": [{"matchExpressions": expressions}]}
        }
    spec |= {"storageClassName": of, "capacity": {"storage": size}, "accessModes": [mode]}
    return named("PersistentVolume", name, spec=spec, status={"phase": phase})


def bound(name="data", of="fast", mode=RWO, *, at=None, owner=None, **spec):
    """A claim and its volume, which is an EBS disk unless `spec` says more."""
    annotations = {"pv.kubernetes.io/bind-completed": "yes"}
    owners = [{"kind": owner}] if owner else []
    pvc = claim(name, of, mode=mode, annotations=annotations, ownerReferences=owners)
    pvc["spec"]["volumeName"], pvc["status"] = f"{name}-pv", {"phase": "Bound"}
    spec = spec or {"csi": {"driver": EBS, "volumeHandle": name}}
    spec["claimRef"] = {"namespace": "default", "name": name}
    return [pvc, volume(f"{name}-pv", of, mode=mode, at=at, phase="Bound", **spec)]


def attach_limit(node, count):
    return named(
        "CSINode", node, spec={"drivers": [{"name": EBS, "allocatable": {"count": count}}]}
    )


def attachment(claim_name, node):
    source = {"persistentVolumeName": f"{claim_name}-pv"}
    spec = {"attacher": EBS, "nodeName": node, "source": source}
    return named("VolumeAttachment", f"{claim_name}-{node}", spec=spec)


def capacity(size, nodes, of="fast"):
    """A report of capacity, with the driver that makes the scheduler heed it."""
    fields = {"storageClassName": of, "capacity": size, "nodeTopology": {"matchLabels": nodes}}
    driver = named("CSIDriver", EBS, spec={"storageCapacity": True})
    return [driver, named("CSIStorageCapacity", str(nodes), **fields)]


def mounting(*claims):
    return [{"name": it, "persistentVolumeClaim": {"claimName": it}} for it in claims]


def ephemeral(of="fast", size="10Gi", name="scratch"):
    return [{"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec(of, size)}}}]
