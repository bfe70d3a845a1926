"""Runs `berth` as a user does, and looks for what it leaves running."""

import asyncio
import contextlib
import json
import os
from dataclasses import dataclass

import psutil

from tests.support.servers import BERTH

# Starts a JVM but no Spark context, which takes a fifth of the time. Its child ignores its group.
SLEEPER = """
import os, subprocess, time
child = subprocess.Popen(["sleep", "600"], start_new_session=True)
print("pids", os.getppid(), os.getpid(), child.pid, "ready", flush=True)
time.sleep(600)
"""
PIDS = r"pids ([\d ]+) ready"


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


async def start(*arguments, cwd=None, env=None):
    return await asyncio.create_subprocess_exec(
        *BERTH,
        *map(str, arguments),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )


async def berth(*arguments, **options):
    process = await start(*arguments, **options)
    out, err = await process.communicate()
    return Result(process.returncode, out.decode(), err.decode())


def processes_in(match):
    processes = [psutil.Process(int(pid)) for pid in match[1].split()]
    assert processes[0].name() == "java"
    return processes


def still_running(processes):
    alive = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
