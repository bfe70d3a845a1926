import json

import pytest
import yaml

from tests.support.artifacts import write_files
from tests.support.specs import MAIN

JOB = f"main: {MAIN}\nimage: spark\nargs: [old]\nexecutor: {{memory: 4g}}\n"


@pytest.fixture(autouse=True)
def files(tmp_path):
    write_files(tmp_path, {"job.yaml": JOB, "berth.yaml": "defaults: {labels: {team: data}}"})


async def test_render_prints_the_application_its_pods_or_each_values_source(call):
    application = yaml.safe_load((await call("render", "job.yaml", "--config", "berth.yaml")).out)
    assert application["metadata"]["labels"]["team"] == "data"
    pods = json.loads((await call("render", "job.yaml", "--pods")).out)
    assert pods["executor"]["spec"]["containers"][0]["resources"]["limits"] == {"memory": "5734Mi"}
    explained = (await call("render", "job.yaml", "--config", "berth.yaml", "--explain")).out
    assert ["defaults", "executor.metadata.labels.team:", "data"] in map(
        str.split, explained.splitlines()
    )


async def test_flags_win_over_the_file_whichever_way_it_spells_a_setting(call, tmp_path):
    write_files(tmp_path, {"lib.zip": "", "spark.conf": "# defaults\nspark.a 1\nspark.b = 2\n"})
    result = await call(
        *("render", "job.yaml", "-o", "json", "--name", "mine", "--num-executors", "5"),
        *(
            "--conf",
            "spark.executor.memory=2g",
            "-c",
            "spark.b=x=y",
            "--properties-file",
            "spark.conf",
        ),
        *("--py-files", "lib.zip,s3a://b/far.zip", "--driver-java-options", "-Da=b"),
        *("--set", "sparkConf.spark.sql.shuffle.partitions=4", "--set", "labels.example.com/a=1"),
        *("--set", "driver.podTemplate.spec.tolerations=[{key: a}]", "--", "--day", "1e3"),
    )
    (application,) = result.objects
    spec = application["spec"]
    assert (spec["executor"]["memory"], spec["executor"]["instances"]) == ("2048m", 5)
    assert (
        spec["sparkConf"].items()
        >= {"spark.a": "1", "spark.b": "x=y", "spark.sql.shuffle.partitions": "4"}.items()
    )
    assert [each.rpartition("/")[2] for each in spec["deps"]["pyFiles"]] == ["lib.zip", "far.zip"]
    assert (spec["arguments"], spec["driver"]["javaOptions"]) == (["--day", "1e3"], "-Da=b")
    assert spec["driver"]["template"]["spec"]["tolerations"] == [{"key": "a"}]
    assert application["metadata"]["labels"]["example.com/a"] == "1"


async def test_with_clusters_it_renders_for_one_and_by_that_one_s_backend(call, tmp_path):
    clusters = {"lab": {"backend": "local", "namespace": "lab"}, "east": {"namespace": "east"}}
    write_files(tmp_path, {"berth.yaml": json.dumps({"clusters": clusters})})
    render = "render", MAIN, "--config", "berth.yaml", "-o", "json"
    first = await call(*render)
    assert first.objects[0]["metadata"]["namespace"] == "lab"
    assert "on the cluster lab. It may also run on east" in first.err
    assert "needs an image" in (await call(*render, "--set", "cluster=east")).err
    east = await call(*render, "--set", "cluster=east", "--set", "image=spark")
    assert (east.objects[0]["metadata"]["namespace"], east.err) == ("east", "")
    assert "Did you mean `east`?" in (await call(*render, "--set", "cluster=[lab, eastt]")).err


async def test_text_that_kubectl_would_take_for_a_number_is_quoted(call):
    assert "- '1e3'\n  - 'y'\n" in (await call("render", "job.yaml", "--", "1e3", "y")).out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["missing.yaml"], "missing.yaml: Cannot be read"),
        (["."], "Cannot be read"),
        (["missing.py"], "There is no file"),
        (["job.yaml", "--set", "executor.memry=1g"], "Did you mean `memory`?"),
        (["job.yaml", "--set", "nothing"], "sets nothing"),
        (["job.yaml", "--set", "image.tag=1"], "no such place"),
        (["job.yaml", "--config", "job.yaml"], "job.yaml:1: main: There is no such field"),
        (["job.yaml", "--pods", "--explain"], "--pods and --explain"),
        (["job.yaml", "--backend", "yarn"], "yarn"),
        (["job.yaml", "--nope"], "--nope"),
        ([MAIN, "--backend", "operator"], "needs an image"),
        (["shadowed/job.py"], "random.py can't be shipped"),
    ],
)
async def test_bad_input_exits_2_with_a_cause_and_no_traceback(call, tmp_path, arguments, said):
    write_files(tmp_path, {"shadowed/job.py": "", "shadowed/random.py": ""})
    result = await call("render", *arguments)
    assert (result.status, result.out, "Traceback" in result.err) == (2, "", False)
    assert said in result.err
