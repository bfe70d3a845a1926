"""Kept bookings: which jobs a change has booked again, and that no rule is left broken."""

import itertools
import os
import random

import pytest

from simulator import Cluster, framework
from simulator.admission import Ledger, decide, ledger, prepare
from simulator.admission.bookings import Bookings
from simulator.model.labels import HOSTNAME, JOB_LABEL, ROLE_LABEL
from simulator.model.node_preference import preference_for
from tests.simulator import storage
from tests.simulator.objects import ZONE, away_from, daemon, near, node, pod, spread
from tests.simulator.workloads import blueprint, live, pool, waiting

SEEDS = range(int(os.environ.get("BERTH_PROPERTY_CASES", "12")))
DB, WEB = {"app": "db"}, {"app": "web"}
LEAVING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
ELSEWHERE = {"namespace": "other"}
DISK = {"volumes": storage.mounting("data")}


def port(number, cpu=1):
    container = pod(cpu=cpu)["spec"]["containers"][0]
    return {"containers": [container | {"ports": [{"hostPort": number}]}]}


def across(affinity, **namespace_labels):
    """The affinity, for the pods of the namespaces that have these labels."""
    ((kind, rules),) = affinity.items()
    ((when, (term,)),) = rules.items()
    return {kind: {when: [term | {"namespaceSelector": {"matchLabels": namespace_labels}}]}}


def any_of(*apps):
    expression = {"key": "app", "operator": "In", "values": list(apps)}
    return {"labelSelector": {"matchExpressions": [expression]}}


class World:
    """Six nodes in three zones, and a ledger that keeps its bookings."""

    def __init__(self, monkeypatch, cpu=16):
        monkeypatch.setattr(ledger, "_FEW_BOOKINGS", 0)
        self.cluster = Cluster.from_objects(
            [
                *(node(f"n{n}", cpu, "256Gi", labels={ZONE: "abc"[n % 3]}) for n in range(6)),
                {"kind": "Namespace", "metadata": {"name": "other", "labels": {"tier": "1"}}},
                storage.listed(),
                storage.storage_class(),
                *storage.bound(),
            ]
        )
        self.ledger, self.jobs, self.pools = Ledger(), {}, []
        self.booked_jobs, self.turns = set(), {}
        book, add, hand_over = Bookings.book, Bookings._add, Bookings.hand_over
        numbers = itertools.count()

        def counting(bookings, job_pods, *arguments):
            self.booked_jobs.add(job_pods.job.id)
            return book(bookings, job_pods, *arguments)

        def numbering(bookings, booking):
            self.turns[id(booking.pod)] = next(numbers), booking.pod  # This keeps its id unique.
            add(bookings, booking)

        def keeping_its_turn(bookings, job, pending):
            if old := hand_over(bookings, job, pending):
                new = bookings.cluster.state.pods[pending.namespace, pending.name]
                self.turns[id(new)] = self.turns[id(old.pod)][0], new
            return old

        monkeypatch.setattr(Bookings, "book", counting)
        monkeypatch.setattr(Bookings, "_add", numbering)
        monkeypatch.setattr(Bookings, "hand_over", keeping_its_turn)

    def launch(self, name, pods):
        self.jobs[name] = live(name, pods)
        self.ledger.add(self.jobs[name])

    def decide(self, *queued):
        """Run a cycle of admission, and return the ids of the jobs that it would launch."""
        prepare(self.cluster)
        options = {"queues": {}, "pools": self.pools, "slots": 9, "now": 0}
        decisions = decide(self.cluster.copy(), queued, self.ledger, **options)
        return [it.id for it in decisions if it.action == "launch"]

    def pod_of(self, job, role, name, on=None, metadata=None):
        template = self.jobs[job].gang.manifests[role]
        metadata = template["metadata"] | {"name": name} | (metadata or {})
        return template | {"metadata": metadata, "spec": template["spec"] | {"nodeName": on}}

    def cycle(self):
        """Bring the bookings up to date, and return the jobs that were booked for that."""
        self.booked_jobs = set()
        prepare(self.cluster)
        self.ledger.catch_up(self.cluster.copy(), self.pools)
        self.reserved = self.ledger.reservations().cluster
        return self.booked_jobs

    def bookings(self):
        real = self.cluster.state.pods
        pods = self.reserved.state.pods.items()
        return [it for key, it in pods if it.node and real.get(key) != it]

    def nodes_of(self, job, role="executor"):
        wanted = {JOB_LABEL: job, ROLE_LABEL: role}.items()
        return [it.node for it in self.bookings() if it.labels.items() >= wanted]

    def zone_of(self, job):
        (name,) = self.nodes_of(job)
        return self.cluster.node(name).labels[ZONE]

    def candidate(self, booked):
        gang = self.jobs[booked.labels[JOB_LABEL]].gang
        return gang.pods(self.cluster).by_role()[booked.labels[ROLE_LABEL]]


@pytest.fixture
def world(monkeypatch):
    """With a job that has each kind of rule, and the pods that two of them need."""
    world = World(monkeypatch)
    world.cluster.add(pod("web", labels=WEB, nodeName="n5"))
    world.cluster.add(pod("holder", nodeName="n4", **DISK))
    for name, spec in {
        "plain": {},
        "avoids": {"affinity": away_from(DB)},
        "avoids anywhere": {"affinity": across(away_from({"app": "cache"}, ZONE), tier="1")},
        "follows": {"affinity": near(WEB)},
        "spreads": {"topologySpreadConstraints": spread({}, **any_of("a", "b"))},
        "listens": port(80),
        "mounts": DISK,
    }.items():
        world.launch(name, blueprint(**spec))
    assert world.cycle() == world.jobs.keys()
    return world


@pytest.mark.parametrize(
    ("beside", "fields", "rebooked"),
    [
        ("avoids", {"labels": DB}, {"avoids"}),
        ("avoids", {"labels": DB, "metadata": LEAVING}, {"avoids"}),
        ("avoids", {"labels": DB, "metadata": ELSEWHERE}, set()),
        ("avoids", {"labels": {"app": "other"}}, set()),
        ("follows", {"labels": DB}, set()),
        ("avoids anywhere", {"labels": {"app": "cache"}}, set()),
        (
            "avoids anywhere",
            {"labels": {"app": "cache"}, "metadata": ELSEWHERE},
            {"avoids anywhere"},
        ),
        ("plain", {"affinity": away_from({JOB_LABEL: "plain"}, ZONE)}, {"plain"}),
        ("plain", {"affinity": away_from({JOB_LABEL: "plain"}), "metadata": ELSEWHERE}, set()),
        (
            "plain",
            {"affinity": across(away_from({JOB_LABEL: "plain"})), "metadata": ELSEWHERE},
            {"plain"},
        ),
        ("plain", {"affinity": away_from({"app": "other"}, ZONE)}, set()),
        ("plain", {"labels": WEB}, {"follows"}),
        ("plain", {"labels": {"app": "b"}}, {"spreads"}),
        ("plain", {"labels": {"app": "b"}, "metadata": LEAVING}, set()),
        ("listens", port(80), {"listens"}),
        ("listens", port(81), set()),
        ("mounts", DISK, {"mounts"}),
        ("mounts", {"volumes": storage.mounting("another")}, set()),
    ],
)
def test_an_arrival_rebooks_only_the_jobs_that_a_rule_ties_it_to(world, beside, fields, rebooked):
    arriving = pod("new", **fields)
    world.cluster.add(arriving)
    assert world.cycle() == set()
    arriving["spec"]["nodeName"] = world.nodes_of(beside)[0]
    world.cluster.add(arriving)
    assert world.cycle() == rebooked
    assert_no_rule_is_broken(world)


@pytest.mark.parametrize(
    ("before", "after", "rebooked"),
    [
        ({}, None, set()),
        ({"labels": DB}, None, set()),
        ({"labels": WEB}, None, {"follows"}),
        ({"labels": {"app": "a"}}, None, {"spreads"}),
        ({"labels": {"app": "a"}}, {"labels": {"app": "a"}, "metadata": LEAVING}, {"spreads"}),
        ({"labels": {"app": "a"}, "metadata": LEAVING}, None, set()),
        ({"labels": WEB}, {"labels": {"app": "a"}}, {"follows", "spreads"}),
        ({"labels": {"app": "c"}}, {"labels": {"app": "d"}}, set()),
    ],
)
def test_so_does_a_pod_that_changes_or_goes(world, before, after, rebooked):
    world.cluster.add(pod("old", nodeName="n5", **before))
    world.cycle()
    if after is None:
        world.cluster.remove(pod("old"))
    else:
        world.cluster.add(pod("old", nodeName="n5", **after))
    assert world.cycle() == rebooked


def test_a_job_that_follows_another_jobs_booking_moves_with_it(world):
    world.launch("escort", blueprint(affinity=near({JOB_LABEL: "avoids", ROLE_LABEL: "executor"})))
    assert world.cycle() == {"escort"}
    (before,) = world.nodes_of("escort")
    world.cluster.add(pod("db", labels=DB, nodeName=before))
    assert world.cycle() == {"avoids", "escort"}
    assert world.nodes_of("escort") == world.nodes_of("avoids") != [before]


@pytest.mark.parametrize("is_decided", [False, True])
def test_a_new_driver_moves_the_executors_that_it_repels_from_its_zone(world, is_decided):
    (before,), zone = world.nodes_of("plain"), world.zone_of("plain")
    rule = away_from({JOB_LABEL: "plain", ROLE_LABEL: "executor"}, ZONE)
    same_zone = preference_for(f"n{(int(before[1]) + 3) % 6}")
    pods = blueprint(driver_spec={"affinity": rule | {"nodeAffinity": same_zone}})
    if is_decided:
        assert world.decide(waiting(1, pods)) == ["job-1"]
    world.launch("job-1", pods)
    assert world.cycle() - {"job-1"} == {"plain"}
    assert world.zone_of("plain") != zone


def test_a_job_follows_an_executor_that_a_new_driver_displaces(monkeypatch):
    world = World(monkeypatch, cpu=8)
    world.launch("large", blueprint(1, 6))
    rule = near({JOB_LABEL: "large", ROLE_LABEL: "executor"}, ZONE)
    world.launch("escort", blueprint(1, 3, affinity=rule))
    world.cycle()
    (before,), zone = world.nodes_of("large"), world.zone_of("large")
    world.launch("new", blueprint(0, driver=7, driver_spec={"nodeSelector": {HOSTNAME: before}}))
    world.cycle()
    assert world.zone_of("escort") == world.zone_of("large") != zone


def test_a_change_of_storage_rebooks_the_jobs_that_have_volumes(world):
    world.cluster.add(attachment := storage.attachment("data", "n4"))
    world.cycle()
    world.cluster.remove(attachment)
    assert world.cycle() == {"mounts"}


def test_a_pending_pod_takes_over_its_booking_unless_it_is_not_as_predicted(world):
    before = world.nodes_of("spreads", "driver")
    world.cluster.add(world.pod_of("spreads", "driver", "driver"))
    assert (world.cycle(), world.nodes_of("spreads", "driver")) == (set(), before)
    assert world.reserved.state.pods["default", "driver"].node == before[0]

    larger = world.pod_of("spreads", "executor", "executor")
    world.cluster.add(larger | {"spec": larger["spec"] | {"overhead": {"cpu": "1"}}})
    assert world.cycle() == {"spreads"}


def test_a_pending_pod_that_took_the_name_of_a_bound_one_is_booked(world):
    world.cluster.add(world.pod_of("plain", "driver", "driver", "n0"))
    world.cluster.add(world.pod_of("plain", "driver", "driver"))
    world.cycle()
    assert len(world.nodes_of("plain", "driver")) == 1


def test_a_change_to_its_own_bound_driver_leaves_a_job_as_it_is(world):
    driver = world.pod_of("avoids", "driver", "driver", "n0")
    world.cluster.add(driver)
    assert world.cycle() == {"avoids"}
    world.cluster.add(driver | {"status": {"startTime": "2026-01-01T00:00:00Z"}})
    assert world.cycle() == set()


def test_a_job_that_is_short_of_room_is_looked_at_again_only_once_a_pod_would_fit(monkeypatch):
    world = World(monkeypatch, cpu=4)
    world.cluster.add(pod("large", 3, nodeName="n0"))
    world.cluster.add(pod("small", 0.5, nodeName="n1"))
    world.launch("wide", blueprint(9, 3, needed=1))
    world.cycle()
    before = world.nodes_of("wide")
    world.cluster.remove(pod("small"))
    assert world.cycle() == set()
    world.cluster.remove(pod("large"))
    assert world.cycle() == {"wide"}
    assert world.nodes_of("wide") == [*before, "n0"]


def test_what_a_cycle_booked_is_kept_for_each_job_that_launched_as_it_was_decided(world):
    pods = blueprint(2, affinity=away_from(DB))
    assert world.decide(*(waiting(n, pods) for n in range(3))) == ["job-0", "job-1", "job-2"]
    world.launch("job-0", pods)
    world.launch("job-1", blueprint(2, 3))
    assert (world.cycle(), world.nodes_of("job-2")) == ({"job-1"}, [])
    world.cluster.add(pod("db", labels=DB, nodeName=world.nodes_of("job-0")[0]))
    assert "job-0" in world.cycle()


def test_a_daemon_sets_pod_is_one_like_any_other(world):
    world.cluster.add(daemon("agent", 1, "n0"))
    assert world.cycle() == set()
    assert world.reserved.at_rest().state.pods.keys() == {("default", "agent")}


def test_a_pools_new_node_is_kept_until_its_pod_would_fit_where_another_has_left(monkeypatch):
    world = World(monkeypatch, cpu=4)
    world.pools = [pool(3)]
    for index in range(6):
        world.cluster.add(pod(f"large-{index}", 2, nodeName=f"n{index}"))
        world.cluster.add(pod(f"small-{index}", 0.5, nodeName=f"n{index}"))
    world.launch("shy", blueprint(1, 3, affinity=away_from(DB)))
    assert (world.cycle(), len(world.reserved.nodes)) == ({"shy"}, 7)
    world.cluster.remove(pod("small-5"))
    assert world.cycle() == set()
    world.cluster.remove(pod("large-5"))
    assert (world.cycle(), len(world.reserved.nodes)) == ({"shy"}, 6)


def random_rule(dice):
    labels = dice.choice(
        [DB, WEB, {ROLE_LABEL: dice.choice(["driver", "executor"])}]
        + [{JOB_LABEL: f"job-{dice.randrange(8)}"}] * 2
    )
    key = dice.choice([HOSTNAME, HOSTNAME, ZONE])
    return dice.choice(
        [
            {"affinity": away_from(labels, key)},
            {"affinity": across(away_from(labels, key), **dice.choice([{}, {"tier": "1"}]))},
            {"affinity": near(labels, key)},
            {"topologySpreadConstraints": spread(labels, key)},
            {"topologySpreadConstraints": spread({}, key, **any_of("db", "web"))},
            port(dice.choice([80, 81])),
            DISK,
            {},
        ]
    )


def random_job(dice):
    own = random_rule(dice) if dice.random() < 0.3 else {}
    count, cpu, labels = dice.randint(1, 4), dice.randint(1, 3), dice.choice([DB, WEB, {}])
    return blueprint(count, cpu, needed=1, driver_spec=own, labels=labels, **random_rule(dice))


def admit_some(world, dice):
    """Now and then, a job that was chosen does not launch after all."""
    pods = {f"job-{number}": random_job(dice) for number in dice.sample(range(8), 3)}
    for job in world.decide(*(waiting(int(name[-1]), it) for name, it in pods.items())):
        if dice.random() < 0.9:
            world.launch(job, pods[job])


def change_something(world, dice):
    cluster, where = world.cluster, f"n{dice.randrange(6)}"
    labels, job = dice.choice([DB, WEB, {}]), f"job-{dice.randrange(8)}"
    leaving = LEAVING if dice.random() < 0.15 else {}
    match dice.randrange(9):
        case 0 | 1:
            world.launch(job, random_job(dice))
        case 2:
            world.jobs.pop(job, None)
            world.ledger.remove(job)
        case 3 | 4 if job in world.jobs:
            role = dice.choice(["driver", "executor"])
            name = f"{job}-{role}-{dice.randrange(1 if role == 'driver' else 3)}"
            cluster.add(world.pod_of(job, role, name, dice.choice([None, where]), leaving))
        case 5 | 6:
            metadata = dice.choice([{}, {}, ELSEWHERE]) | leaving
            spec = random_rule(dice) | {"nodeName": where}
            cluster.add(
                pod(f"tenant-{dice.randrange(5)}", labels=labels, metadata=metadata, **spec)
            )
        case 7 | 8 if cluster.state.pods:
            cluster.remove_pod(*dice.choice(list(cluster.state.pods)))


def assert_no_rule_is_broken(world):
    """Each booked pod must pass every filter in its turn, among the real pods as they are now.

    A driver may instead take its turn before all executors.
    """
    everyone, drivers = world.cluster.copy(), world.cluster.copy()
    for booked in sorted(world.bookings(), key=lambda it: world.turns[id(it)][0]):
        views = [everyone, drivers] if booked.labels[ROLE_LABEL] == "driver" else [everyone]
        found = (framework.evaluate(it.state, world.candidate(booked)).feasible for it in views)
        assert any(booked.node in feasible for feasible in found), booked
        for view in views:
            view.add_pod(booked)


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_changes_no_booking_is_left_where_a_rule_forbids_it(seed, monkeypatch):
    dice = random.Random(seed)
    world = World(monkeypatch, cpu=dice.choice([6, 12, 32]))
    for _ in range(80):
        if dice.random() < 0.3:
            admit_some(world, dice)
        for _ in range(dice.randint(1, 3)):
            change_something(world, dice)
            # A job that is launched anew may have pending pods of another shape.
            for key, each in list(world.cluster.state.pods.items()):
                is_pending = not each.node and each.labels[JOB_LABEL] in world.jobs
                if is_pending and world.candidate(each)[1:3] != (each.labels, each.footprint):
                    world.cluster.remove_pod(*key)
        world.cycle()
        assert_no_rule_is_broken(world)
