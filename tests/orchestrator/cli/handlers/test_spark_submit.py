import json
import re
import signal

import pytest

from orchestrator.cli.spark_submit import grammar
from tests.support.artifacts import write_files
from tests.support.commands import berth, start
from tests.support.servers import eventually, reaches
from tests.support.specs import MAIN

NO_WAIT = ("--deploy-mode", "cluster", "-c", "spark.kubernetes.submission.waitAppCompletion=false")
JOB = """
import json, sys, helper, neighbour
print(json.dumps(sys.argv[1:]))
sys.exit(7)
"""


async def test_the_job_gets_all_after_its_file_and_its_status_is_the_commands(tmp_path):
    write_files(tmp_path, {"app/job.py": JOB, "app/neighbour.py": "", "lib/helper.py": ""})
    args = ["--help", "--server", "x", "--", "-", "", "--name=a b", "run", "--version"]
    line = ("--master=k8s://example.com", "--py-files", "lib/helper.py", "app/job.py", *args)
    result = await berth("spark-submit", *line, cwd=tmp_path)
    assert (result.status, json.loads(result.out.splitlines()[-1])) == (7, args), result
    assert "the job runs on this machine" in result.err
    assert "warning" not in result.err


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ([], 255, "--py-files"),
        (["-h"], 0, "--py-files"),
        (["--version", "missing.py"], 0, "0.1"),
        (["--nope", MAIN], 1, "Unrecognized option: --nope"),
        (["--name"], 1, "Missing argument for option '--name'"),
        (["--name", "a"], 1, "Missing application resource"),
        (["--executor-memory", "2x", MAIN], 1, "error: --executor-memory: "),
        (["-c", "spark.driver.cores=x", MAIN], 1, "error: --conf spark.driver.cores: "),
        (["--properties-file", "bad.conf", MAIN], 1, "bad.conf:2: spark.executor.cores: "),
        (["-c", "spark.yarn.maxAppAttempts=0", MAIN], 1, "--conf spark.yarn.maxAppAttempts: "),
        (["-c", "berth.prority=1", MAIN], 1, "Did you mean `berth.priority`?"),
        (["--master", "mesos://a", MAIN], 1, "Spark has no master"),
        (["--master", "local", "--deploy-mode", "cluster", MAIN], 1, "Cluster mode can't"),
        (["--remote", "sc://a", MAIN], 1, "--remote: A Spark Connect client"),
        (["pyspark-shell"], 1, "not shells"),
        (["run-example", "SparkPi"], 1, "Give its --class"),
        (["--jars", "missing.jar", MAIN], 1, "--jars: There is no file"),
        (["missing.py"], 2, "Paths start from the working directory."),
        (["--class", "a.B", "missing.jar"], 101, "There is no file"),
        (["--deploy-mode", "cluster", "missing.py"], 1, "There is no file"),
        (["bad.conf"], 1, "or give --class."),
    ],
)
async def test_a_line_that_runs_nothing_has_sparks_status(call, tmp_path, words, status, said):
    write_files(tmp_path, {"bad.conf": "spark.a 1\nspark.executor.cores many"})
    result = await call("spark-submit", *words)
    assert (result.status, said in result.out + result.err) == (status, True), result


async def test_the_help_lists_the_options_that_the_grammar_takes(call):
    listed = set(re.findall(r"^│ (--[a-z-]+)", (await call("spark-submit", "--help")).out, re.M))
    unlisted = {"--help", "--remote", "--usage-error", "--version"}
    assert listed == (grammar.OPTIONS | grammar.SWITCHES) - unlisted


async def test_sparks_options_before_the_command_are_refused(call):
    result = await call("--name", "lost", "spark-submit", MAIN)
    assert (result.status, "Put Spark's after it" in result.err) == (1, True)


async def test_a_job_that_is_not_waited_for_can_be_found_and_killed(call, simulated):
    async with simulated(job_seconds=600) as client:

        async def submit(*words):
            result = await call("--server", client.server, "spark-submit", *words)
            assert result.status == 0, result
            return result.out

        first, second = [(await submit(*NO_WAIT, "--name", it, MAIN)).strip() for it in "ab"]
        for job_id in (first, second):
            await reaches(client, job_id, "running")
        assert "running" in await submit("--status", first)
        assert await submit("--kill", "elsewhere:*") == ""
        (attempt,) = (await client.get(second)).attempts
        assert second in await submit("--status", f"{attempt.namespace}:{attempt.name}-driver")
        assert await submit("--kill", f"{attempt.namespace}:b*") == f"{second} cancelled\n"
        assert await submit("--kill", first) == f"{first} cancelled\n"


@pytest.mark.parametrize(
    ("queues", "given", "joined"),
    [
        ({"etl": {}}, "root.teams.etl", "etl"),
        ({"etl": {}}, "root.default", "default"),
        ({}, "prod", "default"),
        ({"etl": {}}, "prod", None),
    ],
)
async def test_a_yarn_queue_is_found_by_its_last_name(call, simulated, queues, given, joined):
    async with simulated(queues=queues) as client:
        words = ("--server", client.server, "spark-submit", *NO_WAIT, "--queue", given, MAIN)
        result = await call(*words)
        assert [job.queue async for job in client.jobs()] == ([joined] if joined else [])
    assert (result.status, "--queue: " in result.err) == ((0, False) if joined else (1, True))


async def test_on_a_server_it_waits_and_ends_with_the_line_that_airflow_reads(simulated):
    async with simulated() as client:
        line = ("spark-submit", "--master", "k8s://a", "--deploy-mode", "cluster", MAIN)
        result = await berth(*line, env={"BERTH_SERVER": client.server})
        assert [job.state async for job in client.jobs()] == ["succeeded"]
    assert (result.status, result.err.splitlines()[-1]) == (0, "Exit code: 0")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
async def test_any_signal_cancels_a_servers_job(simulated, number, status):
    async with simulated(job_seconds=600) as client:
        process = await start("spark-submit", MAIN, env={"BERTH_SERVER": client.server})
        await process.stderr.readuntil(b"running")
        process.send_signal(number)
        await process.communicate()

        async def is_cancelled():
            return [job.state async for job in client.jobs()] == ["cancelled"]

        await eventually(is_cancelled)
    assert process.returncode == status
