"""Seeded command lines mean to Berth what they mean to Spark's own launcher and parser."""

import json
import random
import subprocess
from collections import Counter
from pathlib import Path

import pyspark
import pytest

from orchestrator.cli.spark_submit import grammar
from orchestrator.cli.spark_submit.arguments import action_of, check_submission, resolve
from orchestrator.cli.spark_submit.jobs import read_job
from orchestrator.errors import InvalidInput
from orchestrator.job_files.local_paths import resolve_list, resolve_path
from tests.support.jdk import jdk_home

SIZES, COUNTS = ["1g", "2048m", "3G"] * 4 + ["lots", "0"], ["1", "2", "7"] * 4 + ["0", "-1", "x"]
TEXTS = ["a", "b c", "-Dx=1 -Dy=2", "--help", "--", "é=数", "$HOME", "a,b"]
FILES = [
    "a.zip",
    "lib/b.jar,/abs/c.jar",
    "s3a://bucket/d.jar",
    "../e.txt#f",
    "file:///g,local:///h",
]
CONF = [
    *("spark.a=1", "spark.a=2", "spark.a=", "spark.b=x=y", "spark.c=line\nbreak", "other=1"),
    *("spark.driver.memory=5g", "spark.executor.memory=6g", "spark.executor.instances=3"),
    *("spark.driver.extraJavaOptions=-Dz", "spark.driver.extraClassPath=z", "spark.jars=z.jar"),
    *("spark.master=k8s://conf", "spark.app.name=conf", "spark.submit.deployMode=cluster"),
    *("spark.yarn.queue=conf", "spark.kerberos.principal=conf", "spark.a"),
]
VALUES = {
    **dict.fromkeys(("--archives", "--files", "--jars", "--py-files"), FILES),
    **dict.fromkeys(("--driver-memory", "--executor-memory"), SIZES),
    **dict.fromkeys(("--driver-cores", "--executor-cores", "--num-executors"), COUNTS),
    **dict.fromkeys(("--packages", "--exclude-packages"), ("g:a:1", "g:a:1,g:b:2")),
    **dict.fromkeys(("--properties-file", "--extra-properties-file"), "0123401234?"),
    "--class": ["a.B"] * 3 + ["org.apache.spark.sql.hive.thriftserver.SparkSQLCLIDriver"],
    "--conf": CONF,
    "--deploy-mode": ["client", "cluster"] * 3 + ["Cluster"],
    "--master": ["yarn", "k8s://https://example.com:443", "spark://example.com:7077"],
    "--total-executor-cores": COUNTS,
}
STRAYS = ["--", "-", "--nope", "--name=", "-c=spark.a=1", "--num", "--verbose=no", "-h", "-v"]
MAINS = ["job.py", "/abs/job.py", "../lib/app.jar", "local:///opt/app.jar", "s3a://bucket/job.R"]
# Pieces of a properties file's values: escapes, continued lines, and what ends a key.
PIECES = [*"a =:#!é\t", "\\:", "\\\\", "\\u00e9", "\\n", "\\t", "\\ ", "\\\n  ", "\\\r\n", "\\q"]

KEY_BY_FIELD = {
    "deployMode": "spark.submit.deployMode",
    "driverCores": "spark.driver.cores",
    "driverExtraClassPath": "spark.driver.extraClassPath",
    "driverExtraJavaOptions": "spark.driver.extraJavaOptions",
    "driverExtraLibraryPath": "spark.driver.extraLibraryPath",
    "driverMemory": "spark.driver.memory",
    "executorCores": "spark.executor.cores",
    "executorMemory": "spark.executor.memory",
    "keytab": "spark.kerberos.keytab",
    "master": "spark.master",
    "name": "spark.app.name",
    "numExecutors": "spark.executor.instances",
    "packages": "spark.jars.packages",
    "packagesExclusions": "spark.jars.excludes",
    "principal": "spark.kerberos.principal",
    "queue": "spark.yarn.queue",
    "repositories": "spark.jars.repositories",
    "totalExecutorCores": "spark.cores.max",
    "archives": "spark.archives",
    "files": "spark.files",
    "jars": "spark.jars",
    "pyFiles": "spark.submit.pyFiles",
}
FILE_KEYS = list(KEY_BY_FIELD.values())[-4:]


def properties_file(draw):
    lines = ["# spark.a=comment \\", "! too", "", *draw.sample(CONF[5:-1], 3)]
    for key in draw.choices(
        ["spark.a", "spark.b", " spark.d", "spark.e\\:f", "spark.\\u0067"], k=6
    ):
        separator = draw.choice(["=", " ", ":", " = ", "\t", "  :"])
        lines.append(key + separator + "".join(draw.choices(PIECES, k=draw.randrange(9))) + "z ")
    draw.shuffle(lines)
    return draw.choice(["\n", "\r\n", "\r"]).join(lines)


def command_line(draw):
    names = sorted(grammar.OPTIONS - {"--remote"}) + ["--conf"] * 10 + ["--driver-memory"] * 2
    words = []
    for name in draw.choices(names, k=draw.randrange(1, 8)):
        value = draw.choice(VALUES.get(name, TEXTS))
        short = "-c" if name == "--conf" else name
        words += draw.choice([[name, value], [short, value], [f"{name}={value}"]])
        if draw.random() < 0.08:
            words.append(draw.choice([*STRAYS, *sorted(grammar.SWITCHES)]))
        if name == "--properties-file" and draw.random() < 0.5:
            words.append("--load-spark-defaults")
    if draw.random() < 0.95:
        words += [draw.choice(MAINS), *draw.choices([*STRAYS, *TEXTS, ""], k=draw.randrange(4))]
    elif draw.random() < 0.5:
        words.pop()
    variables = {
        "SPARK_CONF_DIR": "conf",
        "SPARK_HOME": "home",
        "MASTER": "k8s://env",
        "DEPLOY_MODE": "client",
        "SPARK_DRIVER_MEMORY": "8g",
        "SPARK_EXECUTOR_MEMORY": "9g",
        "SPARK_EXECUTOR_CORES": "5",
    }
    env = dict(draw.sample(sorted(variables.items()), draw.randrange(3)))
    return {"words": words, "env": env | {"HADOOP_CONF_DIR": "unused"}}


def with_paths(conf):
    return conf | {key: resolve_list("files", conf[key]) for key in FILE_KEYS if key in conf}


def berths_reading(words, env):
    try:
        line = grammar.parse(words)
        action = action_of(line)
        if action in ("--help", "--usage-error"):
            return "HELP" if action == "--help" else "REFUSED"
        arguments = resolve(line, env)
        if action:
            return action, line.options[action]
        check_submission(arguments)
        (job,) = read_job(arguments).jobs
    except InvalidInput:
        return "REFUSED"
    conf = {key: it.value for key, it in arguments.conf.items() if key.startswith("spark.")}
    # Spark's defaults, which Berth leaves to its own config and backend.
    conf.setdefault("spark.app.name", job.main_class or Path(job.main).name)
    conf.setdefault("spark.master", "local[*]")
    return job.main, list(job.args), job.main_class, job.proxy_user, with_paths(conf)


def sparks_reading(parsed):
    match parsed["action"]:
        case "KILL":
            return "--kill", parsed["submissionToKill"]
        case "REQUEST_STATUS":
            return "--status", parsed["submissionToRequestStatusFor"]
        case "PRINT_VERSION":
            return "--version", ""
        case "SUBMIT":
            fields = {key: parsed[it] for it, key in KEY_BY_FIELD.items() if parsed[it] is not None}
            main, conf = resolve_path(parsed["primaryResource"]), parsed["conf"] | fields
            return main, parsed["args"], parsed["mainClass"], parsed["proxyUser"], with_paths(conf)
    return parsed["action"]


def test_seeded_command_lines_mean_what_they_mean_to_spark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw = random.Random(0)
    for name in (*"01234", "conf/spark-defaults.conf", "home/conf/spark-defaults.conf"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(properties_file(draw).encode())
    lines = [command_line(draw) for _ in range(1000)]
    Path("lines.json").write_text(json.dumps(lines))
    Path("log4j2.properties").write_text("rootLogger.level=off")
    jars, reader = Path(pyspark.__file__).parent / "jars", Path(__file__).parent / "ReadLines.java"
    java = (jdk_home() / "bin" / "java", "-Dlog4j2.configurationFile=log4j2.properties")
    command = [
        *java,
        "-XX:TieredStopAtLevel=1",
        "-cp",
        jars / "*",
        reader,
        "lines.json",
        "out.json",
    ]
    subprocess.run(command, check=True)

    parsed = json.loads(Path("out.json").read_text())
    for line, each in zip(lines, parsed, strict=True):
        assert berths_reading(**line) == sparks_reading(each), line
    actions = Counter(each["action"] for each in parsed)
    assert len(actions) == 6
    assert actions["SUBMIT"] > 400


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--num-executor", "2", "a.py"], "Did you mean --num-executors?"),
        (["--server", "URL", "a.py"], "`berth --server URL spark-submit`"),
        (["--name=", "a.py"], "as two words"),
        (["--conf", "spark.a", "a.py"], "KEY=VALUE"),
    ],
)
def test_a_refusal_has_its_fix(words, said):
    with pytest.raises(InvalidInput) as refusal:
        grammar.parse(words)
    assert said in refusal.value.remedy


def test_a_script_with_windows_line_ends_gives_the_same_words():
    assert grammar.parse(["a.py\r"]) == grammar.parse(["a.py"])
    assert grammar.parse(["a.py", "x\r"]).args == ["x"]
