import json

import pytest

from tests.support.artifacts import write_files
from tests.support.specs import MAIN

KEY = "spark.kubernetes.executor.podTemplate"
POD = """\
apiVersion: v1
kind: Pod
metadata: {name: any, labels: {team: file, tier: file}}
spec:
  restartPolicy: OnFailure
  nodeSelector: {pool: file}
  containers:
  - name: first
    image: one
    env: [{name: A, value: file}, {name: B, value: file}]
  - name: primary
    image: two
    env: [{name: C, value: file}]
"""


async def render(call, tmp_path, pod, *conf):
    write_files(tmp_path, {"pod.yaml": pod})
    flags = (f"--conf={each}" for each in (f"{KEY}File=pod.yaml", *conf))
    return await call("render", MAIN, "--pods", "--set", "image=spark", *flags)


def variables_by_image(pod):
    return {
        each["image"]: {it["name"]: it["value"] for it in each["env"] if len(it["name"]) == 1}
        for each in pod["spec"]["containers"]
    }


@pytest.mark.parametrize(
    ("name", "expected", "warns"),
    [
        (None, {"spark": {"A": "file", "B": "file"}, "two": {"C": "file"}}, False),
        ("primary", {"one": {"A": "file", "B": "file"}, "spark": {"C": "file"}}, False),
        ("absent", {"spark": {"A": "file", "B": "file"}, "two": {"C": "file"}}, True),
    ],
)
async def test_sparks_container_is_the_named_or_the_first(call, tmp_path, name, expected, warns):
    result = await render(call, tmp_path, POD, *([f"{KEY}ContainerName={name}"] if name else []))
    pods = json.loads(result.out)
    assert variables_by_image(pods["executor"]) == expected
    assert variables_by_image(pods["driver"]) == {"spark": {}}
    assert result.err.startswith("warning: ") == bool(result.err) == warns


async def test_conf_wins_over_the_file(call, tmp_path):
    conf = ("executorEnv.A", "kubernetes.node.selector.pool", "kubernetes.executor.label.team")
    result = await render(call, tmp_path, POD, *(f"spark.{key}=conf" for key in conf))
    pod = json.loads(result.out)["executor"]
    assert variables_by_image(pod)["spark"] == {"A": "conf", "B": "file"}
    assert pod["spec"]["nodeSelector"] == {"pool": "conf"}
    assert pod["metadata"]["labels"].items() >= {"team": "conf", "tier": "file"}.items()


async def test_sparks_container_needs_no_name(call, tmp_path):
    result = await render(call, tmp_path, "spec: {containers: [{env: [{name: A, value: b}]}]}")
    assert variables_by_image(json.loads(result.out)["executor"]) == {"spark": {"A": "b"}}


@pytest.mark.parametrize(
    ("pod", "status", "said"),
    [
        (POD + "  tolerations: yes\n", 2, "pod.yaml:14: spec.tolerations: Expected a list"),
        (POD + "  toleration: []\n", 0, "pod.yaml:14: spec.toleration: "),
        (POD + "    volumeMounts:\n    - {name: gone, mountPath: /a}", 2, "pod.yaml:15: "),
        (POD.replace("    image: two\n", "").replace("primary", "b"), 2, "pod.yaml:11: "),
        (POD.replace("tier: file", "tier: a b"), 2, "pod.yaml:3: metadata.labels.tier: "),
        (POD.replace("Pod", "Deployment"), 2, "pod.yaml:2: kind: "),
        (POD + "\t- x", 2, "pod.yaml:14: This is not valid YAML"),
        ("spec: {containers: [a]}", 2, "pod.yaml:1: spec.containers[0]: "),
        ("", 2, "pod.yaml: kind: Expected one Pod."),
        (POD + "  nodeSelector: {}", 0, "pod.yaml:14: spec.nodeSelector: This key is given twice"),
        (POD.replace("tier: file", "tier: "), 0, "pod.yaml:3: metadata.labels.tier: This has no"),
    ],
    ids=range(11),
)
async def test_a_fault_names_the_file_and_its_line(call, tmp_path, pod, status, said):
    result = await render(call, tmp_path, pod)
    assert (result.status, said in result.err) == (status, True), result.err


async def test_each_job_of_a_file_reads_its_own_from_the_files_folder(call, tmp_path):
    jobs = (f"main: {MAIN}\nsparkConf: {{{KEY}File: {name}.yaml}}\n" for name in "ab")
    pods = {f"jobs/{name}.yaml": f"spec: {{priorityClassName: {name}}}" for name in "ab"}
    write_files(tmp_path, {"jobs/all.yaml": "---\n".join(jobs), **pods})
    result = await call("render", "jobs/all.yaml", "--pods", "-o", "json")
    assert [it["executor"]["spec"]["priorityClassName"] for it in result.objects] == ["a", "b"]


async def test_a_missing_file_is_refused_unless_the_operator_may_have_it(call, tmp_path):
    result = await call("render", MAIN, "-c", f"{KEY}File=/gone.yaml")
    assert (result.status, "/gone.yaml: Cannot be read" in result.err) == (2, True)
    spec = {"mainApplicationFile": MAIN, "sparkConf": {f"{KEY}File": "/gone.yaml"}}
    manifest = {"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication"}
    write_files(tmp_path, {"app.json": json.dumps(manifest | {"spec": spec})})
    result = await call("render", "app.json")
    assert (result.status, f"{KEY}File" in result.err) == (0, True), result.err


async def test_a_server_gets_the_template_and_not_the_path(call, simulated, tmp_path):
    write_files(tmp_path, {"pod.yaml": "spec: {nodeSelector: {pool: nowhere}}"})
    async with simulated() as client:
        result = await call("check", MAIN, "-c", f"{KEY}File=pod.yaml", "--server", client.server)
    assert (result.status, "nowhere" in result.out) == (1, True), result


async def test_spark_s_container_in_second_place_is_told_how_to_be_spark_s(call, tmp_path):
    pod = "spec: {containers: [{name: side, image: a}, {name: spark-kubernetes-executor}]}"
    result = await render(call, tmp_path, pod)
    assert (result.status, "put it first" in result.err) == (2, True)
