from orchestrator.workloads import planning
from tests.orchestrator.workloads.schedules import entry, faults, read


def test_too_many_slots_are_refused_and_the_densest_schedule_is_named():
    (fault,) = faults(entry(), entry("tick", "@every 1s"), length="365d")
    assert fault.field == "jobs[1].job"
    assert "over 100,000 slots" in fault.problem
    assert "'tick'" in fault.problem


def test_the_limit_is_for_all_schedules_together():
    (fault,) = faults(entry("a", "@every 1s"), entry("b", "@every 2s"))
    assert "'a' has at least 86,400" in fault.problem


def test_slots_count_towards_the_limit_on_pods():
    large = entry(cron="@every 1m")
    large["job"]["executor"]["instances"] = 10_000
    assert "past 5,000,000 pods" in faults(large)[0].problem


def test_a_paused_schedule_has_no_slots_however_dense():
    workload = read(entry(cron="@every 1s", paused=True), length="365d")
    assert (workload.submissions, list(workload.schedules)) == ((), ["etl"])


def test_a_window_with_no_slot_draws_a_warning_that_names_the_next():
    (warning,) = read(entry(cron="@monthly")).warnings
    assert "2027-02-01T00:00:00" in warning.fix


def test_a_schedule_is_planned_once_with_its_first_slot_filled_in(monkeypatch):
    planned, plan = [], planning.plan_new_job
    monkeypatch.setattr(
        planning, "plan_new_job", lambda c, job: planned.append(job) or plan(c, job)
    )
    often = entry(cron="@every 1m")
    often["job"]["args"] = ["{slot-1d:%F}"]
    assert len(read(often).submissions) == 1440
    assert [(it.args, it.env) for it in planned] == [
        (("2027-01-14",), {"BERTH_SLOT": "2027-01-15T00:00:00Z"})
    ]
