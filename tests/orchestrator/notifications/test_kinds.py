from datetime import timedelta

import pytest

from orchestrator import Executors, State
from orchestrator.diagnosis.memory import LOST_THREAD
from orchestrator.errors import Reason
from orchestrator.notifications.kinds import classify
from orchestrator.plan import Attempt
from orchestrator.records import JobRecord
from tests.support.clocks import now
from tests.support.specs import begin_attempt, plan_of, record_of

LIVE = begin_attempt(record_of(), plan_of(attempt=Attempt("j1")))


def step(code, seconds=60, state="starting", attempt=1, **fields):
    """What a job looks like so many seconds after the step before."""
    reason = Reason(code, "Why.", "What to do.") if isinstance(code, str) else code
    attempts = (LIVE.attempt.model_copy(update={"number": attempt}),)
    return seconds, {"reason": reason, "state": State(state), "attempts": attempts, **fields}


def kinds_of(*steps):
    job, time, kinds = LIVE, now(), []
    for seconds, changes in steps:
        time += timedelta(seconds=seconds)
        job, kind = classify(job, job.model_copy(update=changes), time)
        job = JobRecord.model_validate_json(job.model_dump_json())
        kinds.append(kind or "-")
    return " ".join(kinds)


STORIES = {
    "only the job's own end counts": (
        [step("evicted", state="queued"), step(None), step("driver_failed", state="failed")],
        "- - failed",
    ),
    "it ends once": ([step(None, state="succeeded")] * 2, "succeeded -"),
    "a cancel is no failure": ([step("cancelled", state="cancelled")], "-"),
    "executors come and go during one stall": (
        [step("image_pull", executors=Executors(wanted=3, running=it)) for it in range(3)],
        "stalled - -",
    ),
    "each cause is told once": (
        [step("slow_start"), step("image_pull"), step("slow_start")],
        "stalled stalled -",
    ),
    "a reason that vanishes for a moment": (
        [step("unschedulable"), step(None, 3600), step("unschedulable", 1)],
        "stalled - -",
    ),
    "a stall after a recovery": (
        [step("node_lost"), step(None), step(None, 590), step("node_lost", 10)],
        "stalled - - stalled",
    ),
    "the driver stalls, and then its executors": (
        [step("image_pull"), step("image_pull", state="running")],
        "stalled stalled",
    ),
    "the next attempt stalls too": (
        [step("image_pull"), step("image_pull", state="queued"), step("image_pull", attempt=2)],
        "stalled - stalled",
    ),
    "a promised node does not come": (
        [step("unschedulable"), step("node_provisioning", 2), step("unschedulable")],
        "stalled - stalled",
    ),
    "a pod that was placed at once does not hide the next one": (
        [step("unschedulable"), step(None, 15), step("unschedulable", 1)],
        "stalled - stalled",
    ),
    "an outage says nothing of a job that runs": (
        [
            step("node_lost", state="running"),
            step("kubernetes_unavailable", state="running"),
            step("node_lost", 3600, state="running"),
        ],
        "stalled - -",
    ),
    "an outage holds up a launch": ([step("kubernetes_unavailable")], "stalled"),
    "an executor is replaced, and then the driver hangs": (
        [step("out_of_memory", state="running"), step(LOST_THREAD, state="running")],
        "- stalled",
    ),
    "it is parked": ([step("unknown_queue", state="queued", is_parked=True)], "stalled"),
    "an edited config refuses each launch": (
        [
            step("missing_namespace", state="queued", held_by_config="a"),
            step(None, 300, attempt=2, held_by_config=None),
            step("missing_namespace", 1, state="queued", attempt=2, held_by_config="a"),
        ],
        "stalled - -",
    ),
    "it is being cancelled": ([step("image_pull", cancel_requested=True)], "-"),
}


@pytest.mark.parametrize(("steps", "kinds"), STORIES.values(), ids=STORIES)
def test_what_is_notified(steps, kinds):
    assert kinds_of(*steps) == kinds


@pytest.mark.parametrize(
    ("state", "codes"),
    [
        ("queued", "queue_limit behind reserved insufficient_resources queue_paused replacing"),
        ("running", "queue_limit node_provisioning preempting log_unavailable"),
        ("starting", "scheduling_gated batch_queued suspended node_provisioning"),
    ],
)
def test_ordinary_waiting_is_no_stall(state, codes):
    assert set(kinds_of(*(step(code, state=state) for code in codes.split())).split()) == {"-"}
