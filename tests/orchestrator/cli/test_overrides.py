import pytest

from tests.support.artifacts import write_files
from tests.support.specs import MAIN


async def spec_of(call, *arguments):
    result = await call("render", "-o", "json", "--set", "image=spark", *arguments)
    assert (result.status, result.err) == (0, "")
    return result.objects[0]["spec"]


@pytest.mark.parametrize("master", ["k8s://https://example.com:443", "yarn", "spark://a:7077"])
async def test_a_clusters_master_and_its_mode_draw_no_warning(call, master):
    plain = await spec_of(call, MAIN)
    assert await spec_of(call, MAIN, "--master", master, "--deploy-mode", "cluster") == plain
    conf = ("-c", f"spark.master={master}", "-c", "spark.submit.deployMode=cluster")
    assert await spec_of(call, MAIN, *conf, "--supervise") == plain


async def test_the_rarer_flags_set_sparks_keys(call):
    spec = await spec_of(
        *(call, MAIN, "--principal", "etl@EXAMPLE.COM", "--keytab", "local:///etl.keytab"),
        *("--total-executor-cores", "12", "--executor-cores", "4"),
    )
    assert spec["sparkConf"]["spark.kerberos.principal"] == "etl@EXAMPLE.COM"
    assert spec["sparkConf"]["spark.kerberos.keytab"] == "local:///etl.keytab"
    assert spec["executor"]["instances"] == 3


async def test_with_yarn_as_master_its_keys_are_converted(call):
    spec = await spec_of(call, MAIN, "--master=yarn", "-c", "spark.yarn.driver.memoryOverhead=1g")
    assert spec["driver"]["memoryOverhead"] == "1024m"


async def test_properties_files_apply_in_sparks_order(call, tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_CONF_DIR", "spark-conf")
    files = {"spark-conf/spark-defaults.conf": "abcd", "main": "bcd", "extra": "cd"}
    texts = {name: "\n".join(f"spark.{it} {name[0]}" for it in files[name]) for name in files}
    write_files(tmp_path, texts)
    flags = ("-c", "spark.d=c", "--extra-properties-file", "extra", "--properties-file", "main")
    conf = (await spec_of(call, MAIN, *flags, "--load-spark-defaults"))["sparkConf"]
    assert [conf[f"spark.{it}"] for it in "abcd"] == ["s", "m", "e", "c"]
    assert "spark.a" not in (await spec_of(call, MAIN, *flags))["sparkConf"]


async def test_a_fault_in_a_properties_file_has_its_line(call, tmp_path):
    write_files(tmp_path, {"job.yaml": f"main: {MAIN}", "conf": "\nspark.driver.memory=lots"})
    result = await call("render", "job.yaml", "--properties-file", "conf")
    assert result.err.startswith("error: conf:2: sparkConf.spark.driver.memory: ")


async def test_a_path_in_conf_starts_from_the_working_directory(call, tmp_path):
    write_files(tmp_path, {"code/job.py": "", "lib/a.jar": ""})
    spec = await spec_of(call, "code/job.py", "-c", "spark.jars=lib/*.jar")
    assert [each.rpartition("/")[2] for each in spec["deps"]["jars"]] == ["a.jar"]


@pytest.mark.parametrize("command", ["run", "submit", "check", "render"])
async def test_an_unknown_option_points_to_where_the_jobs_own_go(call, command):
    result = await call(command, MAIN, "--day", "1")
    assert result.status == 2
    assert all(said in result.err for said in ("--day", "after `--`", "`berth spark-submit`"))
