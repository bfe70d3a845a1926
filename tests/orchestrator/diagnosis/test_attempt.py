import pytest

from simulator.rules.retries import Blame
from tests.orchestrator.diagnosis.attempts import observe, pod
from tests.support.stand_ins import ended, running

DELETING = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
PENDING = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/1 nodes."}]}
GAVE_UP = "Max number of executor failures (3) reached\n"
TASK_LOST = (
    'Exception in thread "main" org.apache.spark.SparkException: ExecutorLostFailure (executor 1)\n'
)
OWN_ERROR = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 1\n'
QUOTA = 'Failure executing: POST. Message: pods "e" is forbidden: exceeded quota: team.\n'


def disrupted(status, reason):
    return {
        **status,
        "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": reason}],
    }


EVICTED = disrupted(ended(143), "EvictionByEvictionAPI")
RECLAIMED = pod("executor", disrupted(ended(143, role="executor"), "TerminationByKubelet"))
OOM_ON_EXIT = pod("executor", {**ended(1, "OOMKilled", "executor"), "phase": "Succeeded"})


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
        ([pod("driver", ended(1))], QUOTA + OWN_ERROR, "driver_failed", Blame.JOB),
    ],
)
def test_a_failure_is_blamed_on_its_cause(pods, log, code, blame):
    outcome = observe(*pods, log=log)
    assert (outcome.state, outcome.reason.code, outcome.blame) == ("failed", code, blame)


def test_a_driver_that_ends_well_has_succeeded_even_if_executors_failed():
    outcome = observe(OOM_ON_EXIT, pod("driver", ended(0)), pod("driver", ended(0), **DELETING))
    assert (outcome.state, outcome.reason) == ("succeeded", None)


def test_a_job_is_starved_only_while_none_of_its_executors_can_start():
    pending = pod("executor", PENDING, "1")
    assert observe(pending).starved is Blame.NO_ROOM
    partial = observe(pending, pod("executor", running("executor"), "2"))
    assert (partial.starved, partial.reason.code) == (None, "unschedulable")
    assert (partial.executors.pending, partial.executors.running) == (1, 1)
    assert (observe(log=QUOTA).starved, observe().starved) == (Blame.JOB, None)
