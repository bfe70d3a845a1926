from datetime import timedelta

import pytest

from orchestrator.sizing.totals import usage_until, with_cause, with_measurements
from orchestrator.status import Executors, State
from orchestrator.usage import Used
from tests.orchestrator.sizing.runs import attempt, size
from tests.support.clocks import now
from tests.support.specs import begin_attempt, plan_of, record_of

SOME = Used(peak_heap_mib=100)


@pytest.mark.parametrize(
    ("pods", "measured", "seconds"),
    [
        pytest.param(Executors(wanted=5, pending=2, running=3), {}, 180, id="on a cluster"),
        pytest.param(None, {"driver": SOME}, 0, id="in the driver"),
        pytest.param(None, {"driver": SOME, "executor": SOME}, 120, id="isolated"),
    ],
)
def test_only_executors_that_exist_count(pods, measured, seconds):
    begun, start = begin_attempt(record_of("preview"), plan_of()).attempt, now()
    usage = with_measurements(begun.usage, measured)
    changes = {"executors": pods, "instances": 2, "counted_at": start, "usage": usage}
    running = begun.model_copy(update={"state": State.RUNNING, **changes})
    usage = usage_until(running, start + timedelta(minutes=1))
    assert (usage.driver.pod_seconds, usage.executor.pod_seconds) == (60, seconds)


def test_whichever_role_was_not_measured_has_a_cause():
    usage = attempt(size(512), unmeasured=True).usage
    assert with_cause(usage, "It is off.").not_measured == "It is off."
    usage = with_measurements(usage, {"driver": SOME})
    assert with_cause(usage, "It is off.").not_measured.startswith("No executor reported")
    usage = with_measurements(usage, {"executor": SOME})
    assert with_cause(usage, "It is off.").not_measured is None
