"""Machines and labels as two clouds have them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Machine:
    name: str
    cpus: int
    memory_gib: int
    arch: str = "amd64"
    gpus: int = 0


@dataclass(frozen=True)
class Cloud:
    region: str
    zones: tuple[str, ...]
    machines: tuple[Machine, ...]
    pool_label: str
    cpu_count_label: str
    spot_labels: dict[str, str]
    on_demand_labels: dict[str, str]
    node_name_format: str


EKS = Cloud(
    region="us-east-1",
    zones=("us-east-1a", "us-east-1b", "us-east-1c"),
    machines=(
        Machine("m5.large", 2, 8),
        Machine("m5.xlarge", 4, 16),
        Machine("r5.2xlarge", 8, 64),
        Machine("c6i.4xlarge", 16, 32),
        Machine("m7g.2xlarge", 8, 32, arch="arm64"),
        Machine("g5.2xlarge", 8, 32, gpus=1),
        Machine("g4dn.12xlarge", 48, 192, gpus=4),
    ),
    pool_label="eks.amazonaws.com/nodegroup",
    cpu_count_label="karpenter.k8s.aws/instance-cpu",
    spot_labels={"eks.amazonaws.com/capacityType": "SPOT", "spot": "true"},
    on_demand_labels={"eks.amazonaws.com/capacityType": "ON_DEMAND"},
    node_name_format="ip-10-0-{index}-{salt}.ec2.internal",
)
GKE = Cloud(
    region="europe-west4",
    zones=("europe-west4-a", "europe-west4-b", "europe-west4-c"),
    machines=(
        Machine("e2-standard-2", 2, 8),
        Machine("e2-standard-4", 4, 16),
        Machine("n2-highmem-8", 8, 64),
        Machine("c2-standard-16", 16, 64),
        Machine("t2a-standard-8", 8, 32, arch="arm64"),
        Machine("g2-standard-8", 8, 32, gpus=1),
        Machine("a2-highgpu-2g", 24, 170, gpus=2),
    ),
    pool_label="cloud.google.com/gke-nodepool",
    cpu_count_label="cloud.google.com/gke-cpu-scaling-level",
    spot_labels={"cloud.google.com/gke-spot": "true", "spot": "true"},
    on_demand_labels={"cloud.google.com/gke-provisioning": "standard"},
    node_name_format="gke-prod-{pool}-{salt:02x}{index:02x}",
)
