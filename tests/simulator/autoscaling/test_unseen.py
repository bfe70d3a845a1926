import pytest

from tests.simulator.autoscaling.clusters import CLOUDS, EKS, GKE, config_map, info, placed, status
from tests.simulator.objects import node, pod, taint

COMPUTE_TYPE = "eks.amazonaws.com/compute-type"
FARGATE = node("f", 2, labels={COMPUTE_TYPE: "fargate"}, taints=[taint(COMPUTE_TYPE, "fargate")])
ALL_LISTED = info("ConfigMap", "NodePool")
KARPENTER_NODE = node("a", labels={"karpenter.sh/nodepool": "general"})
GKE_GROUP = GKE.group("spark")


@pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
@pytest.mark.parametrize("proof", [ALL_LISTED, config_map("", name="coredns")])
def test_a_cloud_s_label_makes_no_doubt_where_there_is_no_autoscaler(cloud, proof):
    placement = placed([cloud.node("spark"), proof], 2)
    assert (placement.verdict, placement.unmodelled) == ("never", ())


# Each has the cluster, a sign that the note names, and what it says would settle the doubt.
DOUBTS = {
    "an older snapshot": ([EKS.node("spark")], EKS.label, "berth snapshot"),
    "only another namespace's ConfigMaps": (
        [EKS.node("spark"), config_map("", namespace="default")],
        EKS.label,
        "berth snapshot",
    ),
    "no right to the status": (
        [EKS.node("spark"), info(ConfigMap="Berth may not list them")],
        "may not list",
        "nodePools",
    ),
    "an autoscaler that writes no status": (
        [node("a"), pod("cluster-autoscaler-7d9", 0), ALL_LISTED],
        "cluster-autoscaler-7d9",
        "have it write",
    ),
    "Karpenter's nodes, and no NodePools asked for": (
        [KARPENTER_NODE, info("ConfigMap")],
        "karpenter.sh/nodepool",
        "NodePools",
    ),
    "Karpenter's pod beside cluster-autoscaler": (
        [EKS.node("spark"), status({EKS.group("spark"): 1}), pod("karpenter-5f", 0)],
        "karpenter-5f",
        "NodePools",
    ),
    "a Karpenter that has no NodePools": (
        [node("a", labels={"karpenter.sh/provisioner-name": "default"}), ALL_LISTED],
        "provisioner-name",
        "nodePools",
    ),
    "Fargate": ([FARGATE, ALL_LISTED], "Fargate", "list-fargate-profiles"),
    "Autopilot's node": ([node("gk3-prod-pool-2-x"), ALL_LISTED], "Autopilot", "live cluster"),
    "Autopilot with no nodes": (
        [status({GKE_GROUP.replace("gke-", "gk3-"): 0})],
        "Autopilot",
        "live cluster",
    ),
    "node auto-provisioning": (
        [GKE.node("spark"), status({GKE_GROUP: 1, GKE.group("nap-e2-standard"): 0})],
        "auto-provisioning",
        "gcloud",
    ),
}


@pytest.mark.parametrize(("objects", "sign", "settled_by"), DOUBTS.values(), ids=DOUBTS)
def test_each_unknown_says_what_would_settle_it(objects, sign, settled_by):
    placement = placed(objects, cpu=8)
    (note,) = placement.unmodelled
    assert (placement.verdict, sign in note, settled_by in note) == ("unknown", True, True)


def test_a_node_whose_node_pool_is_gone_makes_no_doubt():
    assert placed([KARPENTER_NODE, ALL_LISTED], cpu=8).verdict == "never"


@pytest.mark.parametrize(
    "job", [{"cpu": 17}, {"limits": {"nvidia.com/gpu": 1}}, {"nodeSelector": {"app": "etl"}}]
)
def test_fargate_makes_no_doubt_for_a_pod_that_it_cannot_run(job):
    assert placed([FARGATE, ALL_LISTED], **job).verdict == "never"


def test_a_compute_class_makes_its_own_nodes():
    selector = {"cloud.google.com/compute-class": "spark"}
    assert placed([GKE.node("system"), ALL_LISTED], nodeSelector=selector).verdict == "unknown"
