import re
import signal

import psutil
import pytest

from tests.support.artifacts import write_files
from tests.support.commands import PIDS, SLEEPER, berth, processes_in, start, still_running
from tests.support.servers import eventually
from tests.support.shared import ROOT
from tests.support.specs import MAIN


async def test_the_example_runs_and_prints_its_result():
    result = await berth("run", ROOT / "examples" / "trips" / "job.yaml", "--", "--top", "1")
    assert result.status == 0, result
    assert re.search(r"\nHarbour +62 +14\.5\n$", result.out)
    assert re.findall(r"busiest-stations (\w+)", result.err) == [
        "queued",
        "starting",
        "running",
        "succeeded",
    ]


async def test_a_script_runs_where_it_was_started_and_its_failure_is_the_exit_status(tmp_path):
    source = "import sys\nopen(sys.argv[1], 'w').write('here')\nprint('said')\nsys.exit(3)"
    write_files(tmp_path, {"code/job.py": source})
    result = await berth("run", "code/job.py", "-o", "json", "--", "out.txt", cwd=tmp_path)
    (job,) = result.objects
    assert (result.status, job["state"], job["attempts"][0]["exitCode"]) == (1, "failed", 3)
    assert "said\n" in result.err
    assert (tmp_path / "out.txt").read_text() == "here"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_a_signal_leaves_no_jvm_behind(tmp_path, number):
    write_files(tmp_path, {"code/job.py": SLEEPER, "tmp/.keep": ""})
    process = await start("run", "code/job.py", cwd=tmp_path, env={"TMPDIR": str(tmp_path / "tmp")})
    processes = processes_in(re.search(PIDS, (await process.stdout.readuntil(b"ready")).decode()))
    listening = [
        each for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == []
    process.send_signal(number)
    _, said = await process.communicate()
    if number == signal.SIGKILL:
        await eventually(lambda: not still_running(processes))
    else:
        assert (process.returncode, still_running(processes)) == (128 + number, [])
        assert said.decode().endswith("job cancelled\n")


async def test_a_repeated_key_finds_the_first_runs_job(tmp_path, snapshot):
    flags = ("--backend", "simulated", "--cluster", snapshot, "--job-seconds", "0", "-o", "json")
    first, again = [await berth("run", MAIN, *flags, "--idempotency-key", "k") for _ in range(2)]
    assert (first.status, first.objects[0]["id"]) == (0, again.objects[0]["id"])


async def test_a_job_with_no_place_exits_1(snapshot):
    result = await berth(
        "run", MAIN, "--backend=simulated", "--cluster", snapshot, "--executor-cores", 99
    )
    assert (result.status, "can never run here" in result.err) == (1, True)


async def test_run_refuses_a_local_backend_that_would_not_keep_a_job_off_clusters(call, tmp_path):
    (tmp_path / "berth.yaml").write_text("clusters: {east: {kubeconfig: absent}}")
    refused = await call("run", "local:///job.py", "--config", "berth.yaml", "--backend", "local")
    assert (refused.status, "could run on east" in refused.err) == (2, True)
