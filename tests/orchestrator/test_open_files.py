import asyncio
import subprocess
import sys

from structlog.testing import capture_logs

from orchestrator import open_files
from orchestrator.timing import cancel_all
from tests.support.servers import eventually

RAISES_ITS_LIMIT = """
import asyncio, resource
resource.setrlimit(resource.RLIMIT_NOFILE, (200, 900))
from orchestrator.cli.program import run_async
run_async(asyncio.sleep(0))
from orchestrator import open_files
print(open_files.limit(), open_files.INHERITED_LIMIT)
"""


def test_a_command_raises_its_soft_limit_and_remembers_the_old_one_for_local_jobs():
    said = subprocess.check_output([sys.executable, "-c", RAISES_ITS_LIMIT], text=True)
    assert said.split() == ["900", "200"]


async def test_the_log_says_when_the_limit_is_near(monkeypatch):
    monkeypatch.setattr(open_files, "limit", lambda: 4)
    with capture_logs() as lines:
        task = asyncio.create_task(open_files.warn_when_near())
        (line,) = await eventually(lambda: lines)
        await cancel_all(task)
    assert "files open, of at most 4. Raise the server's hard limit" in line["event"]
