"""A user's type checker sees the real signatures of the public names."""

import subprocess
import sys

import orchestrator
from tests.support.shared import ROOT


def lines_with_errors(folder, *lines):
    (file := folder / "use.py").write_text("\n".join(lines))
    command = sys.executable, "-m", "mypy", "--follow-imports=silent", file
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    return [int(line.split(":")[1]) for line in said.splitlines() if "error:" in line]


def test_the_blocking_client_has_the_types_of_the_async_one(tmp_path):
    lines = (
        "from orchestrator import BlockingClient",
        "state: str = next(BlockingClient().events('j', after=1)).state",
        "BlockingClient().get(1)",
    )
    assert lines_with_errors(tmp_path, *lines) == [3]


def test_every_name_that_is_loaded_on_first_use_has_its_type(tmp_path):
    lines = (
        f"from orchestrator import {', '.join(orchestrator.__all__)}",
        "job: Job = read_jobs(b'').jobs[0]",
        "config: Job = read_config(b'').config",
        "from orchestrator import Misspelt",
    )
    assert lines_with_errors(tmp_path, *lines) == [3, 4]
