import pytest

from simulator import Cluster, Gang, PoolLimit
from simulator.admission import Waiting, decide
from simulator.gang.autoscaler import Autoscaler
from simulator.rejections import PoolUnavailable
from tests.simulator.autoscaling.clusters import CLOUDS, EKS, GKE, info, placed, status
from tests.simulator.objects import ZONE, daemon, pod, requiring, spread, taint

ON_EACH_CLOUD = pytest.mark.parametrize("cloud", CLOUDS.values(), ids=CLOUDS)
SPARK = EKS.group("spark")


@ON_EACH_CLOUD
def test_a_group_grows_to_its_maximum_and_no_further(cloud):
    cluster = Cluster.from_objects([cloud.node("spark"), status({cloud.group("spark"): 3})])
    placement = placed(cluster, 3)
    assert (placement.verdict, placement.unmodelled) == ("scale-up", ())
    assert [node.pool for node in placement.new_nodes] == ["spark", "spark"]

    placement = placed(cluster, 4)
    (limit,) = placement.obstacles[0].limits
    assert placement.verdict == "never"
    assert limit == PoolLimit("spark", "node group", "nodes", 3000, 3000, 1000)
    assert placed(cluster.with_pool_limit(limit, 4000), 4).verdict == "scale-up"
    assert placed(cluster, 4).verdict == "never"


@ON_EACH_CLOUD
def test_more_nodes_do_not_help_a_job_that_lacks_their_toleration(cloud):
    nodes = [cloud.node("system"), cloud.node("spark", taints=[taint("spark")])]
    cluster = [*nodes, status({cloud.group("system"): 9, cloud.group("spark"): 9})]
    chosen = {"nodeSelector": {cloud.label: "spark"}}
    assert placed(cluster, 2, **chosen).verdict == "never"
    assert placed(cluster, 2, tolerations=[taint("spark")], **chosen).verdict == "scale-up"


def test_a_group_that_the_status_does_not_list_does_not_grow():
    placement = placed([EKS.node("fixed"), EKS.node("spark", cpu=1), status({SPARK: 9})], 2)
    assert (placement.verdict, placement.unmodelled) == ("never", ())


def test_a_new_node_has_what_all_of_the_group_have_and_their_daemons():
    odd = EKS.node("spark", 0, taints=[taint("debugging")], labels={"canary": "yes"})
    sick = EKS.node("spark", 1, unschedulable=True, conditions={"Ready": "False"})
    daemons = [daemon(f"logs-{n}", 1, f"ip-spark-{n}") for n in (0, 1)]
    placement = placed([odd, sick, *daemons, status({SPARK: 9})], 2, 2)

    assert placement.executor_nodes == {"spark-new-1": 1, "spark-new-2": 1}
    assert [(it.taints, "canary" in it.labels) for it in placement.new_nodes] == [((), False)] * 2


@pytest.mark.parametrize(
    "key",
    [
        "aws-node-termination-handler/spot-itn",
        "aws-node-termination-handler/rebalance-recommendation",
        "NodeWithImpairedVolumes",
        "cloud.google.com/impending-node-termination",
        "remediator.kubernetes.azure.com/unschedulable",
        "ignore-taint.cluster-autoscaler.kubernetes.io/gpu-driver",
    ],
)
def test_new_nodes_lack_the_taint_of_one_that_is_being_started_repaired_or_reclaimed(key):
    placement = placed([EKS.node("spark", taints=[taint(key)]), status({SPARK: 2})])
    assert (placement.verdict, placement.executor_nodes) == ("scale-up", {"spark-new-1": 1})


def test_a_job_waits_for_a_group_in_backoff():
    placement = placed([EKS.node("spark"), status({SPARK: 9}, scale_up="Backoff")], 2)
    (pool,) = [it for it in placement.obstacles[0].rejections if it.pools]
    assert (placement.verdict, [type(it) for it in pool.causes]) == ("wait", [PoolUnavailable])


def test_each_zone_of_a_gke_pool_has_its_own_maximum():
    nodes = [GKE.node("spark", zone=zone) for zone in "ab"]
    cluster = [*nodes, status({GKE.group("spark", "a"): 1, GKE.group("spark", "b"): 9})]
    assert [it.labels[ZONE] for it in placed(cluster, 4).new_nodes] == ["b", "b"]
    rule = spread({"role": "executor"})
    assert placed(cluster, 3, topologySpreadConstraints=rule).verdict == "scale-up"
    assert placed(cluster, 4, topologySpreadConstraints=rule).verdict == "never"


def test_a_gke_pool_s_empty_zone_has_the_shape_of_its_others():
    groups = {GKE.group("spark", "a"): 1, GKE.group("spark", "b"): 2}
    nodes = [
        GKE.node("spark", taints=[taint("spark")]),
        daemon("logs", 1, "gke-prod-spark-aaaaaaaa-x000"),
    ]
    cluster, tolerant = [*nodes, status(groups)], {"tolerations": [taint("spark")]}

    assert placed(cluster).verdict == "never"
    assert [it.labels[ZONE] for it in placed(cluster, 3, 2, **tolerant).new_nodes] == ["b", "b"]
    assert placed(cluster, 4, 2, **tolerant).verdict == "never"
    assert placed([*nodes, status({GKE.group("big-spark", "b"): 2})]).verdict == "unknown"


@ON_EACH_CLOUD
def test_a_group_that_has_gone_to_zero_keeps_its_shape(cloud):
    last = cloud.node("spark", taints=[taint("spark"), taint("ToBeDeletedByClusterAutoscaler")])
    cluster = Cluster.from_objects([last, status({cloud.group("spark"): 2})])
    cluster.remove(last)

    assert placed(cluster, 2, tolerations=[taint("spark")]).verdict == "scale-up"
    assert placed(cluster, 2).verdict == "never"
    cluster.add(cloud.node("spark", 1))  # It comes back without the taint.
    assert placed(cluster, 2).verdict == "scale-up"


def test_a_group_that_was_never_seen_is_a_doubt_for_the_jobs_that_it_might_take():
    cluster = [EKS.node("system"), status({EKS.group("system"): 1, SPARK: 5})]
    placement = placed(cluster, cpu=8)
    assert placement.verdict == "unknown"
    assert "group spark can grow" in placement.unmodelled[0]
    assert "nodePools" in placement.unmodelled[0]
    assert placed(cluster, cpu=8, nodeSelector={EKS.label: "system"}).verdict == "never"
    assert placed([EKS.node("system"), status({SPARK: 0})], cpu=8).verdict == "never"


@pytest.mark.parametrize("cloud", ["EKS", "eksctl", "GKE", "AKS"])
@pytest.mark.parametrize("by_affinity", [False, True])
@pytest.mark.parametrize(
    ("selected", "verdict"), [("spark", "never"), ("absent", "never"), ("bigspark", "unknown")]
)
def test_an_empty_group_is_no_doubt_for_a_job_that_names_another(
    cloud, by_affinity, selected, verdict
):
    cloud = CLOUDS[cloud]
    cluster = [cloud.node("spark"), status({cloud.group("spark"): 3, cloud.group("bigspark"): 3})]
    rule = (
        {"affinity": requiring([(cloud.label, "In", selected)])}
        if by_affinity
        else {"nodeSelector": {cloud.label: selected}}
    )
    assert placed(cluster, cpu=8, **rule).verdict == verdict


@pytest.mark.parametrize(
    ("empty", "rule", "verdict"),
    [
        ("big-spark", [(GKE.label, "In", "spark")], "never"),
        ("spark-executors-", [(GKE.label, "In", "spark-executors-large")], "unknown"),
        ("big-spark", [(GKE.label, "In", "spark", "big-spark")], "unknown"),
        ("big-spark", [(GKE.label, "NotIn", "spark")], "unknown"),
        ("big-spark", [("karpenter.sh/nodepool", "Exists")], "never"),
    ],
    ids=["a name's end", "a name cut short", "either", "any other", "Karpenter's"],
)
def test_which_pool_an_empty_gke_group_may_be_of(empty, rule, verdict):
    cluster = [GKE.node("spark"), status({GKE.group(empty): 3})]
    assert placed(cluster, cpu=8, affinity=requiring(rule)).verdict == verdict


def test_a_doubt_about_one_role_does_not_hide_that_the_other_has_no_place():
    cluster = [EKS.node("system"), status({SPARK: 5})]
    large, small = (pod("driver", cpu, nodeSelector={EKS.label: "system"}) for cpu in (9, 1))
    assert placed(cluster, cpu=8, driver=large).verdict == "never"
    assert placed(cluster, cpu=8, driver=small).verdict == "unknown"
    on_system = {"nodeSelector": {EKS.label: "system"}, "driver": pod("driver", 9)}
    assert placed(cluster, 1, 4, **on_system).verdict == "unknown"
    assert placed(cluster, 2, 4, **on_system).verdict == "never"
    refused = placed(cluster, 1, 5, **on_system)
    assert (refused.verdict, [it.role for it in refused.obstacles]) == ("never", ["executor"])


@pytest.mark.parametrize(
    ("nodes", "named"),
    [
        ([], {"name": "spark"}),
        ([], {"name": "mine", "labels": {EKS.label: "spark"}}),
        ([EKS.node("spark", labels={"for": "etl"})], {"name": "mine", "labels": {"for": "etl"}}),
    ],
)
def test_a_declared_pool_overrides_its_group(nodes, named):
    pools = [{"maxNodes": 2, "allocatable": {"cpu": 4, "memory": "16Gi"}} | named]
    cluster = [*nodes, status({SPARK: 9})]
    assert placed(cluster, 2, pools=pools).verdict == "scale-up"
    assert placed(cluster, 3, pools=pools).verdict == "never"


def test_an_expendable_pod_is_not_promised_a_node():
    idle = {"kind": "PriorityClass", "metadata": {"name": "idle"}, "value": -11}
    placement = placed([EKS.node("spark"), status({SPARK: 9}), idle], 2, priorityClassName="idle")
    assert (placement.verdict, "PriorityClass idle" in placement.unmodelled[0]) == ("unknown", True)


def test_a_status_that_has_gone_stale_is_not_relied_on():
    cluster = Cluster.from_objects([EKS.node("spark"), status({SPARK: 1})])
    assert placed(cluster, 2).verdict == "never"
    cluster.add(info(ConfigMap="it was last written an hour ago"))
    placement = placed(cluster, 2)
    assert (placement.verdict, "an hour ago" in placement.unmodelled[0]) == ("unknown", True)
    assert Autoscaler(cluster, ()).statuses() == []


def test_launched_jobs_have_their_share_of_a_group_reserved():
    cluster = Cluster.from_objects([EKS.node("spark"), status({SPARK: 5})])
    gang = Gang(pod("driver", 0.5), pod("executor", 3), 2, 2)
    burst = [Waiting(str(n), "default", 0, n, 0, gang, "shape") for n in range(3)]
    decisions = decide(cluster, burst, [], queues={}, slots=9, now=0)
    assert [it.cause for it in decisions] == ["scale-up", "scale-up", "reserved"]
