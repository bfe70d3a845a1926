import random
from dataclasses import replace

import pytest

from simulator import Cluster
from simulator.admission import Ledger, capacity, prepare
from simulator.admission.member import Member
from simulator.admission.policy import decide_among
from tests.simulator.objects import away_from, near, node, pod, quota
from tests.simulator.workloads import blueprint, pool, waiting

GPU = {"nodeSelector": {"pool": "gpu"}}
APP = {"app": "other"}
KINDS = [
    blueprint(2, cpu=2),
    blueprint(3, cpu=3),
    blueprint(1, cpu=9),
    blueprint(1, driver=4),
    blueprint(1, cpu=2, **GPU),
    blueprint(2, cpu=3, **GPU),
    blueprint(1, cpu=3, priority=5),
    blueprint(2, affinity=away_from(APP)),
    blueprint(1, cpu=3, affinity=near(APP)),
]


def cycle(cluster, jobs, ledger, pools=()):
    prepare(cluster)
    members = [Member("east", cluster.copy(), ledger, pools)]
    forms = [[replace(job, cluster="east")] for job in jobs]
    found = decide_among(members, forms, queues={}, slots=99, now=0)
    return [(it.action, it.cause) for it in found]


def change_at_random(cluster, dice, step):
    names, pods = [it.name for it in cluster.nodes], list(cluster.state.pods)
    if (draw := dice.random()) < 0.4 and pods:
        cluster.remove_pod(*dice.choice(pods))
    elif draw < 0.94:
        fields = dice.choice([{}, {}, {}, {"labels": APP}, {"priority": -1}, {"priority": 9}])
        cluster.add(pod(f"p{step}", dice.randint(1, 3), nodeName=dice.choice(names), **fields))
    elif draw < 0.97:
        cluster.add(node("extra", dice.choice([1, 4, 12])))
    else:
        cluster.add(quota({"pods": str(dice.randint(2, 30))}))


@pytest.mark.parametrize("pools", [(), (pool(0),), (pool(1, name="gpu"),), (pool(1, cpu=3),)])
@pytest.mark.parametrize("seed", range(3))
def test_a_kept_denial_is_always_what_a_fresh_look_would_say(seed, pools):
    dice, ledgers = random.Random(seed), [Ledger() for _ in KINDS]
    machines = [node("a", 4), node("b", 4), node("g", 4, labels={"pool": "gpu"})]
    cluster = Cluster.from_objects(machines)
    for step in range(40):
        change_at_random(cluster, dice, step)
        for number, (kind, ledger) in enumerate(zip(KINDS, ledgers, strict=True)):
            jobs = [waiting(number, kind)]
            fresh = cycle(cluster, jobs, Ledger(), pools)
            assert cycle(cluster, jobs, ledger, pools) == fresh, (step, number)


def test_a_job_is_placed_again_only_once_room_for_an_executor_has_appeared(monkeypatch):
    asked, may_launch = [], capacity.may_launch
    monkeypatch.setattr(capacity, "may_launch", lambda *it: asked.append(1) or may_launch(*it))
    others = [pod("large", 3, nodeName="g"), pod("small", 1, nodeName="g"), pod("b", nodeName="a")]
    cluster = Cluster.from_objects([node("a", 4), node("g", 4, labels={"pool": "gpu"}), *others])
    jobs, ledger, seen = [waiting(0, blueprint(cpu=2, **GPU))], Ledger(), []
    for gone in ("none", "none", "b", "small", "large"):
        cluster.remove_pod("default", gone)
        seen.append((cycle(cluster, jobs, ledger)[0][1], len(asked)))
    assert seen == [*[("wait", 1)] * 4, ("fits", 2)]
