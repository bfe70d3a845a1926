"""A user's type checker sees the clients' real signatures."""

import subprocess
import sys

from tests.support.shared import ROOT


def test_the_blocking_client_has_the_types_of_the_async_one(tmp_path):
    (file := tmp_path / "use.py").write_text(
        "from orchestrator import BlockingClient\n"
        "state: str = next(BlockingClient().events('j', after=1)).state\n"
        "BlockingClient().get(1)\n"
    )
    command = sys.executable, "-m", "mypy", "--follow-imports=silent", file
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if "error:" in line] == ["3"]
