import contextlib

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.plan import explain, make_plan, predict_pod
from orchestrator.spec import Config, Job, read_jobs
from tests.support.junk import spoil
from tests.support.specs import MAIN, job_of, pod_spec, refusal_of

EVERY_FIELD = b"""
name: nightly-etl
main: src/etl/job.py
code: .
pythonPath: [src]
type: Python
mainClass: null
args: [--day, 2026-01-31]
image: spark:4.0.0
sparkVersion: 4.0.0
namespace: default
serviceAccount: spark
queue: default
priority: 0
interruptible: true
retries: 2
timeout: 2h
labels: {team: data}
env: {STAGE: prod, PASSWORD: {secret: db, key: password}}
sparkConf: {spark.sql.shuffle.partitions: 400, spark.speculation: no, spark.log.level: OFF}
memoryOverheadFactor: 0.2
pythonVersion: 3
dynamicAllocation: {enabled: true, maxExecutors: 8}
deps: {pyFiles: [], files: [], jars: [], archives: [], packages: [], pip: requirements.txt}
podTemplate: {metadata: {}, spec: {tolerations: [{key: a, operator: Exists}]}}
driver: {cores: 1, memory: 1g, gpu: {name: amd.com/gpu, quantity: 1}}
executor: {instances: 4, minInstances: 2, cores: 2, memory: 4Gi}
"""


def warnings_of(**fields):
    return "\n".join(map(str, read_jobs(orjson.dumps({"main": MAIN, **fields})).warnings))


def test_unambiguous_values_are_normalised():
    file = read_jobs(EVERY_FIELD)
    (job,) = file.jobs
    assert file.warnings == ()
    assert job.args == ("--day", "2026-01-31")
    assert (job.timeout, job.executor.memory, job.deps.pip) == (
        7200,
        "4096m",
        ("requirements.txt",),
    )
    assert list(job.spark_conf.values()) == ["400", "false", "OFF"]


def test_a_stored_job_reads_back_equal():
    job = read_jobs(EVERY_FIELD).jobs[0]
    assert Job.model_validate_json(orjson.dumps(job.to_json())) == job


@pytest.mark.parametrize(
    ("main", "language", "title"),
    [
        ("etl/daily.py", "Python", "daily"),
        ("local:///opt/app.jar", "Scala", "app"),
        ("https://example.com/model.R?signature=a.py", "R", "model"),
    ],
)
def test_the_type_and_the_name_come_from_main(main, language, title):
    assert (job_of(main=main).language, job_of(main=main).title) == (language, title)


def test_all_faults_of_all_documents_come_at_once_with_their_lines():
    data = b"""\
main: a.py
executor: {memmory: 4g, cores: 1.5, instances: 3}
sparkConf: {spark.executor.instances: 4}
---
name: no-main
"""
    assert refusal_of(read_jobs, data, "jobs.yaml").splitlines() == [
        "jobs.yaml:2: executor.memmory: There is no such field. Did you mean `memory`?",
        "jobs.yaml:2: executor.cores: '1.5' is not a whole number. `cores` counts task slots. "
        "Ask for part of a CPU with `coreRequest: 1500m`.",
        "jobs.yaml:3: sparkConf.spark.executor.instances: This disagrees with "
        "`executor.instances`: 4 here, 3 there. Keep one of the two.",
        "jobs.yaml:5: main: This field is required. Add `main`.",
    ]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"pythonVersion": 2}, "Spark dropped Python 2"),
        ({"memory": "4g"}, "Did you mean `driver.memory`?"),
        ({"pyFiles": []}, "Did you mean `deps.pyFiles`?"),
        ({"executor": {"tolerations": []}}, "It belongs at `podTemplate.spec.tolerations`"),
        ({"executor": {"instances": 0}}, "Use at least 1"),
        ({"executor": {"cores": True}}, "not a whole number"),
        ({"retries": -1}, "Use at least 0"),
        ({"timeout": 0}, "more than zero"),
        ({"args": "--day 1"}, "Expected a list"),
        ({"args": [None]}, "args[0]"),
        ({"args": ["a\0"]}, "NUL"),
        ({"main": "job.sh"}, "does not show the job's language"),
        ({"namespace": "Data_Team"}, "lower-case"),
        ({"sparkVersion": "latest"}, "not a Spark version"),
        ({"env": {"A": {"secret": "db"}}}, "env.A.key: This field is required"),
        ({"deps": {"files": ["a,b"]}}, "Spark splits at commas"),
        ({"deps": {"pip": ["--index-url=x"]}}, "an option of pip's"),
        ({"sparkConf": {"spark.executor.memoryOverHead": "1g"}}, "spark.executor.memoryOverhead`?"),
        ({"sparkConf": {"spark": {"sql": 1}}}, "Expected text, but found a mapping"),
        (
            {"sparkConf": {"spark.kubernetes.executor.podTemplateFile": "a"}},
            "Only the command line reads this file",
        ),
        ({"sparkConf": {"spark.kubernetes.container.image": "other"}}, "disagrees with `image`"),
        (
            {"driver": {"env": {"A": "1"}}, "sparkConf": {"spark.kubernetes.driverEnv.A": "2"}},
            "disagrees",
        ),
        ({"labels": {"a": "1"}, "podTemplate": {"metadata": {"labels": {"a": "2"}}}}, "disagrees"),
    ],
)
def test_what_is_ambiguous_or_misspelt_is_refused(fields, said):
    assert said in refusal_of(job_of, **fields)


def test_a_field_and_its_key_may_agree_in_different_spellings():
    conf = {"spark.executor.memory": "4096", "spark.kubernetes.executor.request.cores": "0.5"}
    assert job_of(executor={"memory": "4Gi", "coreRequest": "500m"}, sparkConf=conf)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (pod_spec(containers=[{"name": "primary", "image": "a"}]), "image: Spark overwrites this"),
        (
            pod_spec(containers=[{"name": "spark", "resources": {"limits": {"memory": "1Gi"}}}]),
            "Set `executor.memory` instead",
        ),
        ({"sparkConf": {"fs.s3a.endpoint": "a"}}, "`spark.hadoop.fs.s3a.endpoint`"),
        ({"sparkConf": {"spark.executor.instance": "2"}}, "`spark.executor.instances`?"),
        ({"sparkConf": {"spark.master": "yarn"}}, "backend sets this"),
        ({"labels": {"berth.dev/job-id": "mine"}}, "left out"),
        ({"sparkVersion": "3.0.1"}, "Use 3.1 or later"),
    ],
)
def test_what_would_have_no_effect_draws_a_warning(fields, said):
    assert said in warnings_of(**fields)


def test_files_in_the_conf_join_deps():
    job = job_of(deps={"jars": ["a.jar"]}, sparkConf={"spark.jars": "b.jar, a.jar"})
    assert (job.deps.jars, job.spark_conf) == (("a.jar", "b.jar"), {})


@pytest.mark.parametrize("data", [b"", b"# a comment", b"kind: ConfigMap\napiVersion: v1", b"[]"])
def test_a_file_with_no_job_says_so(data):
    assert "holds no job" in refusal_of(read_jobs, data)


@settings(max_examples=400, deadline=None)
@given(st.data())
def test_junk_in_any_field_gives_a_plan_or_a_refusal(data):
    document = read_jobs(EVERY_FIELD).jobs[0].to_json()
    with contextlib.suppress(InvalidInput):
        job = read_jobs(spoil(document, data)).jobs[0]
        assert predict_pod(make_plan(Config(), job), "driver")["kind"] == "Pod"
        assert explain(Config(), job)


@pytest.mark.parametrize(
    "job", [{"main": "file://[x/a.py"}, {"main": MAIN, "deps": {"jars": ["http://[x/a.jar"]}}]
)
def test_a_url_with_a_bad_host_is_refused(job):
    assert "host is not valid" in refusal_of(read_jobs, orjson.dumps(job))


@pytest.mark.parametrize(
    ("added", "said"),
    [({"env": {"\udcff": "1"}}, "surrogate"), ({"args": ["x" * 2**19] * 3}, "1 MiB of text")],
    ids=["text", "size"],
)
def test_what_an_edit_adds_is_held_to_the_same_limits(added, said):
    with pytest.raises(InvalidInput, match=said):
        read_jobs(orjson.dumps({"main": MAIN}), edit=lambda job: job | added)
