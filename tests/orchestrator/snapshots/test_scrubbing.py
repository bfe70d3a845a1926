import gzip
import json

from orchestrator.check import scrub
from simulator import Cluster
from tests.simulator.objects import daemon, limit_range, node, pod, quota
from tests.simulator.oracle.case import FAMILIES
from tests.simulator.oracle.generator import random_case, random_probe
from tests.support.shared import ROOT


def test_nothing_private_is_kept():
    secret = "hunter2"
    live = pod(
        metadata={"annotations": {"kubectl.kubernetes.io/last-applied-configuration": secret}}
    )
    live["spec"]["containers"][0] |= {
        "env": [{"name": "PASSWORD", "value": secret}],
        "args": [secret],
        "command": [secret],
        "livenessProbe": {"exec": {"command": [secret]}},
    }
    live["spec"] |= {
        "initContainers": live["spec"]["containers"],
        "volumes": [{"name": "v", "secret": {"secretName": secret}}],
        "aFieldOfTheFuture": secret,
    }
    live["status"] = {
        "containerStatuses": [{"name": "main", "state": {"terminated": {"message": secret}}}]
    }
    others = [
        node("a") | {"metadata": {"name": "a", "annotations": {"note": secret}}},
        {"kind": "Secret", "metadata": {"name": "s"}, "data": {"password": secret}},
    ]
    csi = {"volumeAttributes": {"password": secret}, "nodeStageSecretRef": {"name": secret}}
    live["spec"]["volumes"] += [{"name": "c", "csi": csi}, {"name": "r", "rbd": {"user": secret}}]
    private_by_kind = {
        "ConfigMap": {"data": {"status": secret}},
        "DaemonSet": {"spec": {"template": live}},
        "EC2NodeClass": {"spec": {"userData": secret, "role": secret, "tags": {"a": secret}}},
        "NodeClaim": {"status": {"providerID": secret}},
        "NodePool": {"spec": {"template": secret}},
        "PersistentVolume": {"spec": {"csi": csi, "mountOptions": [secret]}},
        "StorageClass": {"parameters": {"restuserkey": secret}},
        "VolumeAttachment": {"spec": {"source": {"inlineVolumeSpec": {"csi": csi}}}},
    }
    metadata = {"name": "other", "namespace": "kube-system"}
    others += [{"kind": kind, "metadata": metadata} | it for kind, it in private_by_kind.items()]

    assert secret not in json.dumps([scrub(obj) for obj in (live, *others)])


def test_a_scrubbed_cluster_gives_the_same_answers():
    for index in range(5 * len(FAMILIES)):
        case = random_case(1, index)
        objects = case.nodes + case.bound_pods
        whole, scrubbed = Cluster.from_objects(objects), Cluster.from_objects(map(scrub, objects))
        for number in range(5):
            probe = random_probe(case, f"probe-{number}")
            assert scrubbed.evaluate(probe) == whole.evaluate(probe)


def recorded(name):
    with gzip.open(ROOT / "tests" / "data" / f"{name}.jsonl.gz") as file:
        return [json.loads(line) for line in file]


def victims(cluster, probe):
    return (found := cluster.preemption(probe)) and (found.node, found.victims)


def test_scrubbed_volumes_and_budgets_give_the_same_answers():
    for case in recorded("volumes"):
        objects = case["objects"]
        whole, scrubbed = Cluster.from_objects(objects), Cluster.from_objects(map(scrub, objects))
        for probe in (each["pod"] for each in case["probes"]):
            assert scrubbed.evaluate(probe) == whole.evaluate(probe)
            assert victims(scrubbed, probe) == victims(whole, probe)


def test_scrubbed_node_pools_give_the_same_answers():
    for case in recorded("karpenter"):
        types = {
            "instance_types": case["instanceTypes"],
            "well_known_labels": case["wellKnownLabels"],
        }
        whole = Cluster.from_objects(case["objects"], **types)
        scrubbed = Cluster.from_objects(map(scrub, case["objects"]), **types)
        for probe in (each["pod"] for each in case["probes"]):
            assert scrubbed.new_node_for(probe) == whole.new_node_for(probe)


def test_policies_and_permanent_pods_are_kept():
    policies = [quota({"cpu": "2"}, scopes=["NotBestEffort"]), limit_range(max={"cpu": "3"})]
    assert [scrub(obj) for obj in policies] == policies

    cluster = Cluster.from_objects(map(scrub, [node("a"), daemon("agent", 1, "a")]))
    assert cluster.at_rest().evaluate(pod(cpu=4)).feasible == []
