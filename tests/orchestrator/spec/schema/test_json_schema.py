import contextlib
import functools
import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.spec import read_config, read_jobs
from orchestrator.spec.pod_types import field_types
from orchestrator.spec.read.documents import parse_documents
from orchestrator.spec.schema.json_schema import _descriptions, json_schema
from tests.orchestrator.spec.read.test_config import FLYTE
from tests.orchestrator.spec.read.test_job import EVERY_FIELD
from tests.support.junk import spoil
from tests.support.shared import ROOT, UPSTREAM, needs_upstream

READERS = {"job": read_jobs, "config": read_config}
MANIFEST = "apiVersion: sparkoperator.k8s.io/v1beta2\nkind: SparkApplication\n"


@functools.cache
def validator(kind):
    return jsonschema.Draft7Validator(json_schema(kind))


def berth_accepts(kind, text):
    with contextlib.suppress(InvalidInput):
        return bool(READERS[kind](text.encode()))
    return False


def schema_errors(kind, text):
    """Validate a file twice, with typed scalars and with all as text, since editors differ."""
    typed = json.loads(json.dumps(list(yaml.safe_load_all(text)), default=str))
    as_text = [each.content for each in parse_documents(text.encode())]
    errors = (error for each in (*typed, *as_text) for error in validator(kind).iter_errors(each))
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def accepted(kind, texts):
    return [text for text in texts if berth_accepts(kind, text)]


@pytest.mark.parametrize("kind", READERS)
def test_the_schema_is_valid_and_each_call_returns_a_copy(kind):
    jsonschema.Draft7Validator.check_schema(schema := json_schema(kind))
    before = json.dumps(schema)
    schema["definitions"]["Toleration"]["properties"]["key"]["type"].clear()
    assert json.dumps(json_schema(kind)) == before


@pytest.mark.parametrize(("kind", "at_least"), [("job", 15), ("config", 6)])
def test_every_example_case_and_block_of_the_manual_that_berth_reads_is_valid(kind, at_least):
    files = [*(ROOT / "examples").rglob("*.yaml"), *(ROOT / "tests/data").rglob("*.yaml")]
    # Berth takes some of these as kubectl or Helm would, and an editor should still mark them.
    files = [each for each in files if each.parent.parent.name != "files"]
    texts = [each.read_text() for each in files] + [EVERY_FIELD.decode(), FLYTE.decode()]
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)
    texts = accepted(kind, texts)
    assert len(texts) >= at_least
    assert [each for text in texts for each in schema_errors(kind, text)] == []


@needs_upstream
def test_the_operators_own_examples_are_valid():
    texts = accepted("job", (each.read_text() for each in UPSTREAM.glob("examples/**/*.yaml")))
    assert len(texts) > 10
    assert [each for text in texts for each in schema_errors("job", text)] == []


def job(text):
    return "job", f"main: a.py\n{text}"


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        job("driver: {memory: 4096, memoryOverhead: 1.5 GiB, coreRequest: 0.5, cores: '2'}"),
        job("retries: Unlimited\ntimeout: 1H 30min\nretryDelay: 5\ntype: python"),
        job("sparkVersion: 3.5\nname: 2026\nargs: [1, true, 2026-01-31]\ninterruptible: yes"),
        job("env: [{name: A, value: 1}, {name: B, value: {secret: s, key: k}}]"),
        job("env: [{A: 1}]\nsparkConf: [{spark.a: 1}]\nlabels: [{a: 1}]"),
        job("imagePullSecrets: [{name: a}, b]\npythonPath: src\nargs: x\ndeps: {jars: a.jar}"),
        job("driver:\nexecutor: {gpu: , podTemplate: }\nenv:\npythonVersion:\nretries:"),
        job("podTemplate: {apiVersion: v1, kind: Pod, metadata: , spec: {hostNetwork: 'on'}}"),
        job(
            "podTemplate: {spec: {volumes: "
            "[{name: a, secret: {secretName: a, defaultMode: 0o400}}]}}"
        ),
        job("operator: {batchScheduler: volcano, sparkUIOptions: {servicePort: 80}}"),
        job("---\n{apiVersion: v1, kind: ConfigMap, data: {}}\n---"),
        ("job", "[{main: a.py}, {main: b.py}]"),
        ("job", "{kind: List, items: [{main: a.py}]}"),
        ("job", MANIFEST + "spec: {mainClass: A, driver: {template: {spec: {x: 1}}}}\nstatus: {}"),
        ("config", ""),
        ("config", "placement: off\nretention: 7d\nallow: {hostPath: true}\nbuckets: {a: }"),
        ("config", "allow: [local]\nretention: {logs: 1d}\nqueues: {a: {weight: 0.5}, b: }"),
        ("config", "defaults: {interruptible: true}\nplugins:"),
        ("config", "plugins: {k8s: [{default-labels: ''}, {default-tolerations: {key: a}}]}"),
        ("config", "plugins: {k8s: {default-memory: 1Gi, co-pilot: {}}, spark: , ray: {}}"),
    ],
)
def test_each_spelling_that_berth_reads_is_valid(kind, text):
    assert berth_accepts(kind, text)
    assert schema_errors(kind, text) == []


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("job", "name: no-main"),
        job("retrys: 2"),
        job("executor: {instance: 2}"),
        job("executor: {instances: 0}"),
        job("executor: {cores: 1.5}"),
        job("driver: {memory: lots}"),
        job("driver: {coreLimit: 2 cores}"),
        job("timeout: soon"),
        job("retries: always"),
        job("type: Pyhton"),
        job("interruptible: maybe"),
        job("namespace: Data_Team"),
        job("labels: {a b: c}"),
        job("env: {A: {secrets: s, key: k}}"),
        job("podTemplate: {spec: {toleration: []}}"),
        job("podTemplate: {spec: {tolerations: [{key: a, efect: NoSchedule}]}}"),
        job("podTemplate: {spec: {containers: [{image: a}]}}"),
        ("job", "[{main: a.py, nmae: a}]"),
        ("job", MANIFEST + "spec: {mainClass: A, executor: {tolerations: [{kye: a}]}}"),
        ("job", MANIFEST + "spec: {mainClass: A, argumnets: []}"),
        ("job", MANIFEST.replace("SparkApplication", "SparkAplication") + "spec: {mainClass: A}"),
        ("config", "backend: kubernetes"),
        ("config", "maxStartng: 2"),
        ("config", "defaults: {main: a.py}"),
        ("config", "queues: {a: {weight: 0}}"),
        ("config", "queues: {a: {defaults: {interruptible: {requirements: {}}}}}"),
        ("config", "nodePools: [{name: a, maxNodes: 1, allocatable: {}, taints: [{key: a}]}]"),
        ("config", "allow: [hostPaths]"),
        ("config", "plugins: {k8s: {default-toleratons: []}}"),
        ("config", "plugins: {k8s: {defaultTolerations: []}}"),
        ("config", "plugins: {k8s: {default-tolerations: [{kye: a}]}}"),
    ],
)
def test_a_mistake_that_berth_refuses_is_flagged(kind, text):
    assert not berth_accepts(kind, text)
    assert schema_errors(kind, text)


# Berth never parses an entry that a later one replaces, whereas a schema checks every entry.
FLYTE_WITHOUT_REPEATS = FLYTE.replace(b"      - RETRY_SECONDS: 5\n", b"")


@pytest.mark.parametrize(
    ("kind", "sample"), [("job", EVERY_FIELD), ("config", FLYTE_WITHOUT_REPEATS)], ids=READERS
)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data())
def test_a_mutated_file_that_berth_accepts_is_valid(kind, sample, data):
    text = spoil(parse_documents(sample)[0].content, data).decode()
    if berth_accepts(kind, text):
        validator(kind).validate(json.loads(text))


def test_each_of_berths_fields_has_a_description_and_none_is_left_over():
    job_file, config = json_schema("job"), json_schema("config")
    named = {**job_file["definitions"], **config["definitions"], "Config": config}
    assert [
        f"{name}.{field}"
        for name, each in named.items()
        for field, form in each["properties"].items()
        if "description" not in form and name.removeprefix("Flyte") not in field_types()
    ] == []
    both = json.dumps([job_file, config])
    texts = [text for fields in _descriptions().values() for text in fields.values()]
    assert [text for text in texts if json.dumps(text) not in both] == []


def test_the_roles_definitions_keep_the_names_that_generated_clients_use():
    named = json_schema("job")["definitions"]
    assert [named[name]["title"] for name in ("Role", "Executor")] == ["Role", "Executor"]
