"""A stand-in for a container runtime: a container's command, as a process of this machine."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.servers import eventually

_OUTER = ("BERTH_", "KUBE", "PG", "PYTHON", "SPARK_HOME", "VIRTUAL_ENV")


def outside_env():
    """This process's environment, without what would lead back to the developer's own Berth."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_OUTER)}


@dataclass
class Container:
    """`moves` gives this machine's stand-in for each path, port or host in the container."""

    folder: Path
    env: dict
    moves: dict = field(default_factory=dict)
    programs: Path = Path(sys.executable).parent

    def moved(self, text):
        names = "|".join(map(re.escape, sorted(self.moves, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/])({names})\b", lambda match: str(self.moves[match[0]]), text)

    async def execute(self, *command):
        process = await self._start(command, subprocess.PIPE)
        out, err = await process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, out.decode(), err.decode())

    @contextlib.asynccontextmanager
    async def running(self, command, is_ready):
        """It must become ready, and end well on SIGTERM."""
        process = await self._start(command, sys.stderr)

        async def has_started():
            assert process.returncode is None, f"{command} ended: see its stderr"
            return await is_ready()

        try:
            await eventually(has_started)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
        assert process.returncode == 0

    async def _start(self, command, output):
        env = outside_env() | {name: self.moved(value) for name, value in self.env.items()}
        env["PATH"] = f"{self.programs}{os.pathsep}{env['PATH']}"
        return await asyncio.create_subprocess_exec(
            *map(self.moved, command), cwd=self.folder, env=env, stdout=output, stderr=output
        )
