"""Admission may skip its bookings only where they could not have changed a decision."""

import random

import pytest

from simulator import Cluster
from simulator.admission import QueueRules
from simulator.admission.bookings import Bookings
from simulator.model.labels import HOSTNAME, ROLE_LABEL
from simulator.replay import NodeLoss, Phase
from simulator.replay.headroom import Headroom, Unbound
from tests.simulator.objects import ZONE, away_from, limit_range, near, node, pod, quota, spread
from tests.simulator.workloads import blueprint, run, submission

EXECUTORS = {ROLE_LABEL: "executor"}
WITH_PORT = [pod()["spec"]["containers"][0] | {"ports": [{"hostPort": 80}]}]


def zoned(count, *others):
    labels = ({ZONE: f"z{n % 3}", "pool": f"p{n % 4}"} for n in range(count))
    nodes = [node(f"n{n}", 4, labels=it) for n, it in enumerate(labels)]
    return Cluster.from_objects([*nodes, *others])


def unbound(executors, **fields):
    return [Unbound(blueprint(executors, **fields).gang_of("job"), 1, executors)]


@pytest.mark.parametrize(
    ("rule", "most"),
    [
        ({}, 11),
        ({"nodeSelector": {"pool": "p0"}}, 2),
        ({"containers": WITH_PORT}, 11),
        ({"affinity": away_from(EXECUTORS)}, 11),
        ({"topologySpreadConstraints": spread(EXECUTORS, HOSTNAME)}, 11),
        ({"topologySpreadConstraints": spread(EXECUTORS)}, 3),
        ({"topologySpreadConstraints": spread(EXECUTORS, minDomains=4)}, 0),
        ({"topologySpreadConstraints": spread(EXECUTORS) + spread(EXECUTORS, "pool")}, 0),
        ({"affinity": away_from(EXECUTORS, ZONE)}, 0),
        ({"affinity": near(EXECUTORS)}, 0),
        ({"cpu": 5}, 0),
    ],
)
def test_each_pod_needs_as_many_nodes_as_there_are_pods(rule, most):
    headroom = Headroom(zoned(12))
    assert headroom.is_ample(unbound(most, **rule))
    assert not headroom.is_ample(unbound(most + 1, **rule))


@pytest.mark.parametrize("policy", [quota({"pods": "99"}), limit_range(max={"cpu": "1"})])
def test_nothing_is_sure_where_the_api_server_may_refuse_a_pod(policy):
    assert not Headroom(zoned(12, policy)).is_ample(unbound(1, cpu=2))


def test_nodes_are_counted_again_once_bindings_may_have_filled_them():
    cluster, job = zoned(4), unbound(1)
    headroom, answers = Headroom(cluster), []
    for _ in range(4):
        answers.append(headroom.is_ample(job))
        cluster.schedule(pod(cpu=4))
        headroom.bindings += 1
    assert answers == [True, True, True, False]


def test_a_replay_with_room_for_all_books_nothing(monkeypatch):
    monkeypatch.delattr(Bookings, "book")
    result = run(zoned(30), [submission(blueprint(2), at=5 * n) for n in range(20)])
    assert len(result.ending(Phase.FINISHED)) == 20


@pytest.mark.parametrize("seed", range(12))
def test_a_replay_is_the_same_with_every_pod_booked(seed, monkeypatch):
    dice, answers = random.Random(seed), set()
    rules = [
        {},
        {},
        {"nodeSelector": {"pool": "p1"}},
        {"affinity": away_from(EXECUTORS, dice.choice([HOSTNAME, HOSTNAME, ZONE]))},
        {"topologySpreadConstraints": spread(EXECUTORS, dice.choice([HOSTNAME, ZONE]))},
    ]
    jobs = [
        submission(
            blueprint(dice.randint(1, 3), dice.choice([1, 2, 3]), **dice.choice(rules)),
            at=dice.randrange(400),
            duration=dice.randrange(20, 300),
            queue=dice.choice("ab"),
        )
        for _ in range(40)
    ]
    losses = [NodeLoss(dice.randrange(400), f"n{dice.randrange(24)}") for _ in range(4)]
    queues, is_ample = {"a": QueueRules(3), "b": QueueRules(1, {"cpu": "30"})}, Headroom.is_ample

    def recording(*args):
        answers.add(answer := is_ample(*args))
        return answer

    monkeypatch.setattr(Headroom, "is_ample", recording)
    result = run(zoned(24), jobs, losses, queues=queues)
    assert answers == {True, False}
    monkeypatch.setattr(Headroom, "is_ample", lambda *_: False)
    assert result == run(zoned(24), jobs, losses, queues=queues)
