import pytest

from orchestrator.records import Pause
from simulator.rules.retries import Blame
from tests.orchestrator.diagnosis.attempts import Watched, observe, pod
from tests.support.stand_ins import ended, running, status_of

PENDING = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/1 nodes."}]}
QUOTA = 'Failure executing: POST. Message: pods "e" is forbidden: exceeded quota: team.\n'
GATED = {"schedulingGates": [{"name": "example.com/budget"}]}
QUEUED = "default/driver is queued and waiting for allocation"
BOUND = {"nodeName": "a"}
CREATING = status_of("driver", {"waiting": {"reason": "ContainerCreating"}}, "Pending")
DRIVER = pod("driver", running())
FIRST, SECOND = (pod("executor", running("executor"), uid, BOUND) for uid in "12")


def summary(attempt):
    seen = attempt.seen
    return seen.reason and seen.reason.code, seen.starved


def not_ready(attempt, role="executor", uid="1"):
    since = {"lastTransitionTime": attempt.now.isoformat()}
    conditions = [{"type": "Ready", "status": "False", **since}]
    return pod(role, {**running(role), "conditions": conditions}, uid, BOUND)


def test_a_job_is_starved_only_while_none_of_its_executors_can_start():
    pending = pod("executor", PENDING, "1")
    assert observe(pending).starved is Blame.NO_ROOM
    partial = observe(pending, pod("executor", running("executor"), "2"))
    assert (partial.starved, partial.reason.code) == (None, "unschedulable")
    assert (partial.executors.pending, partial.executors.running) == (1, 1)
    assert (observe(log=QUOTA).starved, observe().starved) == (Blame.JOB, None)


def test_a_job_is_starved_while_it_has_fewer_than_min_instances():
    attempt = Watched(least=2).see(DRIVER, FIRST, pod("executor", PENDING, "2"))
    assert summary(attempt) == ("unschedulable", Blame.NO_ROOM)
    assert summary(attempt.see(SECOND)) == (None, None)


@pytest.mark.parametrize(
    ("is_dynamic", "expected"), [(False, ("executors_missing", Blame.JOB)), (True, (None, None))]
)
def test_executors_that_are_not_replaced_are_missed_unless_allocation_is_dynamic(
    is_dynamic, expected
):
    attempt = Watched(least=2, is_dynamic=is_dynamic).see(DRIVER, FIRST, SECOND)
    assert summary(attempt.see(SECOND, is_gone=True)) == (None, None)
    assert summary(attempt.wait(minutes=1)) == expected


def test_a_job_that_stops_its_session_and_carries_on_is_healthy():
    attempt = Watched(least=2).see(DRIVER, FIRST, SECOND).event(SECOND, "ScaleDown")
    attempt.see(FIRST, SECOND, is_gone=True)
    assert summary(attempt.wait(hours=1)) == (None, None)


def test_a_job_whose_last_executor_was_taken_and_never_replaced_is_disrupted():
    evicted = pod("executor", {**ended(143, role="executor"), "reason": "Evicted"}, "1")
    attempt = Watched().see(DRIVER, FIRST, evicted).wait(minutes=1)
    assert summary(attempt) == ("executors_missing", Blame.DISRUPTION)


def test_a_node_counts_as_lost_only_while_its_pod_is_not_ready():
    attempt = Watched().see(DRIVER, FIRST).event(FIRST, "NodeNotReady")
    assert summary(attempt) == (None, None)
    assert summary(attempt.see(not_ready(attempt))) == ("node_lost", Blame.DISRUPTION)
    assert summary(attempt.see(FIRST)) == (None, None)


def test_an_old_event_about_its_node_does_not_explain_why_a_pod_is_not_ready_now():
    attempt = Watched()
    attempt.see(DRIVER, not_ready(attempt)).event(FIRST, "NodeNotReady", minutes=30)
    assert summary(attempt) == (None, None)


def test_a_job_is_not_starved_while_its_drivers_own_node_is_silent():
    attempt = Watched()
    attempt.see(not_ready(attempt, "driver", ""), not_ready(attempt))
    attempt.event(DRIVER, "NodeNotReady").event(FIRST, "NodeNotReady")
    assert summary(attempt) == ("node_lost", None)


def test_a_refusal_counts_while_it_is_repeated():
    attempt = Watched().see(DRIVER)
    for _ in range(20):
        assert summary(attempt.prints(QUOTA).wait(minutes=1)) == ("quota_exceeded", Blame.JOB)
    assert summary(attempt.wait(minutes=2)) == (None, None)


def test_a_refusal_in_the_saved_log_of_an_adopted_attempt_is_no_stall():
    attempt = Watched(is_dynamic=True).see(DRIVER)
    attempt.log.feed(QUOTA.encode())
    assert summary(attempt) == (None, None)


def test_a_refusal_that_is_read_late_is_cleared_once_the_driver_gives_an_executor_back():
    attempt = Watched(is_dynamic=True).see(DRIVER, FIRST).prints(QUOTA)
    assert summary(attempt.see(FIRST, is_gone=True)) == (None, None)


def test_a_failed_mount_counts_until_the_pod_is_past_it_or_the_event_is_old():
    driver = pod("driver", CREATING, spec=BOUND)
    attempt = Watched().see(driver).event(driver, "FailedMount", 'secret "a" not found')
    assert summary(attempt) == ("missing_secret", Blame.JOB)
    assert summary(attempt.wait(minutes=7)) == ("slow_start", Blame.JOB)

    fetching = {**CREATING, "initContainerStatuses": [{"name": "fetch", "state": {"running": {}}}]}
    attempt = Watched().see(driver).event(driver, "FailedMount", 'secret "a" not found')
    assert summary(attempt.see(pod("driver", fetching, spec=BOUND))) == (None, None)
    assert "`fetch` is still running" in attempt.wait(minutes=3).seen.reason.message


def test_a_node_with_no_address_for_the_pod_is_the_clusters_fault():
    driver = pod("driver", CREATING, spec=BOUND)
    message = "Failed to create pod sandbox: failed to setup network for sandbox"
    attempt = Watched().see(driver).event(driver, "FailedCreatePodSandBox", message)
    assert summary(attempt) == ("pod_cannot_start", Blame.DISRUPTION)


def test_a_user_who_is_only_a_name_needs_an_id():
    message = "container has runAsNonRoot and image has non-numeric user (spark), cannot verify"
    waiting = {"waiting": {"reason": "CreateContainerConfigError", "message": message}}
    status = {"containerStatuses": [{"name": "spark-kubernetes-driver", "state": waiting}]}
    attempt = Watched().see(pod("driver", {"phase": "Pending", **status}, spec=BOUND))
    assert "185 for the official images" in attempt.seen.reason.remedy


def test_gated_executors_hold_the_job_only_if_it_cannot_work_without_them():
    attempt = Watched().see(DRIVER, pod("executor", {}, "2", GATED))
    assert (summary(attempt), attempt.seen.pause) == (("scheduling_gated", None), Pause.HELD)
    assert "example.com/budget" in attempt.seen.reason.message
    assert attempt.see(FIRST).seen.pause is None


def put_off(scheduler, message, reason="Unschedulable"):
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    return pod("driver", {"conditions": [condition]}, spec={"schedulerName": scheduler})


@pytest.mark.parametrize(
    ("driver", "is_held"),
    [
        (put_off("volcano", "pod group is not ready, 1 Pending, 1 minAvailable"), True),
        (put_off("volcano", "0/3 nodes are unavailable: 3 node(s) had untolerated taint."), False),
        (put_off("yunikorn", "request is waiting for queue quota", "SchedulingSkipped"), True),
        (put_off("yunikorn", "request is waiting for cluster resources"), False),
        (put_off("default-scheduler", "0/3 nodes are available."), False),
    ],
)
def test_a_batch_scheduler_s_queue_holds_a_job_and_a_lack_of_nodes_does_not(driver, is_held):
    attempt = Watched().see(driver).event(driver, "Scheduling", QUEUED).wait(hours=1)
    held = (("batch_queued", None), Pause.HELD)
    expected = held if is_held else (("unschedulable", Blame.JOB), None)
    assert (summary(attempt), attempt.seen.pause) == expected


def test_a_driver_that_yunikorn_has_only_sent_an_event_for_is_held_until_it_has_a_node():
    driver = pod("driver", {}, spec={"schedulerName": "yunikorn"})
    attempt = Watched().see(driver).wait(seconds=11)
    assert summary(attempt) == ("slow_start", Blame.JOB)
    assert "`yunikorn` has not taken it up" in attempt.seen.reason.message
    attempt.event(driver, "Scheduling", QUEUED).wait(hours=1)
    assert (summary(attempt), attempt.seen.pause) == (("batch_queued", None), Pause.HELD)
    assert attempt.see(pod("driver", CREATING, spec=BOUND)).seen.pause is None
