"""The server's side of the wrapper: starting one, adopting one, and waiting for its end."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from orchestrator.backends.local import wrapper


class Wrapper:
    """One attempt's wrapper process. Every method blocks, so call them in a thread."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._child: subprocess.Popen[bytes] | None = None

    def was_started(self) -> bool:
        return self.is_running() or (self._folder / wrapper.CLAIM).exists()

    def is_running(self) -> bool:
        try:
            with self._locked(fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False

    def start(self, request: dict[str, Any]) -> None:
        # The child inherits the lock, so there is no moment at which it runs without one.
        with self._locked(fcntl.LOCK_EX) as lock:
            self._child = child = subprocess.Popen(
                [sys.executable, "-P", wrapper.__file__, self._folder],
                env={**os.environ, wrapper.MARK: str(self._folder)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
        assert child.stdin and child.stdout  # noqa: PT018
        child.stdin.write(json.dumps(request).encode() + b"\n")
        child.stdin.flush()
        with child.stdout:
            child.stdout.read()

    def wait(self) -> int | None:
        """Return the exit status, or None if the wrapper died without recording one."""
        with contextlib.suppress(FileNotFoundError), self._locked(fcntl.LOCK_SH):
            pass
        if self._child:
            self._child.communicate()
        try:
            return int((self._folder / wrapper.EXIT).read_text())
        except (FileNotFoundError, ValueError):
            return None

    def stop(self, grace_seconds: float = wrapper.GRACE_SECONDS) -> None:
        wrapper.end_processes(self._folder, grace_seconds)

    @contextlib.contextmanager
    def _locked(self, how: int) -> Iterator[int]:
        lock = os.open(self._folder / wrapper.LOCK, os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(lock, how)
            yield lock
        finally:
            os.close(lock)


def read_piece(log: Path, offset: int) -> bytes:
    """Return the next bytes of a log that a process writes, or none if it is not there."""
    try:
        with log.open("rb") as file:
            file.seek(offset)
            return file.read(256 * 1024)
    except FileNotFoundError:
        return b""
