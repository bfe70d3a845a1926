import pytest

from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.workloads import read_workload, run_workload
from tests.simulator.workloads import nodes

POOL = {"name": "spot", "maxNodes": 1, "allocatable": {"cpu": "4"}}


def read(text, **config):
    return read_workload(text.encode(), "load.yaml", Config.model_validate(config), nodes(4))


def faults(text):
    with pytest.raises(InvalidInput) as caught:
        read(text)
    return caught.value.faults


def test_an_entry_stands_for_many_jobs():
    workload = read(
        """
        jobs: [{at: 1m, count: 2, every: 30, duration: 1h, job: {main: etl.py, queue: a}}]
        events: [{at: 5m, removeNode: n0}, {at: 6m, removeNode: spot-new-1}]
        delays: {node: 3m}
        """,
        queues={"a": {"defaults": {"priority": 7}}},
        nodePools=[POOL],
    )
    found = [(it.name, it.at, it.duration, it.priority) for it in workload.submissions]
    assert found == [("etl-1", 60, 3600, 7), ("etl-2", 90, 3600, 7)]
    assert [(it.at, it.node) for it in workload.losses] == [(300, "n0"), (360, "spot-new-1")]
    assert (workload.delays.node, workload.delays.driver) == (180, 5)


def test_a_job_may_be_a_spark_application():
    (job,) = read("""
        jobs:
          - duration: 1m
            job:
              apiVersion: sparkoperator.k8s.io/v1beta2
              kind: SparkApplication
              metadata: {name: pi}
              spec: {type: Python, mainApplicationFile: "local:///pi.py", executor: {instances: 7}}
        """).submissions
    assert (job.name, job.blueprint.gang.executors) == ("pi", 7)


def test_every_fault_comes_at_once_with_its_line():
    found = faults("""\
        jobs:
          - at: soon
            job: {main: a.py, executor: {coers: 2}}
          - duration: 1m
            job:
              main: a.py
              queue: missing
        events:
          - {at: 1m, removeNode: n00}
        evnts: []
        """)
    assert {(it.source, it.line, it.field) for it in found} == {
        ("load.yaml", 2, "jobs[0].at"),
        ("load.yaml", 2, "jobs[0].duration"),
        ("load.yaml", 3, "jobs[0].job.executor.coers"),
        ("load.yaml", 7, "jobs[1].job.queue"),
        ("load.yaml", 9, "events[0].removeNode"),
        ("load.yaml", 10, "evnts"),
    }
    assert {"Did you mean `cores`?", "Did you mean `n0`?"} <= {it.fix for it in found}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "found nothing"),
        ("[a]", "found a list"),
        ("jobs: []", "no jobs"),
        ("jobs: [7]", "Expected a mapping"),
        ("jobs: {duration: 1m}", "Expected a list"),
        ("jobs: [{duration: 1, job: etl.yaml}]", "no job file"),
        ("jobs: [{duration: 1, job: [etl.yaml]}]", "Expected a job or a path"),
        ("jobs: [{duration: 1, job: {}}]", "required"),
        ("a: 1\n---\nb: 2", "2 documents"),
        ("jobs: [{count: 999999999, duration: 1, job: {main: a.py}}]", "200,000 jobs"),
    ],
)
def test_what_is_not_a_workload_is_refused(text, words):
    assert words in " ".join(it.problem for it in faults(text))


def test_a_workload_of_too_many_pods_is_refused():
    job = "{main: etl.py, executor: {instances: 10000}}"
    (fault,) = faults(f"jobs: [{{count: 1000, duration: 1h, job: {job}}}]")
    assert "past 5,000,000 pods" in fault.problem


def test_a_faulty_job_is_refused_however_many_copies_are_asked_for():
    assert faults("jobs: [{count: 2000000000, duration: 1h, job: {}}]")[0].path[-1] == "main"


@pytest.mark.parametrize(("retries", "attempts"), [(100, 101), (2_000_000_000, 100)])
def test_a_replay_ends_however_many_retries_a_job_has(retries, attempts):
    job = f"{{main: etl.py, timeout: 1s, retries: {retries}}}"
    workload = read(f"jobs: [{{duration: 1h, job: {job}}}]")
    (result,) = run_workload(workload, Config(), nodes(4, 4), "gang").jobs
    assert result.attempts == attempts


def test_fields_that_make_no_sense_with_a_schedule_are_refused_at_their_lines():
    found = faults("""\
        jobs:
          - at: 0s
            count: 2
            every: 1m
            duration: 1m
            durations: {nigthly: 1h}
            job: {name: nightly, main: a.py, schedule: "@daily"}
        """)
    assert {it.field: it.line for it in found} == {
        "jobs[0].at": 2,
        "jobs[0].count": 3,
        "jobs[0].every": 4,
        "jobs[0].durations.nigthly": 6,
    }
    assert "Did you mean `nightly`?" in {it.fix for it in found}


def test_a_schedule_s_file_in_place_of_a_workload_is_told_how_to_be_one():
    (fault,) = faults("{main: etl.py, schedule: '@daily'}")
    assert "`jobs: [{job: load.yaml, duration: 30m}]`" in fault.fix
