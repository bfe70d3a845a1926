"""EC2's instance types, with the labels and the allocatable that AWS's provider gives them."""

import csv
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from simulator.autoscaling.karpenter.catalogue import STORAGE, Catalogue
from simulator.autoscaling.karpenter.labels import ARCH, CAPACITY_TYPE, OS, KnownLabels
from simulator.autoscaling.karpenter.node_classes import (
    AUTO_MODE,
    DEFAULT_DISK,
    NodeClass,
    Threshold,
)
from simulator.model.labels import INSTANCE_TYPE, REGION, ZONE
from simulator.model.node import Node
from simulator.model.node_table import NodeTable
from simulator.model.types import Labels, Vector

TABLE = "ec2_instance_types.csv"
ZONE_ID = "topology.k8s.aws/zone-id"

_MIB = 2**20
_VM_MEMORY_OVERHEAD = 0.075
_GRAVITON_RESERVED_MIB = 64
_DEFAULT_MAX_PODS = 110
_DEFAULT_THRESHOLDS = (Threshold("memory", 100 * _MIB, 0), Threshold(STORAGE, 0, 10))
# The kubelet reserves a share of each of these ranges of millicores.
_RESERVED_CPU = ((0, 1000, 0.06), (1000, 2000, 0.01), (2000, 4000, 0.005), (4000, np.inf, 0.0025))
_GPU_RESOURCES = {"nvidia": "nvidia.com/gpu", "amd": "amd.com/gpu", "habana": "habana.ai/gaudi"}

# The columns that are labels, once `instance-` is put before them.
_LABEL_COLUMNS = (
    *("cpu", "memory", "cpu-manufacturer", "cpu-sustained-clock-speed-mhz", "hypervisor"),
    *("encryption-in-transit-supported", "ebs-bandwidth", "network-bandwidth", "local-nvme"),
    *("gpu-name", "gpu-manufacturer", "gpu-count", "gpu-memory"),
    *("accelerator-name", "accelerator-manufacturer", "accelerator-count"),
)
# These are well known too, but the table has no values for them, so any is accepted.
_OTHER_LABELS = (
    *("instance-tenancy", "nitro-sandbox", "placement-group-id", "placement-group-partition"),
    *("capacity-reservation-id", "capacity-reservation-type", "capacity-reservation-interruptible"),
)
_OTHER_RESOURCES = ("vpc.amazonaws.com/pod-eni", "vpc.amazonaws.com/PrivateIPv4Address")
_CATEGORY_AND_GENERATION = re.compile(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)")
_REGION = re.compile(r"[a-z]{2}(-[a-z]+)+-[0-9]+")


@lru_cache(maxsize=64)
def catalogue(node_class: NodeClass) -> Catalogue:
    """Return the types as a class would launch them. Every zone is taken to offer every type."""
    types = _labelled_types(node_class.group, "windows" if node_class.is_windows else "linux")
    capacity = _capacity(node_class)
    reserved = _reserved(node_class, capacity)
    offerings = tuple(
        {CAPACITY_TYPE: kind, **zone}
        for kind in ("spot", "on-demand")
        for zone in [_zone_labels(*zone) for zone in node_class.zones] or [{}]
    )
    is_offered = np.array([_numbers(it[CAPACITY_TYPE]) > 0 for it in offerings]).T
    if node_class.is_windows:
        is_offered &= _has("arch", "amd64")[:, np.newaxis] > 0
    keys = {key for it in types.nodes for key in it.labels}
    keys |= {ZONE_ID, *(f"{node_class.group}/{name}" for name in _OTHER_LABELS)}
    return Catalogue(
        types,
        capacity,
        {
            name: np.maximum(amounts - reserved.get(name, 0), 0)
            for name, amounts in capacity.items()
        },
        offerings,
        np.where(is_offered, np.nan, np.inf),
        KnownLabels.of(keys),
        frozenset(_OTHER_RESOURCES if node_class.disk else (*_OTHER_RESOURCES, STORAGE)),
    )


def _capacity(node_class: NodeClass) -> dict[str, Vector]:
    mib = _numbers("memory") - _GRAVITON_RESERVED_MIB * _has("arch", "arm64")
    disk = np.full(len(mib), float(node_class.disk or DEFAULT_DISK))
    if node_class.uses_instance_store:
        local = _numbers("instance-store") * 10**9
        # Auto Mode uses the local disks only if they are larger than the size that it is given.
        disk = np.where(local > (disk if node_class.group == AUTO_MODE else 0), local, disk)
    gpus = {
        resource: _numbers("gpu-count") * _has("gpu-manufacturer", manufacturer)
        for manufacturer, resource in _GPU_RESOURCES.items()
    }
    return {
        "cpu": _numbers("cpu") * 1000,
        "memory": (mib - np.ceil(mib * _VM_MEMORY_OVERHEAD)) * _MIB,
        "pods": _max_pods(node_class),
        STORAGE: disk,
        **gpus,
        "aws.amazon.com/neuron": _numbers("accelerator-count") * (_numbers("neuron-cores") > 0),
        "aws.amazon.com/neuroncore": _numbers("neuron-cores"),
        "vpc.amazonaws.com/efa": _numbers("efa-interfaces"),
    }


def _max_pods(node_class: NodeClass) -> Vector:
    kubelet, pods = node_class.kubelet, _pods_with_an_address()
    if kubelet.max_pods is not None:
        pods = np.full_like(pods, kubelet.max_pods)
    elif node_class.is_windows:
        pods = np.full_like(pods, _DEFAULT_MAX_PODS)
    elif node_class.group == AUTO_MODE:
        pods = np.minimum(pods, _DEFAULT_MAX_PODS)
    if kubelet.pods_per_core and not node_class.is_bottlerocket:
        pods = np.minimum(pods, kubelet.pods_per_core * _numbers("cpu"))
    return pods


def _pods_with_an_address() -> Vector:
    return _numbers("interfaces") * (_numbers("addresses") - 1) + 2


def _reserved(node_class: NodeClass, capacity: Mapping[str, Vector]) -> dict[str, Vector | int]:
    """Return what is kept from pods: for the kubelet, for the system, and as a margin."""
    kubelet, cpu = node_class.kubelet, capacity["cpu"]
    follows_max_pods = node_class.is_bottlerocket or node_class.is_windows
    pods = capacity["pods"] if follows_max_pods else _pods_with_an_address()
    shares = [np.floor((np.clip(cpu, low, high) - low) * it) for low, high, it in _RESERVED_CPU]
    reserved: dict[str, Vector | int] = {
        "cpu": np.sum(shares, axis=0),
        "memory": (11 * pods + 255) * _MIB,
        STORAGE: 2**30,
        **dict(kubelet.kube_reserved),
    }
    for resource, amount in kubelet.system_reserved:
        reserved[resource] = reserved.get(resource, 0) + amount
    thresholds = {it.resource: it for it in (*_DEFAULT_THRESHOLDS, *kubelet.thresholds)}
    for resource, amount, percent in thresholds.values():
        margin = amount + np.ceil(capacity[resource] / 100 * percent)
        reserved[resource] = reserved[resource] + margin
    return reserved


def _zone_labels(zone: str, zone_id: str) -> Labels:
    region = _REGION.match(zone)
    labels = {ZONE: zone, ZONE_ID: zone_id, REGION: region[0] if region else ""}
    return {key: value for key, value in labels.items() if value}


@cache
def _labelled_types(group: str, os: str) -> NodeTable:
    table, prefix = _table(), f"{group}/instance-"
    shared = {OS: os, **({f"{group}/compute-type": "auto"} if group == AUTO_MODE else {})}
    columns = [(prefix + name, table[name]) for name in _LABEL_COLUMNS]
    types = []
    for row, name in enumerate(table["name"]):
        family, _, size = name.partition(".")
        labels = {key: column[row] for key, column in columns if column[row]}
        labels |= {INSTANCE_TYPE: name, ARCH: table["arch"][row], **shared}
        labels |= {f"{prefix}family": family, f"{prefix}size": size}
        labels[f"{prefix}capability-flex"] = "true" if "-flex" in family else "false"
        if parts := _CATEGORY_AND_GENERATION.match(family):
            labels[f"{prefix}category"], labels[f"{prefix}generation"] = parts.groups()
        types.append(Node(name, labels, (), {}))
    return NodeTable(types)


@cache
def _numbers(column: str) -> Vector:
    return np.array([value or 0 for value in _table()[column]], np.float64)


@cache
def _has(column: str, value: str) -> Vector:
    """Return one for each type that has this value in the column, and zero for the rest."""
    return np.array([it == value for it in _table()[column]], np.float64)


@cache
def _table() -> dict[str, list[str]]:
    """Return the table by column."""
    lines = resources.files(__package__).joinpath(TABLE).read_text("ascii").splitlines()
    rows = csv.reader(line for line in lines if not line.startswith("#"))
    return {heading: values for heading, *values in zip(*rows, strict=True)}
