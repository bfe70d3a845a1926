import pytest
import yaml

from tests.orchestrator.workloads.schedules import faults, job, read

MANIFEST = """\
apiVersion: sparkoperator.k8s.io/v1beta2
kind: ScheduledSparkApplication
metadata: {name: pi}
spec:
  schedule: "@daily"
  concurrencyPolicy: Forbid
  template: {type: Python, mainApplicationFile: "local:///pi.py"}
"""


@pytest.fixture
def source(tmp_path):
    (folder := tmp_path / "all/deeper").mkdir(parents=True)
    (folder / "c[1].yaml").write_text(yaml.safe_dump(job("c")))
    (folder.parent / "a.yaml").write_text(yaml.safe_dump(job("a")))
    (folder.parent / "b.yml").write_text(MANIFEST)
    for other in ("README.md", ".a.yaml"):
        (folder.parent / other).write_text("Not a job.")
    return tmp_path / "load.yaml"


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("all", ["a", "pi"]),
        ("all/a.yaml", ["a"]),
        ("all/**/*.yaml", ["a", "c"]),
        ("all/deeper/c[1].yaml", ["c"]),
    ],
)
def test_a_job_may_be_a_file_a_folder_or_a_glob(source, path, names):
    assert list(read({"job": path, "duration": 1}, source=source).schedules) == names


def test_each_schedule_keeps_its_rule_and_may_have_its_own_duration(source):
    workload = read({"job": "all", "duration": 60, "durations": {"pi": "1h"}}, source=source)
    found = [
        (it.name, it.duration, it.overlap, it.keeps_only_latest) for it in workload.submissions
    ]
    assert found == [("a", 60, "skip", False), ("pi", 3600, "queue", True)]


def test_a_file_may_hold_a_job_with_no_schedule(source):
    (source.parent / "once.yaml").write_text("main: once.py")
    workload = read({"job": "once.yaml", "at": 5, "count": 2, "duration": 1}, source=source)
    assert [(it.name, it.at) for it in workload.submissions] == [("once-1", 5), ("once-2", 5)]


def test_the_faults_of_every_file_come_at_once_with_their_own_lines(source):
    (first := source.parent / "all/a.yaml").write_text("main: a.py\nschedule: 61 * * * *")
    (second := source.parent / "all/b.yml").write_text("main: b.py\nschedule: '@daily'\nqueue: no")
    found = faults({"job": "all", "duration": 1, "durations": {"a": 2}}, source=source)
    assert [(it.source, it.line, it.field) for it in found] == [
        (str(first), 2, "schedule.cron"),
        (str(second), 3, "queue"),
    ]


def test_a_schedule_that_is_listed_twice_is_refused(source):
    (fault,) = faults(*({"job": it, "duration": 1} for it in ("all", "all/a.*")), source=source)
    assert fault.field == "jobs[1].job"
    assert "two schedules named 'a', in jobs[0]" in fault.problem
