import pytest

from simulator.rules.retries import Blame
from tests.orchestrator.diagnosis.attempts import Watched, observe, pod
from tests.support.stand_ins import ended, running

DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
GAVE_UP = "Max number of executor failures (3) reached\n"
TASK_LOST = (
    'Exception in thread "main" org.apache.spark.SparkException: ExecutorLostFailure (executor 1)\n'
)
OWN_ERROR = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1\n'
QUOTA = 'Failure executing: POST. Message: pods "e" is forbidden: exceeded quota: team.\n'
NO_API_SERVER = """Traceback (most recent call last):
  File "job.py", line 1, in <module>
py4j.protocol.Py4JJavaError: An error occurred while calling None.JavaSparkContext.
: org.apache.spark.SparkException: External scheduler cannot be instantiated
\tat org.apache.spark.SparkContext$.createTaskScheduler(SparkContext.scala:3204)
Caused by: io.fabric8.kubernetes.client.KubernetesClientException: Operation: [get] failed.
Caused by: java.net.SocketTimeoutException: connect timed out
"""
WORKER_DIED = 'Exception in thread "main" a.SparkException: Python worker exited unexpectedly\n'


def disrupted(status, reason, condition="DisruptionTarget"):
    return {**status, "conditions": [{"type": condition, "status": "True", "reason": reason}]}


EVICTED = disrupted(ended(143), "EvictionByEvictionAPI")
RECLAIMED = pod("executor", disrupted(ended(143, role="executor"), "TerminationByKubelet"))
OOM_ON_EXIT = pod("executor", {**ended(1, "OOMKilled", "executor"), "phase": "Succeeded"}, "oom")
REBOOTED = pod("executor", ended(255, "Unknown", "executor"))
PREEMPTED_BY_KUEUE = disrupted(running(), "WorkloadEvictedDueToPreempted", "TerminationTarget")
FAILED = pod("driver", ended(1))


@pytest.mark.parametrize(
    ("pods", "log", "code", "blame"),
    [
        ([pod("driver", ended(143))], "", "driver_failed", Blame.JOB),
        ([pod("driver", EVICTED, **DELETING)], "", "evicted", Blame.DISRUPTION),
        ([pod("driver", ended(143), **DELETING)], "", "pod_deleted", Blame.JOB),
        (
            [pod("driver", ended(1)), pod("driver", EVICTED, **DELETING)],
            "",
            "driver_failed",
            Blame.JOB,
        ),
        (
            [pod("driver", disrupted(running(), "DeletionByPodGC"), **DELETING)],
            "",
            "node_lost",
            Blame.DISRUPTION,
        ),
        (
            [pod("driver", {"phase": "Failed", "reason": "Evicted", "message": "low on memory"})],
            "",
            "evicted",
            Blame.DISRUPTION,
        ),
        (
            [pod("driver", {"phase": "Failed", "reason": "Evicted", "message": "usage exceeds"})],
            "",
            "evicted",
            Blame.JOB,
        ),
        ([OOM_ON_EXIT, pod("driver", ended(11))], GAVE_UP, "out_of_memory", Blame.JOB),
        ([RECLAIMED, pod("driver", ended(1))], TASK_LOST, "executors_lost", Blame.DISRUPTION),
        ([RECLAIMED, OOM_ON_EXIT, pod("driver", ended(1))], OWN_ERROR, "driver_failed", Blame.JOB),
        ([pod("driver", ended(11))], QUOTA + "noise\n" * 999, "quota_exceeded", Blame.JOB),
        ([FAILED], QUOTA + OWN_ERROR, "driver_failed", Blame.JOB),
        ([pod("driver", ended(255))], "", "driver_failed", Blame.JOB),
        ([pod("driver", ended(255, "Unknown"))], "", "node_lost", Blame.DISRUPTION),
        ([pod("driver", ended(137, "ContainerStatusUnknown"))], "", "node_lost", Blame.DISRUPTION),
        (
            [pod("driver", ended(137, "ContainerStatusUnknown"), **DELETING)],
            "",
            "pod_deleted",
            Blame.JOB,
        ),
        ([pod("driver", ended(143)), pod("driver", EVICTED)], "", "evicted", Blame.DISRUPTION),
        ([pod("driver", PREEMPTED_BY_KUEUE, **DELETING)], "", "evicted", Blame.DISRUPTION),
        ([REBOOTED, FAILED], TASK_LOST, "executors_lost", Blame.DISRUPTION),
        ([OOM_ON_EXIT, RECLAIMED, FAILED], TASK_LOST, "executors_lost", Blame.DISRUPTION),
        ([RECLAIMED, OOM_ON_EXIT, FAILED], TASK_LOST, "out_of_memory", Blame.JOB),
        ([RECLAIMED, FAILED], WORKER_DIED, "python_worker_crashed", Blame.JOB),
        ([FAILED], NO_API_SERVER, "kubernetes_unavailable", Blame.DISRUPTION),
        ([FAILED], NO_API_SERVER + "working\n" * 30 + OWN_ERROR, "driver_failed", Blame.JOB),
        ([FAILED], OWN_ERROR.replace("KeyError", "TimeoutError"), "driver_failed", Blame.JOB),
    ],
)
def test_a_failure_is_blamed_on_its_cause(pods, log, code, blame):
    outcome = observe(*pods, log=log)
    assert (outcome.state, outcome.reason.code, outcome.blame) == ("failed", code, blame)


def test_a_driver_that_ends_well_has_succeeded_even_if_executors_failed():
    outcome = observe(OOM_ON_EXIT, pod("driver", ended(0)), pod("driver", ended(0), **DELETING))
    assert (outcome.state, outcome.reason) == ("succeeded", None)


@pytest.mark.parametrize("last", [OWN_ERROR, "no rows\n"])
def test_an_outage_that_spark_logged_and_outlived_is_not_why_the_job_failed(last):
    logged = (
        "26/01/31 12:00:00 WARN ExecutorPodsPollingSnapshotSource: Exception in polling\n"
        "io.fabric8.kubernetes.client.KubernetesClientException: Operation: [list] failed.\n"
        "\tat io.fabric8.kubernetes.client.Client.list(Client.java:1)\n"
        "Caused by: java.io.IOException: timeout\n"
    )
    outcome = observe(FAILED, log=logged * 2 + last)
    assert (outcome.reason.code, outcome.blame) == ("driver_failed", Blame.JOB)
    assert "timeout" not in outcome.reason.for_owner().message


def test_a_jvm_driver_that_cannot_reach_kubernetes_is_disrupted():
    causes = NO_API_SERVER[NO_API_SERVER.index("Caused by") :]
    outcome = observe(FAILED, log=f'Exception in thread "main" a.SparkException: no\n{causes}')
    assert outcome.blame is Blame.DISRUPTION


@pytest.mark.parametrize("is_new_first", [False, True])
def test_a_driver_that_was_replaced_unseen_does_not_end_the_attempt(is_new_first):
    old, new = pod("driver", running(), "old"), pod("driver", running(), "new")
    attempt = Watched().see(old, *[new] * is_new_first).see(old, is_gone=True).see(new)
    assert attempt.wait(minutes=1).seen.state == "running"


def test_a_driver_that_ended_well_and_was_deleted_during_an_outage_has_succeeded():
    assert observe(pod("driver", ended(0), **DELETING)).state == "succeeded"


@pytest.mark.parametrize(("minutes", "code"), [(1, "evicted"), (60, "pod_deleted")])
def test_only_a_recent_event_explains_a_deletion(minutes, code):
    driver = pod("driver", running())
    attempt = Watched().see(driver).event(driver, "ScaleDown", minutes=minutes)
    assert attempt.see(driver, is_gone=True).wait(seconds=5).seen.reason.code == code


def test_a_deletion_is_not_judged_until_its_cause_has_had_time_to_show():
    driver = pod("driver", running())
    attempt = Watched().see(driver).see(driver, is_gone=True)
    assert (attempt.seen.state, attempt.seen.recheck_at > attempt.now) == ("running", True)
    assert attempt.event(driver, "Disrupted").seen.blame is Blame.DISRUPTION


def test_executors_that_karpenter_deleted_count_as_reclaimed_even_if_it_says_so_late():
    executor = pod("executor", running("executor"))
    attempt = Watched().see(pod("driver", running()), executor).see(executor, is_gone=True)
    outcome = attempt.event(executor, "Disrupted").prints(TASK_LOST).see(FAILED).seen
    assert (outcome.reason.code, outcome.reclaimed) == ("executors_lost", 1)


def test_a_refusal_that_an_executor_followed_is_not_why_the_driver_gave_up():
    attempt = Watched().see(pod("driver", running())).prints(QUOTA)
    outcome = attempt.see(OOM_ON_EXIT, pod("driver", ended(11))).seen
    assert outcome.reason.code == "out_of_memory"
