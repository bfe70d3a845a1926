import pytest

from orchestrator.check import check_job
from orchestrator.check.file_checks import plan_with_all_faults, with_file_warnings
from orchestrator.errors import InvalidInput
from orchestrator.spec import Config
from orchestrator.spec.read.job import JobReader
from simulator import Cluster
from tests.support.specs import node

MOUNT = "{spec: {containers: [{name: spark, volumeMounts: [{name: v, mountPath: /v}]}]}}"


def refusal(text):
    reader = JobReader(text.encode())
    for each in reader.documents:
        with reader.collecting(each):
            plan_with_all_faults(Config(), each.job)
    with pytest.raises(InvalidInput) as raised:
        reader.finish()
    return raised.value


def places(text):
    return [(fault.line, fault.field) for fault in refusal(text).faults]


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ("executor: {instances: many, minInstances: 4}", "executor.instances"),
        ("executor: {instance: 5, minInstances: 4}", "executor.instance"),
        ("executor: {cores: 4x}\nsparkConf: {spark.task.cpus: 4}", "executor.cores"),
        ("exector: {cores: 4}\nsparkConf: {spark.task.cpus: 4}", "exector"),
        ("queue: large\nexecutor: {minInstances: 4}", "queue"),
        (f"podTemplate: {{spec: {{volumes: 3}}}}\ndriver: {{podTemplate: {MOUNT}}}", "podTemplate"),
        ("deps: {jars: ['s3a://[x/a.jar']}", "deps.jars"),
    ],
)
def test_a_faulty_field_makes_no_other_look_faulty(settings, field):
    ((line, found),) = places(f"main: a.py\n{settings}")
    assert (line, found[: len(field)]) == (2, field)


def test_plannings_faults_come_among_the_others_in_every_document():
    text = f"main: a.py\nexecutor: {{minInstances: 4}}\nretrys: 1\npodTemplate: {MOUNT}\n"
    assert places(f"{text}---\nmain: b.py\nqueue: etl") == [
        (2, "executor.minInstances"),
        (3, "retrys"),
        (4, "podTemplate.spec.containers[0].volumeMounts[0]"),
        (7, "queue"),
    ]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('\n{"main": "a.py",\n\t"retrys": 1,\n\t"priority": "x"}', [3, 4]),
        ('{"main": "a.py", "retrys": 1, "priority": "x"}\n', [None, None]),
        ('{"main": "a.py", "retrys": 1}\n{"main": "a.py", "priority": "x"}', [1, 2]),
        ("kind: List\nitems:\n- {main: a.py, retrys: 1}\n- main: a.py\n  priority: x", [3, 5]),
    ],
)
def test_json_and_lists_have_lines_too(text, lines):
    assert places(text) == list(zip(lines, ["retrys", "priority"], strict=True))


def test_an_unknown_queue_keeps_its_code_beside_plannings_other_faults():
    error = refusal("main: a.py\nqueue: etl\ndriver: {memory: 100m}")
    assert (error.code, len(error.faults)) == ("unknown_queue", 2)


def test_a_reports_warnings_hide_the_jobs_secrets():
    (document,) = JobReader(b"main: https://me:hunter2hunter2@repo/a.py\ntype: R").documents
    report = check_job(Config(), document.job, Cluster.from_objects([node("a")]))
    (warning,) = with_file_warnings(report, document).warnings
    assert "https://me:[redacted]@repo/a.py" in warning
