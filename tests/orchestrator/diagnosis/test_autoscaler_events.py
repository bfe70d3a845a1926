"""What scripted stand-ins for autoscalers' events make of an attempt, and of its deadlines."""

from dataclasses import replace
from datetime import timedelta

import pytest

from orchestrator.diagnosis.pod_events import PodEvent
from orchestrator.records import JobRecord
from orchestrator.scheduler import lifecycle
from simulator.rules.retries import Blame
from tests.orchestrator.diagnosis.attempts import START, Watched, pod
from tests.support.autoscaler_events import (
    NOMINATED,
    RENOMINATED,
    SOLD_OUT,
    TRIGGERED,
    gke_failed,
    karpenter_refuses,
    not_triggered,
)
from tests.support.servers import config_of
from tests.support.specs import begin_attempt, plan_of, record_of
from tests.support.stand_ins import ended, running, status_of

CONFIG = config_of(startTimeout="10m", spotFallbackAfter="5m")
PENDING = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/1 nodes."}]}
CREATING = status_of("driver", {"waiting": {"reason": "ContainerCreating"}}, "Pending")
DRIVER, PENDING_DRIVER = pod("driver", running()), pod("driver", PENDING)
FIRST, SECOND = (pod("executor", PENDING, uid) for uid in "12")

TAINT = karpenter_refuses("did not tolerate taint (taint=dedicated=spark:NoSchedule)")
LIMITS = karpenter_refuses("all available instance types exceed limits for nodepool (NodePool=a)")
NO_OFFERING = karpenter_refuses("no instance type has the required offering, requirements=zone")
NO_MATCH = not_triggered("2 node(s) didn't match Pod's node affinity/selector")
BACKOFF = not_triggered("1 in backoff after failed scale-up")


class Followed(Watched):
    """An attempt whose record follows what is seen, as under a runner."""

    def __init__(self, *pods, on_spot=False, least=1, **fields):
        super().__init__(least=least)
        self.demand = replace(self.demand, on_spot=on_spot)
        attempt = lifecycle.next_attempt(record_of())
        plan = plan_of(attempt=attempt, interruptible=on_spot, **fields)
        self.job = begin_attempt(record_of(), plan, CONFIG, START)
        self.see(*pods).store()

    def hears(self, subject, *events):
        for reason, message in events:
            event = {"reason": reason, "message": message, "lastTimestamp": self.now.isoformat()}
            if (reason, message) == SOLD_OUT:
                event["involvedObject"] = {"kind": "NodeClaim", "name": "spot-abcde"}
            if read := PodEvent.of(event):
                self.history.record_event(subject.uid, read)
        return self.store()

    def store(self):
        job = lifecycle.observe(self.job, self.seen, CONFIG, self.now)
        self.job = lifecycle.enforce(job, CONFIG, self.now)
        return self

    def minutes_until_it_fails(self, each_minute=lambda: None):
        while not self.job.attempt.state.is_final:
            assert self.now < START + timedelta(hours=2)
            each_minute()
            self.wait(minutes=1).store()
        return (self.now - START) // timedelta(minutes=1)


@pytest.mark.parametrize("subject", [PENDING_DRIVER, FIRST], ids=["driver", "executor"])
@pytest.mark.parametrize(
    ("events", "code", "quoted"),
    [
        ([NOMINATED], "node_provisioning", "nodeclaim/spot-abcde"),
        ([TRIGGERED], "node_provisioning", "batch 1->3"),
        ([TAINT], "unschedulable", "Karpenter adds none: did not tolerate"),
        ([NO_MATCH], "unschedulable", "cluster-autoscaler adds none: 2 node(s)"),
        ([not_triggered()], "unschedulable", "gives no cause"),
        ([LIMITS], "pool_at_maximum", "NodePool=a"),
        ([karpenter_refuses("node limits have been exhausted")], "pool_at_maximum", "exhausted"),
        ([not_triggered("1 max node group size reached")], "pool_at_maximum", "group size"),
        ([not_triggered("1 max cluster cpu, memory limit reached")], "pool_at_maximum", "cpu"),
        ([NOMINATED, SOLD_OUT], "no_capacity", "UnfulfillableCapacity"),
        ([TRIGGERED, gke_failed("GCE out of resources")], "no_capacity", "out of resources"),
        ([gke_failed("GCE quota exceeded"), BACKOFF], "no_capacity", "quota exceeded"),
        ([gke_failed("IP space exhausted"), BACKOFF], "unschedulable", "IP space"),
        ([TRIGGERED, BACKOFF], "no_capacity", "backoff"),
        ([NO_OFFERING], "unschedulable", "required offering"),
        ([NOMINATED, SOLD_OUT, NO_OFFERING], "no_capacity", "UnfulfillableCapacity"),
        ([NOMINATED, SOLD_OUT, LIMITS], "pool_at_maximum", "limits"),
        ([NOMINATED, SOLD_OUT, RENOMINATED], "node_provisioning", "spot-vwxyz"),
        ([RENOMINATED, SOLD_OUT], "node_provisioning", "spot-vwxyz"),
        ([(LIMITS[0], f"(combined from similar events): {LIMITS[1]}")], "pool_at_maximum", ": all"),
        ([NOMINATED, TAINT], "unschedulable", "taint"),
        ([TAINT, NOMINATED], "node_provisioning", "Karpenter"),
        ([NOMINATED, NO_MATCH], "node_provisioning", "Karpenter"),
        ([("FailedScheduling", "0/1 nodes are available")], "unschedulable", "0/1 nodes."),
    ],
)
def test_each_autoscalers_newest_event_is_the_reason(subject, events, code, quoted):
    pods = [subject] if subject is PENDING_DRIVER else [DRIVER, subject]
    reason = Followed(*pods).hears(subject, *events).job.reason
    assert reason.code == code
    assert quoted in reason.message


def test_an_older_event_that_arrives_later_does_not_count():
    attempt = Followed(PENDING_DRIVER).hears(PENDING_DRIVER, NOMINATED)
    assert attempt.event(PENDING_DRIVER, *TAINT, minutes=1).seen.reason.code == "node_provisioning"


@pytest.mark.parametrize(("event", "minutes"), [(LIMITS, 6), (TRIGGERED, 15), (NOMINATED, 20)])
def test_an_answer_ages_and_the_runner_is_told_when(event, minutes):
    attempt = Watched().see(PENDING_DRIVER).event(PENDING_DRIVER, *event)
    expiry = attempt.now + timedelta(minutes=minutes)
    assert attempt.wait(minutes=minutes - 1).seen.recheck_at == expiry
    assert attempt.seen.has_autoscalers_answer
    assert attempt.wait(minutes=1).seen.reason.message == "No node takes the driver: 0/1 nodes."


def test_the_reason_is_steady_and_short_however_the_causes_come():
    causes = [f"{count} node(s) had taint {{a: {'b' * 900}}}" for count in range(1, 200)]
    causes.append("1 max node group size reached")
    one, other = (
        Followed(PENDING_DRIVER).hears(PENDING_DRIVER, not_triggered(*order)).job.reason
        for order in (causes, causes[::-1])
    )
    assert one == other
    assert "max node group size" in one.message
    assert len(one.message) < 4000


def test_a_pod_that_has_preempted_others_waits_for_them():
    nominated = pod("driver", PENDING | {"nominatedNodeName": "a"})
    attempt = Followed(nominated).hears(nominated, NO_MATCH)
    assert attempt.job.reason.code == "preempting"
    assert attempt.minutes_until_it_fails() == 30


@pytest.mark.parametrize(("event", "minutes"), [(TAINT, 10), (TRIGGERED, 25), (NOMINATED, 30)])
def test_start_timeout_leaves_out_the_time_that_a_node_was_on_its_way(event, minutes):
    attempt = Followed(PENDING_DRIVER).hears(PENDING_DRIVER, event)
    assert attempt.minutes_until_it_fails() == minutes


def test_a_driver_whose_node_comes_late_has_time_to_pull_its_image():
    attempt = Followed(PENDING_DRIVER).hears(PENDING_DRIVER, NOMINATED).wait(minutes=14)
    attempt.see(pod("driver", CREATING, spec={"nodeName": "new"})).store()
    assert attempt.job.reason is None
    assert attempt.minutes_until_it_fails() == 24


@pytest.mark.parametrize("events", [[NOMINATED], [TAINT, NOMINATED]], ids=["alone", "in turns"])
def test_nominations_that_never_end_and_restarts_of_the_server_do_not_move_the_bound(events):
    attempt = Followed(PENDING_DRIVER)

    def nominate_and_restart():
        attempt.hears(PENDING_DRIVER, events[0]).hears(PENDING_DRIVER, events[-1])
        stored = JobRecord.model_validate_json(attempt.job.model_dump_json())
        attempt.job = lifecycle.resume(stored, CONFIG, attempt.now)

    assert attempt.minutes_until_it_fails(nominate_and_restart) == 30
    assert "20m of waiting" in attempt.job.attempt.reason.message
    assert attempt.job.attempt.blame is Blame.NO_ROOM


def test_the_jobs_own_timeout_counts_a_wait_for_nodes():
    attempt = Followed(DRIVER, FIRST, timeout="12m").hears(FIRST, NOMINATED)
    assert attempt.minutes_until_it_fails() == 12


def test_each_shortage_of_executors_gets_its_own_time_for_nodes():
    attempt = Followed(DRIVER, FIRST).hears(FIRST, NOMINATED).wait(minutes=18)
    attempt.see(pod("executor", running("executor"), "1", {"nodeName": "a"})).store()
    attempt.see(FIRST, is_gone=True).see(SECOND).store()
    assert attempt.minutes_until_it_fails() == 28


@pytest.mark.parametrize(
    ("events", "minutes"),
    [
        ([NOMINATED, SOLD_OUT], 0),
        ([BACKOFF], 0),
        ([NO_OFFERING], 5),
        ([LIMITS], 5),
        ([TRIGGERED], 20),
    ],
)
def test_spot_is_given_up_at_once_only_if_the_cloud_has_none(events, minutes):
    attempt = Followed(DRIVER, FIRST, on_spot=True).hears(FIRST, *events)
    assert attempt.minutes_until_it_fails() == minutes
    job = lifecycle.settle(attempt.job, attempt.now)
    assert (job.reason.code, job.on_demand) == ("spot_fallback", True)


def test_no_capacity_ends_nothing_at_once_on_demand_or_for_a_driver_or_with_enough_executors():
    working = pod("executor", running("executor"), "2", {"nodeName": "a"})
    attempts = [
        Followed(DRIVER, FIRST).hears(FIRST, BACKOFF),
        Followed(PENDING_DRIVER, on_spot=True).hears(PENDING_DRIVER, BACKOFF),
        Followed(DRIVER, FIRST, working, on_spot=True).hears(FIRST, BACKOFF),
    ]
    outcomes = [(it.job.reason.code, it.job.attempt.state.is_final) for it in attempts]
    assert outcomes == [("no_capacity", False)] * 3


@pytest.mark.parametrize(
    ("least", "about_second", "code"),
    [
        (2, [], "node_provisioning"),
        (1, [BACKOFF], "node_provisioning"),
        (2, [LIMITS], "pool_at_maximum"),
    ],
)
def test_a_job_waits_for_nodes_only_if_enough_executors_may_get_one(least, about_second, code):
    attempt = Followed(DRIVER, FIRST, SECOND, least=least)
    seen = attempt.hears(FIRST, NOMINATED).hears(SECOND, *about_second).seen
    assert (seen.reason.code, seen.awaits_node) == (code, code == "node_provisioning")


@pytest.mark.parametrize(
    ("event", "evictor"),
    [
        (("Evicted", "Evicted pod: Underutilized"), "by Karpenter. Evicted: Evicted pod: Under"),
        (("ScaleDown", "deleting pod for node scale down"), "by cluster-autoscaler"),
    ],
)
def test_an_eviction_is_named_for_the_autoscaler_whose_event_follows_it(event, evictor):
    target = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}
    attempt = Watched().see(DRIVER, pod("driver", {**ended(143), "conditions": [target]}))
    assert not attempt.seen.state.is_final
    seen = attempt.event(DRIVER, *event).seen
    assert (seen.reason.code, seen.blame) == ("evicted", Blame.DISRUPTION)
    assert evictor in seen.reason.message
