import pytest

from orchestrator.sizing.needs import need_of
from tests.orchestrator.sizing.runs import attempt, history, run, size

LARGE = size(8192, 2048)


def need_after(*attempts):
    return need_of(history(*map(run, attempts)), "executor", attempts[-1].usage.executor.requested)


@pytest.mark.parametrize(
    ("used", "heap", "overhead"),
    [
        pytest.param({}, 512, 1024, id="a low peak proves that little is needed"),
        pytest.param({"peak_heap_mib": 5000}, 4096, 1024, id="a peak of garbage is halved at most"),
        pytest.param({"peak_heap_mib": 8000}, 6208, 1024, id="a full heap may hold old objects"),
        pytest.param(
            {"peak_heap_mib": 5000, "peak_unified_mib": 3000},
            6592,
            1024,
            id="Spark's data must fit",
        ),
        pytest.param(
            {"peak_heap_mib": 7000, "peak_retained_mib": 5000}, 6528, 1024, id="so must old objects"
        ),
        pytest.param({"spilled_mib": 1}, 8192, 1024, id="a heap that spills is kept"),
        pytest.param({"gc_seconds": 100}, 12288, 2048, id="a heap that collects often grows"),
        pytest.param({"peak_python_mib": 4000}, 512, 5376, id="Python keeps the room that it used"),
        pytest.param({"peak_python_mib": None}, 512, 2048, id="unseen processes keep the overhead"),
    ],
)
def test_what_an_executor_needs(used, heap, overhead):
    need = need_after(attempt(LARGE, **used), attempt(LARGE, **used))
    assert (need.size.heap_mib, need.size.overhead_mib) == (heap, overhead)


def test_the_hungriest_of_the_recent_runs_decides():
    need = need_after(attempt(LARGE, peak_heap_mib=2000), attempt(LARGE), attempt(LARGE))
    assert need.size.heap_mib == 2560


@pytest.mark.parametrize(
    "other",
    [attempt(LARGE, "failed"), attempt(LARGE, unmeasured=True), attempt(LARGE, "cancelled")],
)
def test_one_good_measured_run_is_too_little(other):
    need = need_after(attempt(LARGE), other)
    assert (need.is_known, need.size) == (False, LARGE)


def test_a_streaming_job_counts_once_it_has_run_for_an_hour():
    assert need_after(
        *(attempt(LARGE, it, seconds=3600) for it in ("cancelled", "running"))
    ).is_known


@pytest.mark.parametrize("state", ["failed", "succeeded"])
def test_memory_that_ran_out_is_doubled_even_if_the_job_outlived_that(state):
    need = need_after(attempt(size(1024), state, ran_out="heap"))
    assert (need.is_known, need.size.heap_mib) == (True, 2048)


def test_what_worked_in_place_of_too_little_is_enough_for_thirty_days():
    def heap_after(days):
        short = attempt(size(2048), "failed", ran_out="heap", days_ago=days)
        return need_after(short, attempt(size(3072)), attempt(size(3072))).size.heap_mib

    assert (heap_after(29), heap_after(31)) == (3072, 512)
