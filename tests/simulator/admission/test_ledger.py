"""Compares a ledger that has followed a cluster's changes with one that is built afresh."""

import os
import random
from collections import Counter
from dataclasses import replace

import pytest

from simulator import framework
from simulator.admission import Ledger, QueueRules, decide, ledger, prepare
from simulator.model import journal
from simulator.model.labels import JOB_LABEL, ROLE_LABEL
from simulator.model.pod import Candidate
from tests.simulator.objects import away_from, daemon, limit_range, node, pod, quota
from tests.simulator.workloads import blueprint, live, nodes, pool, waiting

SEEDS = range(int(os.environ.get("BERTH_PROPERTY_CASES", "8")))
APART = away_from({ROLE_LABEL: "executor", JOB_LABEL: "job-3"})
SHAPES = [blueprint(2), blueprint(3, 2, needed=1), blueprint(1, 5), blueprint(2, affinity=APART)]
QUEUES = {"a": QueueRules(3, {"cpu": "30", "limits.cpu": "70"}), "b": QueueRules()}


class RandomCluster:
    """A cluster and live jobs that change at random between cycles."""

    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.cluster = nodes(*dice.choices([4, 8, 16], k=dice.randint(2, 9)))
        self.pools = dice.choice([[], [], [pool(3, 8)]])
        self.live, self.ledger, self.number = {}, Ledger(), 0

    def cycle(self):
        """Make some changes, and return a function that runs `decide` with a ledger or a list."""
        dice = self.dice
        for _ in range(dice.randint(0, 4)):
            self._change_something()
        queued = [
            waiting(
                900 + n, dice.choice(SHAPES), queue=dice.choice("ab"), since=dice.choice([0, 999])
            )
            for n in range(4)
        ]
        prepare(self.cluster)
        view = dice.choice([self.cluster, self.cluster.copy()])
        options = {"queues": QUEUES, "pools": self.pools, "slots": 3, "now": 999}
        return lambda live: decide(view, queued, live, **options)

    def _change_something(self):
        dice, cluster = self.dice, self.cluster
        self.number += 1
        job = self.live.get(dice.choice([*self.live, None]))
        where = dice.choice(cluster.nodes).name
        match dice.randrange(15):
            case 0 | 1 | 2:
                name = f"job-{(number := dice.randrange(12))}"
                self._end(name)
                options = {"queue": dice.choice("ab"), "endless": dice.random() < 0.2}
                self.live[name] = live(name, SHAPES[number % len(SHAPES)], **options)
                self.ledger.add(self.live[name])
            case 3 if job:
                self._end(job.id)
            case 4 | 5 | 6 | 7 if job:
                template = dice.choice([job.gang.driver, job.gang.executor, job.gang.executor])
                name = f"{job.id}-{template['metadata']['labels'][ROLE_LABEL]}-{dice.randrange(3)}"
                metadata = template["metadata"] | {"name": name}
                metadata |= {"deletionTimestamp": dice.choice([None] * 5 + ["now"])}
                place = dice.choice([None, *cluster.evaluate(template).feasible])
                spec = template["spec"] | {"nodeName": place}
                cluster.add(template | {"metadata": metadata, "spec": spec})
            case 8 | 9 if cluster.state.pods:
                cluster.remove_pod(*dice.choice(list(cluster.state.pods)))
            case 10:
                rule = dice.choice([{}, {}, away_from({ROLE_LABEL: "executor"})])
                cluster.add(pod(f"tenant-{self.number}", 2, nodeName=where, affinity=rule))
            case 11 | 12:
                changes = [
                    node(where, dice.choice([4, 16]), "256Gi"),
                    daemon(f"agent-{where}", 1, where),
                    limit_range(default={"cpu": dice.choice("59")}),
                    quota({"pods": "25"}, used={"pods": str(dice.choice([0, 20]))}),
                ]
                cluster.add(dice.choice(changes))
            case 13 | 14 if job:
                executors = dice.randint(1, 5)
                self.live[job.id] = replace(job, gang=job.gang.with_executors(executors))
                self.ledger.resize(job.id, executors)

    def _end(self, name):
        self.live.pop(name, None)
        self.ledger.remove(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_with_few_bookings_it_decides_exactly_as_a_new_one_does(seed, monkeypatch):
    monkeypatch.setattr(journal, "_MAX_ENTRIES", 4 if seed % 3 else 64)
    world = RandomCluster(seed)
    for _ in range(60):
        decisions = world.cycle()
        assert decisions(world.ledger) == decisions(list(world.live.values()))
        afresh = Ledger(world.live.values())
        afresh.catch_up(world.cluster, world.pools)
        kept, fresh = world.ledger.drained(), afresh.drained()
        assert (kept.nodes, kept.policies) == (fresh.nodes, fresh.policies)
        assert kept.state.pods == fresh.state.pods
        unreserved = world.ledger.unreserved()
        assert unreserved.state.pods == world.cluster.state.pods
        assert (unreserved.nodes, unreserved.policies) == (kept.nodes, world.cluster.policies)


@pytest.mark.parametrize("seed", SEEDS)
def test_kept_bookings_hold_every_real_pod_and_all_that_jobs_lack(seed, monkeypatch):
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)
    world = RandomCluster(seed)
    for _ in range(80):
        world.cycle()(world.ledger)
        reservations, real = world.ledger.reservations(), world.cluster.state.pods
        reserved = reservations.cluster
        booked = [it for key, it in reserved.state.pods.items() if real.get(key) != it]
        assert all(key in reserved.state.pods for key in real)
        assert not any(real[key].node for it in booked if (key := it[:2]) in real)

        staying = (it for it in real.values() if it.node and not it.is_terminating)
        has, gets = (
            Counter(map(_job_and_role, pods))
            for pods in (staying, (it for it in booked if it.node))
        )
        assert {name for name, _ in gets} <= world.live.keys()
        for job in world.live.values():
            for role, wanted in (("driver", 1), ("executor", job.gang.executors)):
                candidate, lacks = (
                    job.gang.pods(reserved).by_role()[role],
                    wanted - has[job.id, role],
                )
                assert gets[job.id, role] <= max(lacks, 0)
                if gets[job.id, role] < lacks and not reserved.policies.quotas:
                    assert not framework.feasible_nodes(reserved.state, candidate).any()

        for each in (it for it in booked if it.node):
            without = reserved.copy()
            without.remove_pod(each.namespace, each.name)
            name, role = _job_and_role(each)
            candidate = world.live[name].gang.pods(reserved).by_role()[role]
            assert each.node in framework.evaluate(without.state, candidate).feasible


def test_a_kept_booking_moves_when_a_pod_that_it_must_avoid_arrives(monkeypatch):
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)
    cluster = nodes(64, 8)
    jobs = Ledger([live("shy", blueprint(affinity=away_from({"app": "db"})))])

    def executor_nodes():
        prepare(cluster)
        jobs.catch_up(cluster, ())
        pods = jobs.reservations().cluster.state.pods.values()
        return [it.node for it in pods if _job_and_role(it) == ("shy", "executor")]

    assert executor_nodes() == ["n0"]
    cluster.add(pod("db", labels={"app": "db"}, nodeName="n0"))
    assert executor_nodes() == ["n1"]


def test_with_no_change_bookings_are_kept_even_if_a_job_lacks_room(monkeypatch):
    monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)
    cluster, jobs, found = nodes(4), Ledger([live("wide", blueprint(9, needed=1))]), []
    for _ in range(2):
        prepare(cluster)
        jobs.catch_up(cluster, ())
        found.append(jobs.reservations())
    assert found[0] is found[1]


def test_a_burst_whose_executors_never_appear_books_each_a_few_times(monkeypatch):
    asked, bound = [], Candidate.bound
    monkeypatch.setattr(Candidate, "bound", lambda *it: asked.append(1) or bound(*it))
    cluster, jobs, pods, counts = nodes(*[64] * 40), Ledger(), blueprint(3), []
    for first in range(0, 500, 10):
        queued = [waiting(n, pods) for n in range(first, first + 10)]
        prepare(cluster)
        asked.clear()
        decisions = decide(cluster.copy(), queued, jobs, queues={}, slots=10, now=0)
        counts.append(len(asked))
        assert {it.cause for it in decisions} == {"fits"}
        for job in queued:
            jobs.add(live(job.id, pods))
            cluster.schedule(job.gang.driver)
    assert max(counts[20:]) <= 2 * counts[0]


def _job_and_role(pod):
    return pod.labels.get(JOB_LABEL), pod.labels.get(ROLE_LABEL)
