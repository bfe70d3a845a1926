"""LimitRanges and quotas, against the real API server's answers to a dry run."""

import random

from simulator import Cluster, OverQuota
from simulator.model.pod import Pod
from tests.simulator.objects import limit_range, node, pod, quota
from tests.support.control_plane import ApiError, control_plane, object_path

CPU_SIZES, MEMORY_SIZES = ("100m", "500m", "1", "2", "3"), ("128Mi", "512Mi", "1Gi", "2Gi", "5Gi")


def in_class(operator, *values):
    expression = {"scopeName": "PriorityClass", "operator": operator, "values": list(values)}
    return {"matchExpressions": [expression]}


POLICIES = [
    [limit_range(default={"cpu": "100m"}, defaultRequest={"memory": "512Mi"})],
    [limit_range(min={"cpu": "500m"}, max={"memory": "2Gi"})],
    [limit_range(maxLimitRequestRatio={"cpu": "2"})],
    [limit_range("Pod", min={"memory": "1Gi"}, max={"cpu": "3"})],
    [quota({"limits.cpu": "3"})],
    [quota({"cpu": "3", "requests.memory": "4Gi"}, used={"cpu": "1"})],
    [quota({"limits.memory": "4Gi"}), limit_range(max={"memory": "2Gi"})],
    [quota({"requests.nvidia.com/gpu": "1", "count/pods": "5"})],
    [quota({"pods": "0"}, scopes=["Terminating"])],
    [quota({"pods": "0"}, scopes=["NotTerminating", "NotBestEffort"])],
    [quota({"pods": "0"}, scopes=["BestEffort"])],
    [quota({"pods": "0"}, scopeSelector=in_class("In", "batch"))],
    [quota({"pods": "0"}, scopeSelector=in_class("NotIn", "batch"))],
]


def random_container(dice, name):
    requests, limits = {}, {}
    for resource, sizes in (("cpu", CPU_SIZES), ("memory", MEMORY_SIZES)):
        pair = sorted(dice.choices(sizes, k=2), key=sizes.index)
        for amounts, size in zip((requests, limits), pair, strict=True):
            amounts.update({resource: size} if dice.random() < 0.7 else {})
    limits.update(dice.choice(({}, {}, {"nvidia.com/gpu": "1"}, {"nvidia.com/gpu": "2"})))
    resources = {"requests": requests, "limits": limits} if dice.random() < 0.8 else {}
    return {"name": name, "image": "app", "resources": resources}


def random_pod(dice, namespace):
    extras = {
        "initContainers": [random_container(dice, "init")],
        "activeDeadlineSeconds": 60,
        "priorityClassName": "batch",
    }
    spec = {name: value for name, value in extras.items() if dice.random() < 0.3}
    containers = [random_container(dice, "main")]
    return pod(metadata={"namespace": namespace}, containers=containers, **spec)


async def dry_run(plane, manifest):
    path = f"/api/v1/namespaces/{manifest['metadata']['namespace']}/pods?dryRun=All"
    try:
        return await plane.request("POST", path, manifest)
    except ApiError:
        return None


async def test_the_real_api_server_refuses_and_defaults_the_same_pods():
    dice = random.Random(0)
    async with control_plane() as plane:
        batch = {"metadata": {"name": "batch"}, "value": 10}
        await plane.request("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", batch)
        clusters = {}
        for index, policies in enumerate(POLICIES):
            namespace = f"n{index}"
            await plane.create({"kind": "Namespace", "metadata": {"name": namespace}})
            objects = [it | {"metadata": {"name": "it", "namespace": namespace}} for it in policies]
            for obj in objects:
                await plane.create(obj)
                if "status" in obj:  # The quota controller is not running.
                    await plane.request("PATCH", f"{object_path(obj)}/status", obj)
            clusters[namespace] = Cluster.from_objects(objects)
        await plane.restart_api()  # It starts with every policy in its caches.

        for namespace, cluster in clusters.items():
            outcomes = set()
            for manifest in (random_pod(dice, namespace) for _ in range(40)):
                stored = await dry_run(plane, manifest)
                assert bool(cluster.refusals(manifest)) == (stored is None), manifest
                if stored:
                    real = Pod.parse(stored).footprint.resources
                    assert cluster.candidate(manifest).footprint.resources == real
                outcomes.add(stored is None)
            assert outcomes == {True, False}


def test_default_requests_take_room():
    bare = pod(containers=[{"name": "main"}])
    cluster = Cluster.from_objects([node("a", 2), node("b", 4), limit_range(default={"cpu": "3"})])
    assert cluster.evaluate(bare).feasible == ["b"]


def test_a_quota_counts_its_status_or_the_pods_but_not_both():
    for others in ([], [pod("pending", 2)]):
        cluster = Cluster.from_objects([node("a"), quota({"cpu": "3"}, used={"cpu": "2"}), *others])
        assert cluster.refusals(pod(cpu=1)) == ()
        cluster.bind(pod("ours", 1), "a")
        assert cluster.refusals(pod(cpu=1)) == (OverQuota("budget", "cpu", 1000, 3000, 3000),)


def test_a_quota_whose_status_lags_counts_the_pods():
    cluster = Cluster.from_objects([quota({"pods": "1"}), pod("pending")])
    assert cluster.refusals(pod()) == (OverQuota("budget", "pods", 1000, 1000, 1000),)
    assert cluster.refusals(pod(metadata={"namespace": "other"})) == ()
