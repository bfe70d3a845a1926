"""Random runs of pod states, events, log lines and outages, through diagnosis and the deadlines.

BERTH_DIAGNOSIS_SEEDS=100000 tries more of them.
"""

import os
import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

from orchestrator import State
from orchestrator.records import Pause
from orchestrator.scheduler import lifecycle
from simulator.rules.retries import Blame
from tests.orchestrator.diagnosis.attempts import START, Watched, pod
from tests.support.autoscaler_events import NOMINATED, TRIGGERED, gke_failed, karpenter_refuses
from tests.support.servers import config_of
from tests.support.specs import begin_attempt, plan_of, record_of
from tests.support.stand_ins import ended, running, status_of

SEEDS = int(os.environ.get("BERTH_DIAGNOSIS_SEEDS", "300"))
CONFIG = config_of(startTimeout="10m")
PLAN = plan_of(attempt=lifecycle.next_attempt(record_of()))
REFUSAL = 'Failure executing: POST. Message: pods "e" is forbidden: exceeded quota: team.\n'
LINES = [REFUSAL, "working\n", 'Traceback:\n  File "a.py"\nImportError: a\n', "Caused by: a.B\n"]
EVENTS = {
    "NodeNotReady": "Node is not ready",
    "FailedMount": 'secret "a" not found',
    "FailedCreatePodSandBox": "failed to setup network for sandbox",
    "Failed": "Failed to pull image",
    "Disrupted": "Deleting the pod",
    "ScaleDown": "deleting pod for node scale down",
    **dict([NOMINATED, TRIGGERED, karpenter_refuses("a taint"), gke_failed("GCE quota exceeded")]),
}
WAITING = ("gated", "new", "unschedulable", "creating", "pulling")
NEXT = {
    None: ["gated", "new", "new", "new"],
    "gated": ["new"],
    "new": ["unschedulable", "creating", "creating"],
    "unschedulable": ["creating"],
    "creating": ["pulling", "ready", "ready", "ready"],
    "pulling": ["ready"],
    "ready": ["not ready"],
    "not ready": ["ready"],
}
EXECUTORS_ENDS = ["given back", "evicted", "oom killed"]


def view(role, uid, stage, now):
    spec, status = {"nodeName": "a"}, running(role)
    if stage in ("gated", "new", "unschedulable"):
        spec = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}] * (stage == "gated")}
        refused = [{"type": "PodScheduled", "status": "False", "message": "0/1 nodes."}]
        status = {"conditions": refused * (stage == "unschedulable")}
    elif stage in ("creating", "pulling"):
        reason = "ContainerCreating" if stage == "creating" else "ImagePullBackOff"
        status = status_of(role, {"waiting": {"reason": reason}}, "Pending")
    elif stage == "not ready":
        since = {"lastTransitionTime": now.isoformat()}
        status["conditions"] = [{"type": "Ready", "status": "False", **since}]
    elif stage == "evicted":
        status = {**ended(143, role=role), "reason": "Evicted"}
    elif stage == "oom killed":
        status = ended(137, "OOMKilled", role)
    return pod(role, status, uid, spec)


class World:
    """What is true, beside what Berth makes of it. The driver itself never ends."""

    def __init__(self, seed):
        self.chance = chance = random.Random(seed)
        self.watched = Watched(least=chance.choice([1, 2]), is_dynamic=chance.random() < 0.5)
        self.job = begin_attempt(record_of(), PLAN, CONFIG, START)
        self.stages, self.since, self.views, self.steps = {}, {}, {}, []
        self.is_out, self.refused_at, self.has_had_executors = False, None, False
        self.move("", "new")

    def move(self, uid, stage):
        now = self.watched.now
        self.views[uid] = view("executor" if uid else "driver", uid, stage, now)
        self.watched.see(self.views[uid], is_gone=stage in EXECUTORS_ENDS)
        self.stages[uid], self.since[uid] = stage, now
        self.has_had_executors |= bool(uid)
        if stage in EXECUTORS_ENDS:
            del self.stages[uid]
        elif stage == "not ready":
            self.watched.event(self.views[uid], "NodeNotReady")
        return uid, stage

    def step(self):
        chance, uid = self.chance, self.chance.choice(list(self.stages))
        kind = chance.choices(["pod", "new", "end", "event", "line", "time"], [8, 2, 1, 3, 2, 3])[0]
        detail = None
        if kind == "pod" and (self.stages[uid] != "ready" or chance.random() < 0.2):
            detail = self.move(uid, chance.choice(NEXT[self.stages[uid]]))
        elif kind == "new" and self.stages[""] not in WAITING and len(self.stages) < 4:
            detail = self.move(str(len(self.views)), chance.choice(NEXT[None]))
        elif kind == "end" and uid and self.stages[uid] == "ready":
            detail = self.move(uid, chance.choice(EXECUTORS_ENDS))
        elif kind == "event":  # Any, about any pod, and perhaps long after it was true.
            subject, detail = chance.choice(list(self.views.values())), chance.choice(list(EVENTS))
            self.watched.event(subject, detail, EVENTS[detail], minutes=chance.choice([0, 0, 30]))
        elif kind == "line":
            self.watched.prints(detail := chance.choice(LINES))
            self.refused_at = self.watched.now if detail == REFUSAL else self.refused_at
        elif kind == "time":
            self.is_out = chance.random() < 0.15
            self.let_pass(detail := timedelta(seconds=chance.choice([1, 20, 200, 200, 700])))
        self.steps.append((kind, detail))
        self.observe()

    def let_pass(self, time):
        """Wake only when the runner would, and check that no change of diagnosis is missed."""
        until = self.watched.now + time
        while not self.job.attempt.state.is_final and self.watched.now < until:
            seen = self.observe()
            due = min(filter(None, (until, seen.recheck_at, self.deadline)))
            self.watched.now = max(self.watched.now, due - timedelta(microseconds=1))
            assert self.watched.seen == seen, self.steps
            self.watched.now = max(self.watched.now, due)

    def observe(self):
        seen, now = self.watched.seen, self.watched.now
        told = replace(seen, pause=Pause.OUTAGE) if self.is_out else seen
        self.job = lifecycle.enforce(lifecycle.observe(self.job, told, CONFIG, now), CONFIG, now)
        return seen

    @property
    def deadline(self):
        return lifecycle.next_deadline(self.job, CONFIG)

    @property
    def executors(self):
        return [stage for uid, stage in self.stages.items() if uid]

    @property
    def is_healthy(self):
        demand, now = self.watched.demand, self.watched.now
        is_refused = self.refused_at and now < self.refused_at + timedelta(minutes=2)
        may_idle = (demand.is_dynamic or not self.has_had_executors) and not is_refused
        has_enough = self.executors.count("ready") >= demand.least
        is_idle = may_idle and set(self.executors) <= {"ready"}
        return self.stages[""] == "ready" and (has_enough or is_idle)

    @property
    def is_stuck(self):
        """Whether a pod has not moved on from a wait for longer than any start takes."""
        long_ago = self.watched.now - timedelta(minutes=2, seconds=1)
        waiting = [uid for uid, stage in self.stages.items() if stage != "ready"]
        return any(self.since[uid] <= long_ago for uid in waiting)


def test_a_job_whose_pods_are_healthy_is_never_ended_and_a_stall_always_has_a_reason():
    outcomes = Counter()
    for seed in range(SEEDS):
        world = World(seed)
        for _ in range(80):
            world.step()
            job, story = world.job, (seed, world.steps)
            if job.attempt.state is State.FAILED:
                assert not world.is_healthy, story
                assert not world.is_out, story
                assert world.stages[""] != "gated", story
                assert job.attempt.reason.remedy, story
                outcomes[job.attempt.blame] += 1
                break
            if not world.is_out and (world.is_stuck or job.attempt.starved or job.attempt.pause):
                assert job.reason, story
            if not world.is_out and world.stages[""] in WAITING[1:]:
                assert world.deadline, story
        else:
            outcomes["survived"] += 1
            heal(world)
            assert (world.job.attempt.state, world.job.reason) == (State.RUNNING, None), story
    kinds = ("survived", Blame.JOB, Blame.NO_ROOM, Blame.DISRUPTION)
    assert all(outcomes[kind] for kind in kinds), outcomes


def heal(world):
    """Have every pod run, bring the executors up to strength, and let a day go by."""
    world.is_out = False
    for uid in [*world.stages, "extra-1", "extra-2"]:
        world.move(uid, "ready")
    world.let_pass(timedelta(days=1))
    world.observe()
