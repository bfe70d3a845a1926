"""`can_assign` counts what jobs with rules have room for, and must agree with binding them."""

import random

import pytest

from simulator import Cluster, Gang
from simulator.gang import assignment
from simulator.gang.assignment import Assignment, assign, can_assign
from simulator.model.labels import HOSTNAME
from tests.simulator.objects import ZONE, away_from, node, pod, spread, taint

OWN, OTHER = {"app": "own"}, {"app": "other"}


def random_rule(dice):
    labels, key = dice.choice([OWN, OWN, OTHER, {}]), dice.choice([HOSTNAME, ZONE])
    skew = {"maxSkew": dice.randint(1, 3), "minDomains": dice.choice([1, 1, 3])}
    skew |= {"nodeTaintsPolicy": dice.choice(["Honor", "Ignore"])}
    container = pod()["spec"]["containers"][0] | {"ports": [{"hostPort": 80}]}
    spreading = {"topologySpreadConstraints": spread(labels, key, **skew)}
    avoiding = {"affinity": away_from(labels, key)}
    return dice.choice([spreading, spreading, avoiding, avoiding, {"containers": [container]}, {}])


@pytest.mark.parametrize("seed", range(10))
def test_it_agrees_with_binding_each_executor(seed, monkeypatch):
    dice = random.Random(seed)
    for _ in range(30):
        objects = []
        for index in range(dice.randint(1, 7)):
            zone = dice.choice([{}, *({ZONE: it} for it in "aabbc")])
            taints = [taint("reserved")] if dice.random() < 0.1 else []
            objects.append(node(f"n{index}", dice.randint(1, 8), labels=zone, taints=taints))
            if dice.random() < 0.4:
                labels, rule = dice.choice([OWN, OTHER]), dice.choice([{}, {}, random_rule(dice)])
                objects.append(pod(f"p{index}", labels=labels, nodeName=f"n{index}", **rule))
        driver = pod(labels=dice.choice([OWN, {}]), **dice.choice([{}, {}, random_rule(dice)]))
        executor = pod(cpu=dice.randint(1, 3), labels=OWN, **random_rule(dice))
        cluster = Cluster.from_objects(objects)
        pods = Gang(driver, executor, 1).pods(cluster)
        with monkeypatch.context() as patch:
            patch.setattr(assignment, "_executor_capacity", lambda *_: None)
            most = assign(cluster, pods, 99).size
        assert assign(cluster, pods, 99).size == most
        for count in (max(most, 0), most + 1):
            assert can_assign(cluster, pods, count) == (assign(cluster, pods, count).size == count)


@pytest.mark.parametrize(
    "rule", [{"affinity": away_from(OWN)}, {"topologySpreadConstraints": spread(OWN)}]
)
def test_it_binds_no_executor(rule, monkeypatch):
    monkeypatch.delattr(Assignment, "bind_executor")
    cluster = Cluster.from_objects(node(it, 2, labels={ZONE: it}) for it in "abc")
    pods = Gang(pod(), pod(labels=OWN, **rule), 1).pods(cluster)
    assert (can_assign(cluster, pods, 3), can_assign(cluster, pods, 6)) == (True, False)
