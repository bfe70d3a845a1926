import json
import subprocess

import pytest
import yaml

from orchestrator.spec import read_config, read_jobs
from tests.support import crds, programs
from tests.support.control_plane import control_plane
from tests.support.manifests import HEAD, manifest_text, marked_lines
from tests.support.shared import needs_upstream
from tests.support.specs import MAIN, refusal_of

LAX = manifest_text("""
    arguments:  # here
    unknown:  # here
    hadoopConf:
      fs.s3a.endpoint:  # here
      fs.defaultFS: s3a://data
    sparkConf:
      spark.sql.shuffle.partitions: "200"
      spark.sql.shuffle.partitions: "960"  # here
    volumes:
      - name: scratch
        emptyDir: ~  # here
    executor: {memory: 9g, cores: 9}
    driver:
      labels: {team: null}  # here
      volumeMounts: [{name: scratch, mountPath: /scratch}]
      template:
        metadata: {creationTimestamp: null}
        spec:
          nodeSelector:
            pool:  # here
          tolerations:
            -  # here
    executor: {memory: 2g}  # here
""")
NULL_ITEM = manifest_text("driver: {}\nexecutor: {}\narguments: [a, null]\n")


def test_each_repeat_and_null_draws_a_warning_at_its_line():
    file = read_jobs(LAX.encode())
    assert [warning.line for warning in file.warnings] == marked_lines(LAX)
    (job,) = file.jobs
    assert job.spark_conf == {
        "spark.sql.shuffle.partitions": "960",
        "spark.hadoop.fs.defaultFS": "s3a://data",
    }
    assert (job.executor.memory, job.executor.cores) == ("2048m", None)


@needs_upstream
async def test_the_job_is_that_of_what_the_api_server_stores():
    kubectl = await programs.install("kubectl") / "kubectl"
    async with control_plane() as plane:
        await crds.install(plane, crds.current())
        flags = [f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.directory}"]
        stored, refused = (
            subprocess.run(  # noqa: ASYNC221
                [kubectl, *flags, "apply", "--dry-run=server", "-f-", "-ojson"],
                input=text.encode(),
                capture_output=True,
                check=False,
            )
            for text in (LAX, NULL_ITEM)
        )
    (job,) = read_jobs(stored.stdout).jobs
    assert job.model_copy(update={"namespace": None}) == read_jobs(LAX.encode()).jobs[0]
    assert b"spec.arguments[1]" in refused.stderr
    assert "spec.arguments[1]" in refusal_of(read_jobs, NULL_ITEM.encode())


def test_json_may_repeat_a_key_too_even_in_a_list():
    item = json.dumps(yaml.safe_load(HEAD), indent=1).replace('"spark"', '"old",\n"image": "new"')
    file = read_jobs(f'{{"kind": "List", "items": [{item}]}}'.encode())
    assert file.jobs[0].image == "new"
    assert [(each.field, each.line) for each in file.warnings] == [("spec.image", 11)]


def test_a_fault_in_a_repeated_key_names_its_last_line():
    text = manifest_text("arguments: [a]\narguments:\n  - {b: c}  # here\n")
    assert refusal_of(read_jobs, text.encode()).startswith(f"line {marked_lines(text)[0]}:")


def test_a_merge_that_kubectl_would_let_win_draws_a_warning():
    text = manifest_text("""
        driver: &small {cores: 1, memory: 1g}
        executor:
          cores: 1
          memory: 8g  # here
          <<: *small
    """)
    file = read_jobs(text.encode())
    assert [warning.line for warning in file.warnings] == marked_lines(text)
    assert file.jobs[0].executor.memory == "8192m"


def test_berths_own_files_stay_strict():
    job = f"{HEAD}---\nmain: {MAIN}\nname: a\nname: b\n"
    assert "line 12: name: This key is given twice" in refusal_of(read_jobs, job.encode())
    assert "found nothing" in refusal_of(read_jobs, f"main: {MAIN}\nenv: {{A: }}".encode())
    assert "given twice" in refusal_of(read_config, b"backend: local\nbackend: direct")


@pytest.mark.parametrize(
    ("api", "named"),
    [
        ("spark.apache.org/v1beta1", "Apache"),
        ("spark.stackable.tech/v1alpha1", "Stackable"),
        ("radanalytics.io/v1", "radanalytics"),
        ("sparkoperator.k8s.io/v1beta1", "old v1beta1"),
    ],
)
def test_another_apis_application_gets_one_line(api, named):
    text = f"apiVersion: {api}\nkind: SparkApplication\nspec: {{jars: a, job: b, args: [c]}}"
    (line,) = refusal_of(read_jobs, text.encode()).splitlines()
    assert line.startswith("line 1: apiVersion:")
    assert named in line
