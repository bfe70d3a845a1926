"""On random clusters, no remedy removes or shrinks where an addition does as well.

The judge tries every set of tolerations and of raised limits on the pods themselves, and shares
nothing with the search but the simulator.
"""

import copy
import itertools
import operator
import random
from collections import Counter

import pytest

from orchestrator.plan import make_plan, predict_pod
from orchestrator.spec.merging import distinct
from simulator import Cluster, Gang, NodePool, Verdict, place
from tests.orchestrator.check.jobs import check, follow, in_pod, manifest, promised_verdict, read
from tests.orchestrator.check.remedies.following import (
    GROUP,
    autoscaler_status,
    follow_on_cluster,
    node_pool,
)
from tests.simulator.objects import node, pod, taint

TAINTS = [taint("team", "data"), taint("batch")]
POOLS = ["red", "blue", "green"]
ROLES = ("driver", "executor")


def random_cluster(draw):
    """Return objects and a config, with one kind of autoscaler or none."""
    autoscaler = draw.choice([None, "unseen", "declared", "node groups", "karpenter"])
    objects, declared, maximums = [], [], {}
    for name in POOLS[: draw.randint(2, 3)]:
        cpu, count = draw.choice([2, 4, 8, 16]), draw.randint(1, 2)
        taints = draw.sample(TAINTS, draw.choice([0, 1, 1, 2]))
        labels, most = {"pool": name}, count + draw.choice([0, 0, 1])
        if autoscaler == "karpenter":
            size = {2: "large", 4: "xlarge"}.get(cpu, f"{cpu // 4}xlarge")
            limits = {"cpu": str(cpu * (most - 1))}
            objects.append(
                node_pool(name, f"m5.{size}", labels=labels, taints=taints, limits=limits)
            )
            continue
        if autoscaler == "declared":
            room = {"cpu": cpu, "memory": f"{cpu * 4}Gi"}
            fields = {"labels": labels, "taints": taints, "allocatable": room}
            declared.append({"name": name, "maxNodes": most, **fields})
        elif autoscaler:
            labels, maximums[name] = labels | {GROUP: name}, most
        for index in range(count):
            objects.append(
                node(f"{name}-{index}", cpu, f"{cpu * 4}Gi", labels=labels, taints=taints)
            )
            if draw.random() < 0.3:
                objects.append(pod(f"hog-{name}-{index}", cpu - 1, nodeName=f"{name}-{index}"))
    if autoscaler == "node groups":
        objects.append(autoscaler_status(**maximums))
    return objects, {"nodePools": declared}


def random_job(draw):
    instances = draw.randint(1, 4)
    roles = {
        "driver": {"cores": draw.choice([1, 1, 2])},
        "executor": {"cores": draw.choice([1, 2, 3, 7, 12]), "instances": instances},
    }
    roles["executor"]["memory"] = draw.choice(["1g", "1g", "8g", "24g"])
    rules = {role: {} for role in ROLES}
    for role in draw.choice([(), ROLES, ROLES, ("executor",)]):
        rules[role]["nodeSelector"] = {"pool": "red"}
    if draw.random() < 0.3:
        rules[draw.choice(ROLES)]["tolerations"] = [{"key": "batch", "operator": "Exists"}]
    if draw.random() < 0.3:
        return manifest(**{role: roles[role] | rules[role] for role in ROLES})
    roles["executor"]["minInstances"] = draw.choice([1, instances])
    return {role: roles[role] | in_pod(**rules[role]) for role in ROLES}


def subsets(items):
    return [it for size in range(len(items) + 1) for it in itertools.combinations(items, size)]


def without_limits(objects, config):
    pools = [it | {"maxNodes": 100} for it in config["nodePools"]]
    objects = copy.deepcopy(objects)
    for each in objects:
        if each["kind"] == "NodePool":
            each["spec"]["limits"] = {}
        elif each["kind"] == "ConfigMap":
            groups = {it["metadata"].get("labels", {}).get(GROUP) for it in objects} - {None}
            each |= autoscaler_status(**dict.fromkeys(sorted(groups), 100))
    return objects, {"nodePools": pools}


def best_verdict_by_addition(job, objects, config):
    plan = make_plan(*read(job, config))

    def variants(role):
        for added in subsets(TAINTS):
            variant = predict_pod(plan, role)
            spec = variant["spec"]
            spec["tolerations"] = [*spec.get("tolerations", ()), *added]
            yield variant

    pairs, verdicts = list(itertools.product(*map(variants, ROLES))), set()
    for each_objects, each_config in distinct([(objects, config), without_limits(objects, config)]):
        cluster = Cluster.from_objects(each_objects)
        pools = list(map(NodePool.parse, each_config["nodePools"]))
        gangs = (Gang(*pair, plan.instances, plan.min_instances) for pair in pairs)
        verdicts |= {place(cluster, gang, pools).verdict for gang in gangs}
    return next(it for it in Verdict if it in verdicts)


def without_additions(value):
    """Return a job or a config without its tolerations and its pools' maximums."""
    if isinstance(value, list):
        return list(map(without_additions, value))
    if not isinstance(value, dict):
        return value
    kept = {
        k: without_additions(v) for k, v in value.items() if k not in ("tolerations", "maxNodes")
    }
    return {key: item for key, item in kept.items() if item != {}}


def judge(seed):
    """Check one random job's remedy, and return what kind it is."""
    draw = random.Random(seed)
    (objects, config), job = random_cluster(draw), random_job(draw)
    report = check(job, objects, config)
    gets_all = report.executors_wanted in (report.executors_placed, report.executors_after_scale_up)
    if report.launches and report.verdict != "unknown" and gets_all:
        return "needless"
    remedy, best = report.reasons[0].remedy, best_verdict_by_addition(job, objects, config)
    context = f"seed {seed}: additions give {best}\n{report}"
    if not (promised := promised_verdict(remedy)):
        assert best is report.verdict, context
        return "none"

    new_job, new_config = follow(remedy, job, config)
    after = check(new_job, follow_on_cluster(remedy, objects), new_config)
    assert after.verdict == promised, context
    files = (
        [it.to_json() for it in read(*each)] for each in ((job, config), (new_job, new_config))
    )
    if operator.eq(*map(without_additions, files)):
        assert not best.is_better_than(after.verdict), context
        return "addition"
    assert best is report.verdict, context
    assert not report.verdict.is_better_than(after.verdict), context
    return "harmful"


@pytest.mark.parametrize(
    "seeds", [range(25), pytest.param(range(25, 90), marks=pytest.mark.long)], ids=str
)
def test_no_remedy_removes_or_shrinks_where_an_addition_does_as_well(seeds):
    kinds = Counter(map(judge, seeds))
    assert min(kinds["addition"], kinds["harmful"]) >= len(seeds) // 10, kinds
