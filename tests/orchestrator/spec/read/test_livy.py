import orjson
import pytest

from orchestrator.errors import InvalidInput
from orchestrator.plan import make_plan
from orchestrator.spec import read_jobs
from orchestrator.spec.read.livy import read_batch
from orchestrator.spec.read.livy_names import with_livy_names
from tests.support.servers import config_of
from tests.support.specs import MAIN, refusal_of

K8S = "spark.kubernetes"
TEAMS = {"queues": {"etl": {}, "ads.daily": {}}}


def read(config=None, **fields):
    return read_batch(orjson.dumps({"file": MAIN, **fields}), config_of(**(config or {})))


def job_of(config=None, **fields):
    return read_jobs(read(config, **fields).job).jobs[0]


def warned_fields(config=None, **fields):
    return [fault.field for fault in read(config, **fields).warnings]


def test_every_field_reaches_the_plan():
    fields = {
        "file": "s3a://b/app.jar",
        "className": "com.example.Main",
        "args": ["007", 1.5, ""],
        "jars": ["s3a://b/a.jar, s3a://b/b.jar", ""],
        "pyFiles": ["hdfs:///lib.zip"],
        "files": "https://example.com/f.txt#g.txt",
        "archives": ["local:/env.tgz#env"],
        "driverMemory": "512MB",
        "driverCores": "2",
        "executorMemory": "2g",
        "executorCores": 3,
        "numExecutors": "4",
        "queue": "etl",
        "name": "Nightly ETL",
        "proxyUser": "alice",
        "conf": {
            f"{K8S}.container.image": "spark:3.5.3",
            f"{K8S}.namespace": "team",
            "spark.sql.shuffle.partitions": 400,
            "spark.jars": "s3a://b/c.jar",
            "berth.priority": 5,
            "berth.sparkVersion": "3.5.3",
        },
    }
    job = job_of(TEAMS, **fields)
    plan = make_plan(config_of(**TEAMS), job)
    assert warned_fields(TEAMS, **fields) == []
    assert (job.title, plan.main, plan.main_class) == (
        "Nightly ETL",
        "s3a://b/app.jar",
        "com.example.Main",
    )
    assert (plan.args, plan.proxy_user, plan.instances) == (("007", "1.5", ""), "alice", 4)
    assert plan.deps.to_json() == {
        "jars": ["s3a://b/a.jar", "s3a://b/b.jar", "s3a://b/c.jar"],
        "pyFiles": ["hdfs:///lib.zip"],
        "files": ["https://example.com/f.txt#g.txt"],
        "archives": ["local:/env.tgz#env"],
    }
    assert [(r.size.heap_mib, r.size.cores, r.image) for r in (plan.driver, plan.executor)] == [
        (512, 2, "spark:3.5.3"),
        (2048, 3, "spark:3.5.3"),
    ]
    assert (plan.namespace, plan.policy.queue, plan.policy.priority) == ("team", "etl", 5)
    assert (plan.spark_version, plan.conf["spark.sql.shuffle.partitions"]) == ("3.5.3", "400")


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_field_that_is_left_empty_is_unset(nothing):
    names = [
        "className",
        "args",
        "jars",
        "driverMemory",
        "numExecutors",
        "queue",
        "name",
        "proxyUser",
        "conf",
    ]
    assert read(**dict.fromkeys(names, nothing)) == read()


@pytest.mark.parametrize(
    "path",
    ["/jobs/a b.py", "file:/jobs/a%20b.py", "file:///jobs/a b.py", "FILE://localhost/jobs/a b.py"],
)
def test_a_path_becomes_a_local_url(path):
    assert job_of(file=path).main == "local:///jobs/a%20b.py"
    assert warned_fields(file=path) == []
    assert warned_fields({"backend": "direct"}, file=path, conf={"spark.files": path}) == [
        "file",
        "conf.spark.files",
    ]


@pytest.mark.parametrize(
    ("filesystem", "url"),
    [("hdfs://nn:8020/", "hdfs://nn:8020/a.py"), ("file:///", "local:///a.py")],
)
def test_a_bare_path_is_on_the_default_filesystem(filesystem, url):
    conf = {"spark.hadoop.fs.defaultFS": filesystem}
    assert job_of({"defaults": {"sparkConf": conf}}, file="/a.py").main == url
    assert job_of(file="/a.py", conf=conf).main == url
    assert job_of(file="file:/a.py", conf=conf).main == "local:///a.py"


@pytest.mark.parametrize(
    ("name", "queue"),
    [("root.etl", "etl"), ("root.teams.etl", "etl"), ("root.ads.daily", "ads.daily")],
)
def test_a_yarn_queue_matches_by_its_last_name(name, queue):
    assert job_of(TEAMS, queue=name).queue == queue
    assert job_of(TEAMS, conf={"spark.yarn.queue": name}).queue == queue


def test_an_unknown_queue_is_refused_only_if_the_config_has_queues():
    assert (job_of(queue="prod").queue, warned_fields(queue="prod")) == (None, ["queue"])
    assert "Did you mean `etl`?" in refusal_of(read, TEAMS, queue="etl2")


def test_yarn_conf_is_converted_or_draws_a_warning():
    conf = {
        "spark.yarn.appMasterEnv.STAGE": "prod",
        "spark.yarn.executor.memoryOverhead": 2048,
        "spark.yarn.dist.archives": "/env.tgz#env",
        "spark.yarn.maxAppAttempts": 3,
        "spark.yarn.tags": "a",
        "spark.master": "yarn",
        "livy.spark.deploy-mode": "cluster",
        "spark.unset": None,
    }
    plan = make_plan(config_of(), job_of(conf=conf))
    assert plan.driver.env == [{"name": "STAGE", "value": "prod"}]
    assert plan.conf["spark.executor.memoryOverhead"] == "2048m"
    assert (plan.deps.archives, plan.policy.retries) == (("local:///env.tgz#env",), 2)
    assert sorted(warned_fields(conf=conf)) == sorted(f"conf.{key}" for key in list(conf)[4:])


def test_a_field_overrides_its_conf_key_as_in_livy():
    fields = {"executorMemory": "2g", "conf": {"spark.executor.memory": "4g"}}
    assert job_of(**fields).executor.memory == "2048m"
    assert warned_fields(**fields) == ["conf.spark.executor.memory"]
    assert warned_fields(executorMemory="2g", conf={"spark.executor.memory": "2048m"}) == []


def test_zero_executors_are_accepted_with_dynamic_allocation():
    job = job_of(numExecutors=0, conf={"spark.dynamicAllocation.enabled": True})
    assert make_plan(config_of(), job).instances == 1


def test_the_idempotency_key_is_not_part_of_the_job():
    keyed = read(conf={"berth.idempotencyKey": 7})
    assert (keyed.key, keyed.job) == ("7", read().job)


def test_faults_come_at_once_under_livys_names():
    conf = {"berth.idempotencykey": "k", "berth.retries": "many"}
    said = refusal_of(
        read, file="job", pyfiles=[], jars=["file://host/a.jar"], driverCores="x", conf=conf
    )
    assert sorted(line.partition(": ")[0] for line in said.splitlines()) == [
        *("conf.berth.idempotencykey", "conf.berth.retries", "driverCores"),
        *("file", "file", "jars[0]", "pyfiles"),
    ]
    assert all(f"`{each}`" in said for each in ("pyFiles", "berth.idempotencyKey", "className"))


@pytest.mark.parametrize("body", [b"", b"null", b"[]", b"{}", b'{"file": ""}', b"{} {}", b"{"])
def test_a_body_that_is_not_a_batch_is_refused(body):
    assert refusal_of(read_batch, body, config_of())


@pytest.mark.parametrize(
    ("advice", "rewritten"),
    [
        ("Raise `driver.memory`.", "Raise `driverMemory`."),
        ("Set `image` in `defaults`.", f"Set `conf.{K8S}.container.image` in `defaults`."),
        (
            "In the job, set:\n  executor:\n    cores: 2\n    memoryOverhead: 1g\nDone.",
            "In the job, set:\n  executorCores: 2\n  conf.spark.executor.memoryOverhead: 1g\nDone.",
        ),
        ("In the job, set:\n  podTemplate:\n    spec:\n      hostNetwork: false",) * 2,
    ],
)
def test_a_remedy_is_rewritten_with_livys_field_names(advice, rewritten):
    assert with_livy_names(advice) == rewritten


def test_a_path_is_on_the_default_filesystem_of_the_clusters_that_the_batch_may_use():
    def cluster(name):
        conf = {"spark.hadoop.fs.defaultFS": f"hdfs://{name}"}
        return {"context": name, "defaults": {"sparkConf": conf}}

    config = {
        "clusters": {"east": cluster("east"), "west": cluster("west")},
        "queues": {"etl": {"clusters": ["west"]}},
    }
    assert job_of(config, conf={"berth.cluster": "west, east"}).cluster == ("west", "east")
    assert job_of(config, file="/a.py", conf={"berth.cluster": "east"}).main == "hdfs://east/a.py"
    assert job_of(config, file="/a.py", queue="etl").main == "hdfs://west/a.py"
    by_token = read_batch(b'{"file": "/a.py"}', config_of(**config), clusters=["west"])
    assert orjson.loads(by_token.job)["main"] == "hdfs://west/a.py"
    with pytest.raises(InvalidInput, match="file: The batch's clusters differ"):
        read(config, file="/a.py")
    assert warned_fields(config, file="file:/a.py") == ["file"]  # It is looked for in the image.
