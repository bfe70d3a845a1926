"""Runs of one job under `auto`, each of which starts from those before it."""

from orchestrator.sizing.first_size import first_sizings
from orchestrator.sizing.growth import going_back
from orchestrator.sizing.history import RUNS_READ
from tests.orchestrator.sizing.runs import attempt, auto, history, run, size, sizes

WRITTEN = size(8192, 3276)


def next_sizing(runs, written=WRITTEN):
    return first_sizings(sizes(written), history(*runs[-RUNS_READ:]))[-1]


def heaps_of_attempts(count, outcome):
    """Run a job so many times. `outcome` gives the fields of an attempt with a given heap."""
    runs = []
    for _ in range(count):
        sizing, attempts = next_sizing(runs), []
        while True:
            given = sizing.current["executor"]
            attempts.append(last := attempt(given, **outcome(given.heap_mib)))
            if last.state != "failed" or not (earlier := going_back(sizing, last.out_of_memory)):
                break
            sizing = earlier
        runs.append(run(*attempts, sizing=sizing))
    return [[it.usage.executor.requested.heap_mib for it in job.attempts] for job in runs]


def test_an_oversized_job_shrinks_by_steps_even_if_its_peak_follows_its_heap():
    heaps = heaps_of_attempts(12, lambda heap: {"peak_heap_mib": int(heap * 0.7)})
    assert heaps[:5] == [[8192], [8192], [5760], [4032], [2880]]
    assert heaps[-2:] == [[1088], [1088]]  # Spark's default is less than a tenth below.


def test_a_step_that_runs_out_goes_back_at_once_and_is_not_tried_again():
    def outcome(heap):
        return {"state": "failed", "ran_out": "heap"} if heap < 4000 else {}

    heaps = heaps_of_attempts(60, outcome)
    assert heaps[4] == [2880, 4032]
    assert heaps[5:] == [[4032]] * 55


def test_so_does_a_step_that_fails_with_no_sign_of_why():
    heaps = heaps_of_attempts(8, lambda heap: {"state": "failed"} if heap < 5000 else {})
    assert heaps[3:] == [[4032, 5760], *[[5760]] * 4]


def test_a_step_that_spills_is_undone_in_the_next_run():
    heaps = heaps_of_attempts(8, lambda heap: {"spilled_mib": 9} if heap < 5000 else {})
    assert heaps[3:] == [[4032], *[[5760]] * 4]


def test_a_step_that_was_not_measured_is_not_followed_by_another():
    heaps = heaps_of_attempts(6, lambda heap: {"unmeasured": heap < 8192})
    assert heaps[2:] == [[5760]] * 4


def test_a_step_that_is_still_being_tried_is_not_built_on():
    earlier = [run(attempt(WRITTEN)), run(attempt(WRITTEN))]
    trial = next_sizing(earlier)
    live = run(attempt(trial.current["executor"], "running"), sizing=trial)
    assert next_sizing([*earlier, live]) == trial


def test_a_shrunk_job_that_failed_starts_as_written_and_so_does_one_that_was_edited():
    shrunk = auto(WRITTEN, small := size(1024))
    assert next_sizing([run(attempt(small), sizing=shrunk)]).current == sizes(small)
    assert next_sizing([run(attempt(small, "failed"), sizing=shrunk)]).current == sizes(WRITTEN)
    edited = size(4096)
    assert next_sizing([run(attempt(small), sizing=shrunk)], edited).current == sizes(edited)


def test_a_size_that_worked_outlasts_an_edit_of_the_other_role_but_not_a_lower_cap():
    small, raised = size(512), size(512, 768)
    runs = history(run(attempt(raised), sizing=auto(small, raised)))
    edited = sizes(small) | {"driver": size(700)}
    assert first_sizings(edited, runs)[-1].current == edited | {"executor": raised}
    assert first_sizings(sizes(small), runs, 1280)[-1].current == sizes(raised)
    assert first_sizings(sizes(small), runs, 1024)[-1].current == sizes(small)
