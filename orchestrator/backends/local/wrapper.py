"""Runs one attempt's commands and records how they ended. It outlives the server that starts it.

Usage: `python wrapper.py FOLDER`, with one line of JSON on stdin. It inherits, and so holds for
as long as it lives, the lock by which any server can tell that the attempt is running.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

MARK = "BERTH_ATTEMPT"  # In the environment of every process of an attempt, however it forks.
LOCK, CLAIM, EXIT, LOG = "lock", "claim", "exit", "driver.log"
GRACE_SECONDS = 10.0


def main(folder: Path) -> None:
    request = json.loads(sys.stdin.buffer.readline())
    os.fsync(os.open(folder / CLAIM, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    os.close(1)  # Tells the server that the claim is made.
    os.open(os.devnull, os.O_WRONLY)
    # The server has raised its own soft limit. Programs that use `select` rely on a low one.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (request["open_files"], hard))
    if request["ends_with_server"]:
        threading.Thread(target=_end_with_server, args=(folder,), daemon=True).start()
    status = _run(request["steps"], request["env"] | {MARK: str(folder)}, request["cwd"], folder)
    (folder / f"{EXIT}.new").write_text(str(status))
    (folder / f"{EXIT}.new").replace(folder / EXIT)
    end_processes(folder)


def _run(steps: list[list[str]], env: dict[str, str], cwd: str, folder: Path) -> int:
    with (folder / LOG).open("ab") as log:
        for step in steps:
            try:
                status = subprocess.call(
                    step, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )
            except OSError as error:
                log.write(f"Error: cannot run {step[0]}: {error.strerror}\n".encode())
                return 127
            if status:
                return status if status > 0 else 128 - status
    return 0


def _end_with_server(folder: Path) -> None:
    """End the attempt when the server dies, which closes the pipe."""
    os.read(0, 1)
    end_processes(folder)


def end_processes(folder: Path, grace_seconds: float = GRACE_SECONDS) -> None:
    """Return once every other process of the attempt has ended, by force if it must."""
    deadline, asked = time.monotonic() + grace_seconds, set[psutil.Process]()
    # A process that is exiting has no environment, but holds its memory and its ports.
    while processes := {*marked_processes(str(folder)), *filter(_is_alive, asked)}:
        for process in processes:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() > deadline:
                    process.kill()
                elif process not in asked:
                    process.send_signal(signal.SIGTERM)
        asked.update(processes)
        time.sleep(0.05)  # They are not this process's children, so they can only be polled.


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def marked_processes(mark: str) -> list[psutil.Process]:
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if pid != os.getpid() and (process := psutil.Process(pid)).environ().get(MARK) == mark:
                found.append(process)
    return found


if __name__ == "__main__":
    main(Path(sys.argv[1]))
