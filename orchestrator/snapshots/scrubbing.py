"""Cuts live objects down to what placement depends on, so that a snapshot is safe to share."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from orchestrator.snapshots.kinds import STATUS_NAME, STATUS_NAMESPACE
from orchestrator.spec.fields import Json
from orchestrator.spec.merging import copy_json

# A field maps to the fields to keep inside it, or to None if it is kept whole. With no fields, only
# its presence is kept.
_Fields: TypeAlias = Mapping[str, "_Fields | None"]


def _whole(*names: str) -> dict[str, None]:
    return dict.fromkeys(names)


_METADATA: _Fields = {
    **_whole("name", "namespace", "labels", "deletionTimestamp"),
    "annotations": _whole(
        "kubernetes.io/config.mirror",
        "pv.kubernetes.io/bind-completed",
        "volume.kubernetes.io/selected-node",
        "volume.beta.kubernetes.io/storage-class",
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ),
    "ownerReferences": _whole("kind"),
}
_CONTAINER: _Fields = {
    **_whole("name", "restartPolicy"),
    "resources": _whole("requests", "limits"),
    "ports": _whole("containerPort", "hostPort", "hostIP", "protocol"),
}
_CONTAINER_STATUS: _Fields = {
    **_whole("name", "allocatedResources"),
    "resources": _whole("requests"),
}
_STORAGE_SPEC = _whole("accessModes", "storageClassName", "volumeMode", "volumeAttributesClassName")
# What tells one disk from another, and none of what opens it.
_DISKS: _Fields = {
    "awsElasticBlockStore": _whole("volumeID", "readOnly"),
    "azureDisk": _whole("diskName"),
    "cinder": _whole("volumeID"),
    "gcePersistentDisk": _whole("pdName", "readOnly"),
    "iscsi": _whole("iqn", "readOnly"),
    "rbd": _whole("monitors", "pool", "image", "readOnly"),
}
_POD_SPEC: _Fields = {
    **_whole("nodeName", "hostNetwork", "tolerations", "overhead", "resources", "schedulerName"),
    **_whole("priority", "priorityClassName", "preemptionPolicy", "activeDeadlineSeconds"),
    "affinity": _whole("podAffinity", "podAntiAffinity"),
    "containers": _CONTAINER,
    "initContainers": _CONTAINER,
    "volumes": {
        **_DISKS,
        "name": None,
        "persistentVolumeClaim": _whole("claimName", "readOnly"),
        "ephemeral": {},
    },
}
_KUBELET = _whole("maxPods", "podsPerCore", "kubeReserved", "systemReserved", "evictionHard")
_SUBNETS: _Fields = {"subnets": _whole("zone", "zoneID")}
_FIELDS_BY_KIND: Mapping[str, _Fields] = {
    "SnapshotInfo": _whole("listed", "unseen"),
    "Node": {
        "spec": _whole("taints", "unschedulable"),
        "status": {
            **_whole("allocatable", "capacity", "images"),
            "conditions": _whole("type", "status"),
        },
    },
    "Pod": {
        "spec": _POD_SPEC,
        "status": {
            **_whole("phase", "startTime", "nominatedNodeName"),
            "conditions": _whole("type", "reason"),
            "containerStatuses": _CONTAINER_STATUS,
            "initContainerStatuses": _CONTAINER_STATUS,
        },
    },
    "ResourceQuota": {
        "spec": _whole("hard", "scopes", "scopeSelector"),
        "status": _whole("hard", "used"),
    },
    "LimitRange": {"spec": _whole("limits")},
    "PriorityClass": _whole("value", "globalDefault", "preemptionPolicy"),
    "PodDisruptionBudget": {
        "spec": _whole("selector"),
        "status": _whole("disruptionsAllowed", "disruptedPods"),
    },
    "DaemonSet": {
        "spec": {
            "template": {
                "metadata": _whole("labels"),
                "spec": {**_POD_SPEC, **_whole("nodeSelector", "affinity")},
            }
        }
    },
    "NodePool": {
        "spec": {
            **_whole("weight", "limits", "replicas"),
            "disruption": _whole("consolidateAfter"),
            "template": {
                "metadata": _whole("labels"),
                "spec": {
                    **_whole("requirements", "taints", "startupTaints", "nodeClassRef"),
                    "kubelet": _KUBELET,
                },
            },
        },
        "status": {
            **_whole("resources", "nodes"),
            "conditions": _whole("type", "status", "reason", "message"),
        },
    },
    "NodeClaim": {
        "spec": {**_whole("taints", "startupTaints"), "resources": _whole("requests")},
        "status": {
            **_whole("nodeName", "capacity", "allocatable"),
            "conditions": _whole("type", "status"),
        },
    },
    "EC2NodeClass": {
        "spec": {
            **_whole("amiFamily", "instanceStorePolicy"),
            "amiSelectorTerms": _whole("alias"),
            "kubelet": _KUBELET,
            "blockDeviceMappings": {
                **_whole("deviceName", "rootVolume"),
                "ebs": _whole("volumeSize"),
            },
        },
        "status": _SUBNETS,
    },
    "NodeClass": {"spec": {"ephemeralStorage": _whole("size")}, "status": _SUBNETS},
    "PersistentVolumeClaim": {
        "metadata": {**_METADATA, "uid": None},
        "spec": {**_STORAGE_SPEC, **_whole("volumeName", "selector", "resources")},
        "status": _whole("phase"),
    },
    "PersistentVolume": {
        "spec": {
            **_DISKS,
            **_STORAGE_SPEC,
            **_whole("capacity", "nodeAffinity", "persistentVolumeReclaimPolicy"),
            **{it: {} for it in ("nfs", "hostPath", "local", "cephfs", "glusterfs", "azureFile")},
            "claimRef": _whole("namespace", "name", "uid"),
            "csi": _whole("driver", "volumeHandle"),
        },
        "status": _whole("phase"),
    },
    "StorageClass": {
        "metadata": {**_METADATA, "creationTimestamp": None},
        **_whole("provisioner", "volumeBindingMode", "allowedTopologies"),
    },
    "CSINode": {"spec": {"drivers": _whole("name", "allocatable", "topologyKeys")}},
    "CSIDriver": {"spec": _whole("storageCapacity", "attachRequired")},
    "CSIStorageCapacity": _whole(
        "storageClassName", "nodeTopology", "capacity", "maximumVolumeSize"
    ),
    "VolumeAttachment": {
        "spec": {**_whole("attacher", "nodeName"), "source": _whole("persistentVolumeName")}
    },
}


def scrub(obj: Json) -> Json:
    """Return a copy of a Kubernetes object with only the fields that placement depends on.

    Environment variables, commands, user data, storage drivers' parameters and most annotations,
    which may hold secrets, are left out. The object must state its `kind`.
    """
    fields = {**_whole("apiVersion", "kind"), "metadata": _METADATA}
    own = {"data": _whole("status")} if _is_status(obj) else _FIELDS_BY_KIND.get(obj["kind"], {})
    kept: Json = _pick(obj, {**fields, **own})
    volumes = kept.get("spec", {}).pop("volumes", ()) if obj["kind"] == "Pod" else ()
    # Every pod mounts a token, and such volumes have no bearing on placement.
    if disks := [volume for volume in volumes if volume.keys() != {"name"}]:
        kept["spec"]["volumes"] = disks
    return kept


def _is_status(obj: Json) -> bool:
    if obj["kind"] != "ConfigMap":
        return False
    metadata = obj["metadata"]
    return (metadata.get("namespace"), metadata["name"]) == (STATUS_NAMESPACE, STATUS_NAME)


def _pick(value: Any, fields: _Fields | None) -> Any:
    if fields is None:
        return copy_json(value)
    if isinstance(value, list):
        return [_pick(item, fields) for item in value]
    if not isinstance(value, dict):  # A custom resource may hold anything. It stays unreadable.
        return "(scrubbed)"
    present = (name for name in fields if value.get(name) is not None)
    picked = {name: _pick(value[name], fields[name]) for name in present}
    # An empty selector, which is kept whole, means something other than a missing one.
    return {name: item for name, item in picked.items() if item != {} or not fields[name]}
