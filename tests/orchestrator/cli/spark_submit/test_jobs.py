import shlex

import pytest

from orchestrator.cli.spark_submit import grammar, jobs
from orchestrator.cli.spark_submit.arguments import resolve
from tests.support.artifacts import write_files
from tests.support.specs import MAIN


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def packed(line):
    arguments = resolve(grammar.parse(shlex.split(line)), {})
    return jobs.pack(arguments, jobs.read_job(arguments), [])


def names_in(line):
    return sorted(name.rpartition("/")[2] for name in packed(line).bundle.files)


def test_an_ordinary_line_for_kubernetes_draws_no_warning(capsys):
    job = packed(
        "--master k8s://https://example.com:443 --deploy-mode cluster --name pi --supervise"
        " --total-executor-cores 8 -c spark.kubernetes.container.image=spark:4.0.0"
        " -c spark.kubernetes.file.upload.path=s3a://bucket/tmp"
        " -c spark.kubernetes.submission.waitAppCompletion=true"
        f" -c spark.kubernetes.authenticate.submission.oauthToken=mine {MAIN}"
    ).job
    assert job.name == "pi"
    assert job.spark_conf.keys() == {"spark.kubernetes.container.image", "spark.cores.max"}
    assert capsys.readouterr().err == ""


def test_yarns_keys_become_their_equivalents_in_silence(capsys):
    job = packed(
        "--master yarn --queue etl --files s3a://b/one -c spark.yarn.dist.files=s3a://b/two"
        " -c spark.yarn.maxAppAttempts=3 -c spark.yarn.appMasterEnv.DAY=1 -c spark.yarn.tags=a"
        " -c spark.yarn.executor.memoryOverhead=600 -c spark.driver.memoryOverhead=1g"
        f" -c spark.yarn.driver.memoryOverhead=700 -c berth.priority=5"
        f" -c berth.cluster=east,west {MAIN}"
    ).job
    assert (job.queue, job.retries, job.priority, job.cluster) == ("etl", 2, 5, ("east", "west"))
    assert job.deps.files == ("s3a://b/one", "s3a://b/two")
    assert job.spark_conf == {
        "spark.kubernetes.driverEnv.DAY": "1",
        "spark.executor.memoryOverhead": "600m",
        "spark.driver.memoryOverhead": "1024m",
    }
    assert capsys.readouterr().err == ""


def test_total_cores_for_a_standalone_master_become_executors():
    job = packed(f"--master spark://a:7077 --total-executor-cores 9 --executor-cores 4 {MAIN}").job
    assert job.spark_conf["spark.executor.instances"] == "2"
    job = packed(f"--master spark://a:7077 -c spark.cores.max=9 -c spark.task.cpus=3 {MAIN}").job
    assert [job.spark_conf[f"spark.executor.{it}"] for it in ("cores", "instances")] == ["3", "3"]


@pytest.mark.parametrize(
    ("flags", "vendor"),
    [
        ("--master yarn", "nvidia.com"),
        ("--master yarn -c spark.executor.resource.gpu.vendor=amd.com", "amd.com"),
        ("--master k8s://a", None),
    ],
)
def test_gpus_need_a_vendor_only_where_spark_needs_one(flags, vendor):
    job = packed(f"{flags} -c spark.executor.resource.gpu.amount=1 {MAIN}").job
    assert job.spark_conf.get("spark.executor.resource.gpu.vendor") == vendor


def test_files_ship_from_any_folder_and_patterns_are_expanded(tmp_path, monkeypatch):
    names = (
        "app/job.py",
        "[w]/lib/a.jar",
        "[w]/lib/b.jar",
        "[w]/lib/c.txt",
        "far/x y.txt",
        "z.zip",
    )
    write_files(tmp_path, dict.fromkeys(names, ""))
    monkeypatch.chdir(tmp_path / "[w]")
    line = (
        f"--jars lib/*.jar --files file://{tmp_path}/far/x%20y.txt#alias"
        f" -c spark.submit.pyFiles=../z.zip {tmp_path}/app/job.py"
    )
    assert names_in(line) == ["a.jar", "alias", "b.jar", "job.py", "z.zip"]
    assert packed(line).job.deps.files[0].endswith("/alias")


def test_a_scripts_folder_ships_only_where_spark_could_import_from_it(tmp_path):
    write_files(tmp_path, dict.fromkeys(("job.py", "app.jar", "pkg/a.py", ".ssh/key"), ""))
    assert names_in("job.py") == ["a.py", "app.jar", "job.py"]
    assert names_in("--deploy-mode cluster job.py") == ["job.py"]
    assert names_in("--files pkg/a.py app.jar") == ["a.py", "app.jar"]


def test_a_script_in_a_folder_that_cannot_ship_goes_alone(tmp_path, capsys):
    write_files(tmp_path, {"job.py": "", "random.py": ""})
    assert names_in("job.py") == ["job.py"]
    assert "only the files on the command line are shipped" in capsys.readouterr().err


def test_verbose_prints_the_job_without_its_secrets(capsys):
    packed(f"-v -c spark.a=shown -c spark.hadoop.fs.s3a.secret.key=hush {MAIN} --password hush")
    said = capsys.readouterr().err
    assert ("spark.a: shown" in said, "hush" in said) == (True, False)
