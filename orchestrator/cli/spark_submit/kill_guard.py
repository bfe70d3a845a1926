"""Cancels a server's job if the command that follows it is killed, as Airflow does with SIGKILL.

No process can act on its own SIGKILL. So a small one waits on a pipe from the command, and
cancels the job if the pipe closes before the command has written to it.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import subprocess
import sys
from collections.abc import AsyncIterator

_SCRIPT = 'read -r _ || exec "$@"'


@contextlib.asynccontextmanager
async def cancelled_if_killed(server: str, job_id: str) -> AsyncIterator[None]:
    """Guard a job while the block runs. Leaving the block, even by an error, cancels nothing."""
    cancel = (sys.executable, "-P", "-m", "orchestrator", "cancel", job_id)
    guard = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _SCRIPT, "berth-kill-guard", *cancel),
        env=os.environ | {"BERTH_SERVER": server},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # Whoever reads the command's output waits for it to close.
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # So that killing the command's process group spares it.
    )
    try:
        yield
    finally:
        await guard.communicate(b"\n")
