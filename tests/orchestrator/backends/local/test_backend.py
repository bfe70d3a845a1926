"""Real `spark-submit`."""

import asyncio
import json
import re
import shutil

import psutil
import pytest

from orchestrator import Client
from orchestrator.scheduler import log_copier
from tests.support.artifacts import (
    BESIDE_CODE,
    RELATIVE_PATHS,
    SHIPPING,
    SPARK_HOME,
    build_jar,
    file_server,
    tar_of,
    wheel_of,
    write_files,
    zip_of,
)
from tests.support.commands import PIDS, SLEEPER, processes_in, still_running
from tests.support.ports import reserve_port
from tests.support.servers import (
    eventually,
    log_matching,
    log_of,
    server,
    server_process,
)

SMALL = {"driver": {"memory": "512m"}, "executor": {"memory": "512m", "instances": 1}}
# A busy machine starts executors late, and Spark's UI may take a sample's request before it is up.
BY_TIMING = re.compile(r"has not accepted any resources|: /api/v1/applications|: /metrics/json")


async def submit(client, folder, source, **fields):
    write_files(folder / "code", {"job.py": source})
    return (await client.submit({"main": "job.py", **SMALL, **fields}, base=folder / "code")).id


@pytest.mark.long
async def test_code_and_dependencies_reach_executors_in_their_own_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    code = shutil.copytree(SHIPPING, tmp_path / "my project")
    own = {
        "lib/near.zip": zip_of({"near.py": "VALUE = 'shipped zip'"}),
        "dist/third-1.0-py3-none-any.whl": wheel_of("third", "VALUE = 'pip'"),
        "the rates.txt": "shipped file",
        "../model.tar.gz": tar_of({"weights.txt": "archive"}),
    }
    write_files(code, own | BESIDE_CODE)
    paths = RELATIVE_PATHS | {"the rates.txt": "shipped file", "model/weights.txt": "archive"}
    write_files(tmp_path / "web", {"far.zip": zip_of({"far.py": "VALUE = 'remote zip'"})})
    wanted = {
        "modules": ["near", "far", "third"],
        "files": ["the rates.txt", "model/weights.txt"],
        "paths": list(paths),
        "udf": True,
        "env": ["PASSWORD", "WHO", "ODD"],
    }
    async with (
        file_server(tmp_path / "web", "127.0.0.1") as web,
        server(tmp_path / "data dir", isolate=True) as client,
    ):
        job = {
            "main": "src/reports/main.py",
            "code": ".",
            "pythonPath": ["src"],
            "args": [json.dumps(wanted), "two words", "$HOME", "--conf", ""],
            "env": {
                "PASSWORD": {"secret": "db", "key": "k"},
                "WHO": "both",
                "ODD": "a\\b\n$(WHO)=é",
            },
            "driver": SMALL["driver"],
            "executor": {**SMALL["executor"], "env": {"WHO": "executor"}},
            "deps": {
                "pyFiles": ["lib/near.zip", f"{web}/far.zip"],
                "files": ["the rates.txt", "deep/*.txt"],
                "archives": ["../model.tar.gz#model"],
                "pip": ["dist/third-1.0-py3-none-any.whl"],
            },
        }
        job_id = (await client.submit(job, base=code)).id
        report = json.loads((await log_matching(client, job_id, "REPORT (.*) END"))[1])
        assert (await client.wait(job_id)).state == "succeeded"
        # As it stops, Spark sometimes warns of a message that came too late.
        lines = (await log_of(client, job_id)).partition("REPORT")[0].splitlines()
        warnings = [line for line in lines if "WARN" in line]
        assert not [line for line in warnings if not BY_TIMING.search(line)]

    assert report["driver"]["paths"] == report["executor"]["paths"] == report["udf"] == paths
    assert report["master"].startswith("local-cluster[")
    assert report["args"] == job["args"][1:]
    for role, who in (("driver", "both"), ("executor", "executor")):
        found = report[role]
        assert (found["test"], found["namespace"], found["data"]) == (42, "FOUND", "shipped data")
        assert found["beside_main"] == "beside main"
        assert found["modules"] == {"near": "shipped zip", "far": "remote zip", "third": "pip"}
        assert found["files"] == {"the rates.txt": "shipped file", "model/weights.txt": "archive"}
        assert found["env"] == {"PASSWORD": "[redacted]", "WHO": who, "ODD": f"a\\b\n{who}=é"}
    assert list((tmp_path / "data dir" / "attempts").iterdir()) == []
    assert not (SPARK_HOME / "work").exists()


@pytest.mark.long
async def test_a_jar_runs_with_executors_in_their_own_processes(tmp_path):
    (tmp_path / "jar").mkdir()
    jar = build_jar(tmp_path / "jar")
    write_files(jar.parent, BESIDE_CODE)
    async with server(tmp_path, isolate=True) as client:
        job = {"main": jar.name, "mainClass": "Squares", "args": [1, 2, 3], **SMALL}
        job["sparkConf"] = {"spark.squares.read": "conf/prod.json"}
        job = await client.wait((await client.submit(job, base=jar.parent)).id)
        assert "sum of squares: 14\nread: prod, prod\n" in await log_of(client, job.id)
    assert (job.state, job.attempts[0].exit_code) == ("succeeded", 0)


async def test_a_failure_gives_the_exception_and_is_retried(tmp_path):
    async with server(tmp_path) as client:
        job_id = await submit(client, tmp_path, "raise KeyError('day')", retries=1, retryDelay=0)
        job, log = await client.wait(job_id), await log_of(client, job_id)
        states = [event.state async for event in client.events(job_id)]
    assert states == ["queued", "starting", "running"] * 2 + ["failed"]
    assert job.reason.message.startswith("The driver exited with status 1: KeyError: 'day'")
    assert [part.count("KeyError: 'day'") for part in log.split("--- attempt 2 ---")] == [1, 1]


async def test_in_the_users_own_directory_a_shipped_file_that_it_lacks_is_explained(tmp_path):
    write_files(tmp_path, {"own.txt": "own file", "code/conf/prod.json": "{}"})
    source = "print(open('own.txt').read())\nopen('conf/prod.json')"
    async with server(tmp_path / "data", working_dir=tmp_path) as client:
        job = await client.wait(await submit(client, tmp_path, source))
        assert (await log_of(client, job.id)).startswith("own file\n")
    assert "Run it from the shipped folder" in job.reason.remedy


async def test_a_secret_stays_out_of_the_log_and_the_reason_even_if_it_comes_in_pieces(tmp_path):
    source = """
import os, sys, time
print(sys.argv[1:], 10 * int(os.environ["MAX_TOKENS"]))
for letter in os.environ["API_TOKEN"]:
    print(letter, end="", flush=True)
    time.sleep(0.05)
print(" and hunt")
raise ValueError(os.environ["DATABASE"])
"""
    env = {"API_TOKEN": "hunter2", "DATABASE": "postgresql://etl:swordfish@db/etl"}
    fields = {"env": env | {"MAX_TOKENS": "100000"}, "args": ["--password", "marlin-7"]}
    async with server(tmp_path) as client:
        job = await client.wait(await submit(client, tmp_path, source, **fields))
        log = await log_of(client, job.id)
    assert "['--password', '[redacted]'] 1000000\n" in log
    assert "[redacted] and hunt\n" in log
    assert "ValueError: postgresql://etl:[redacted]@db/etl" in job.reason.message
    assert not re.search("hunter2|swordfish", log + job.model_dump_json())


async def test_of_a_long_log_the_end_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(log_copier, "KEPT_BYTES", 2**20)
    source = "for n in range(500_000): print(n, 'of many')\nraise KeyError('last')"
    async with server(tmp_path) as client:
        job = await client.wait(await submit(client, tmp_path, source))
        log = await log_of(client, job.id)
    assert 2**20 <= len(log) < 2**21
    assert "499999 of many" in log
    assert "KeyError: 'last'" in job.reason.message


async def test_cancel_leaves_no_process(tmp_path):
    async with server(tmp_path) as client:
        job_id = await submit(client, tmp_path, SLEEPER)
        processes = processes_in(await log_matching(client, job_id, PIDS))
        assert (await client.cancel(job_id)).state == "cancelled"
        assert still_running(processes) == []


async def test_a_timeout_leaves_no_process(tmp_path):
    async with server(tmp_path) as client:
        job_id = await submit(client, tmp_path, SLEEPER, timeout="3s")

        def java():
            return [each for each in psutil.Process().children(True) if each.name() == "java"]

        await eventually(java)
        assert (await client.wait(job_id)).reason.code == "timeout"
    everyone = psutil.process_iter(["cmdline"])
    assert [each for each in everyone if job_id in " ".join(each.info["cmdline"] or ())] == []


async def test_a_wrapper_that_is_killed_takes_its_jvm_along(tmp_path):
    async with server(tmp_path) as client:
        job_id = await submit(client, tmp_path, SLEEPER)
        processes = processes_in(await log_matching(client, job_id, PIDS))
        processes[0].parent().kill()
        assert (await client.wait(job_id)).reason.code == "driver_lost"
        assert still_running(processes) == []


async def test_a_restarted_server_adopts_jobs_and_streams_resume(tmp_path):
    source = f"""
import pathlib, sys, time
folder = pathlib.Path({str(tmp_path)!r})
with open(folder / "starts", "a") as starts:
    starts.write(sys.argv[1])
print("before", flush=True)
while not (folder / sys.argv[1]).exists():
    time.sleep(0.05)
print("after")
sys.exit(int(sys.argv[1]))
"""
    flags, port = ("--data-dir", tmp_path / "data"), reserve_port()

    async def whole_log(client, job_id):
        return b"".join([data async for data in client.logs(job_id, follow=True)]).decode()

    async def all_states(client, job_id):
        return [event.state async for event in client.events(job_id)]

    async with server_process(*flags, port=port) as (first, url), Client(url) as client:
        goes_on, ends = [await submit(client, tmp_path, source, args=[code]) for code in "03"]
        streams = asyncio.gather(whole_log(client, goes_on), all_states(client, goes_on))
        await asyncio.gather(*(log_matching(client, each, "before") for each in (goes_on, ends)))
        first.kill()
        (tmp_path / "3").touch()
        await eventually(lambda: list(tmp_path.glob(f"data/attempts/{ends}-1/exit")))
        async with server_process(*flags, port=port):
            assert (await client.wait(ends)).attempts[0].exit_code == 3
            (tmp_path / "0").touch()
            log, states = await streams
    assert log.endswith("before\nafter\n")
    assert log.count("before") == 1
    assert states == ["queued", "starting", "running", "succeeded"]
    assert sorted((tmp_path / "starts").read_text()) == ["0", "3"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"main": "local:///nowhere/job.py"}, "no_file"),
        ({"main": "local:///job.R"}, "no_r"),
        (
            {"main": "local:///job.py", "env": {"UNSET": {"secret": "a", "key": "b"}}},
            "missing_variable",
        ),
    ],
)
async def test_what_this_machine_lacks_is_named(tmp_path, fields, code):
    async with server(tmp_path) as client:
        assert (await client.wait((await client.submit(fields)).id)).reason.code == code
