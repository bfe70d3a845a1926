import pytest

from simulator import Cluster
from simulator.autoscaling.karpenter import ec2
from simulator.autoscaling.karpenter.node_classes import AUTO_MODE, NodeClass
from simulator.model.node import parse_allocatable
from tests.simulator.autoscaling.karpenter.clusters import (
    AWS,
    TYPE,
    executor,
    node_class,
    node_pool,
)

STORAGE = "ephemeral-storage"
BOTTLEROCKET = {"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}


def volume(device, size, **fields):
    return {"deviceName": device, "ebs": {"volumeSize": size}, **fields}


def check(catalogue, name, expected):
    row = catalogue.types.rows[name]
    assert {it: catalogue.allocatable[it][row] for it in expected} == parse_allocatable(expected)


@pytest.mark.parametrize(
    ("name", "documented"),
    [
        ("m5.xlarge", {"cpu": "3920m", "memory": "14162Mi", "pods": 58, STORAGE: "17Gi"}),
        ("m6g.xlarge", {"cpu": "3920m", "memory": "14103Mi", "pods": 58}),
        ("g5.xlarge", {"memory": "14162Mi", "nvidia.com/gpu": 1}),
        ("inf2.xlarge", {"aws.amazon.com/neuron": 1, "aws.amazon.com/neuroncore": 2}),
    ],
)
def test_allocatable_is_what_the_provider_documents(name, documented):
    check(ec2.catalogue(NodeClass(AWS)), name, documented)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"kubelet": {"maxPods": 110}}, {"pods": 110, "memory": "14162Mi"}),
        ({"kubelet": {"maxPods": 110}} | BOTTLEROCKET, {"pods": 110, "memory": "13590Mi"}),
        ({"kubelet": {"podsPerCore": 2}}, {"pods": 8}),
        (
            {"kubelet": {"kubeReserved": {"cpu": "200m"}, "systemReserved": {"cpu": "300m"}}},
            {"cpu": "3500m", "memory": "14162Mi"},
        ),
        (
            {"kubelet": {"evictionHard": {"memory.available": "1Gi", "nodefs.available": "50%"}}},
            {"memory": "13238Mi", STORAGE: "9Gi"},
        ),
        ({"blockDeviceMappings": [volume("/dev/xvda", "100Gi")]}, {STORAGE: "89Gi"}),
        ({"blockDeviceMappings": [volume("/dev/xvdb", "100Gi")]}, {STORAGE: "17Gi"}),
        ({"blockDeviceMappings": [volume("/dev/xvdb", "100Gi")]} | BOTTLEROCKET, {STORAGE: "89Gi"}),
        ({"blockDeviceMappings": [volume("/dev/sdz", "50Gi", rootVolume=True)]}, {STORAGE: "44Gi"}),
        ({"instanceStorePolicy": "RAID0"}, {STORAGE: 135 * 10**9 - 2**30}),
    ],
)
def test_a_class_changes_what_is_allocatable(spec, expected):
    check(ec2.catalogue(NodeClass.parse(AWS, node_class(**spec))), "m5d.xlarge", expected)


def test_a_type_has_the_providers_labels():
    types = ec2.catalogue(NodeClass(AWS)).types
    labels = types.nodes[types.rows["g5.xlarge"]].labels
    documented = {"category": "g", "generation": "5", "family": "g5", "size": "xlarge", "cpu": "4"}
    documented |= {
        "memory": "16384",
        "gpu-name": "a10g",
        "local-nvme": "250",
        "hypervisor": "nitro",
    }
    assert {key: labels[f"{AWS}/instance-{key}"] for key in documented} == documented


def test_auto_mode_has_labels_and_limits_of_its_own():
    reference = {"group": AUTO_MODE, "kind": "NodeClass", "name": "default"}
    pool = node_pool(
        (f"{AUTO_MODE}/instance-family", "In", "m5"), template={"nodeClassRef": reference}
    )
    selector = {f"{AUTO_MODE}/compute-type": "auto", f"{AUTO_MODE}/instance-cpu": "16"}
    new = Cluster.from_objects([pool]).new_node_for(executor(nodeSelector=selector))
    assert new.instance_types == ["m5.4xlarge"]
    auto = NodeClass.parse(AUTO_MODE, {"spec": {"ephemeralStorage": {"size": "160Gi"}}})
    check(ec2.catalogue(auto), "m5.4xlarge", {"pods": 110, STORAGE: "143Gi"})


def test_a_v1beta1_pool_brings_its_own_kubelet():
    template = {"nodeClassRef": {"name": "default"}, "kubelet": {"systemReserved": {"cpu": "1"}}}
    pool = node_pool(
        (TYPE, "In", "m5.xlarge", "m5.2xlarge"),
        (f"{AWS}/instance-cpu", "Gte", "4"),
        template=template,
    )
    cluster = Cluster.from_objects([pool | {"apiVersion": "karpenter.sh/v1beta1"}])
    assert cluster.new_node_for(executor(2)).instance_types == ["m5.2xlarge", "m5.xlarge"]
    assert cluster.new_node_for(executor(3)).instance_types == ["m5.2xlarge"]
