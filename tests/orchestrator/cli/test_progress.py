import asyncio
import json
import random
import re
import subprocess

from tests.support.commands import berth
from tests.support.servers import BERTH
from tests.support.shared import ROOT
from tests.support.terminals import terminal


def run_on_terminal(*arguments):
    """Run `berth` with a terminal as its stderr. Return what the terminal shows, and stdout."""
    with terminal(*BERTH, *arguments, stdout=subprocess.PIPE) as screen:
        return screen.read(), screen.process.stdout.read().decode()


async def test_a_large_upload_shows_a_bar_only_on_a_terminal(simulated, tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "job.py").touch()
    async with simulated() as client:
        command = "submit", folder / "job.py", "--server", client.server
        assert (await asyncio.to_thread(run_on_terminal, *command))[0] == ""
        (folder / "model").write_bytes(random.randbytes(2**21))
        shown, out = await asyncio.to_thread(run_on_terminal, *command)
        assert re.search(r"Uploading.*2\.0/2\.0 MiB", shown)
        assert await client.get(out.strip())
        (folder / "model").write_bytes(random.randbytes(2**21))
        assert (await berth(*command, env={"FORCE_COLOR": "1"})).err == ""


def test_a_replay_shows_a_bar_that_counts_its_jobs():
    example = ROOT / "examples" / "deadlock"
    flags = "--cluster", example / "cluster.yaml", "-o", "json"
    shown, out = run_on_terminal("simulate", example / "workload.yaml", *flags)
    assert re.search("Replaying.*{jobs}/{jobs}".format(**json.loads(out)), shown)
