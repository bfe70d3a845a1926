"""Finds the cause of a failure in a driver's output, which is often the only place to show it."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator

from orchestrator.diagnosis.refusals import find_refusal
from orchestrator.errors import Reason

_MAX_LINE_LENGTH = 2000
_LINES_SHOWN = 10

_NOISE = re.compile(
    r"\s*$|\s+at [\w$.<>/]+\(|\s+\.\.\. \d+ (more|common)|\s*[~^]+$|WARNING: Using incubator"
    r"|[\d/:. -]{17,24} (INFO|DEBUG|WARN) |\{\"ts\":.*\"level\":\"(INFO|DEBUG|WARN)\""
)
_PYTHON_ERROR = re.compile(r"[A-Za-z_][\w.]*(:.*)?$")
_JVM_ERROR = re.compile(r'(?:Exception in thread "main" |Caused by: |Error: )(.+)')


class DriverLog:
    """Keeps the last lines of a driver's output, without routine logging and JVM stack frames."""

    def __init__(self) -> None:
        self._partial = b""
        self._lines: deque[str] = deque(maxlen=400)
        self.refusal: str | None = None  # The API server's message when it last refused Spark.

    def feed(self, data: bytes) -> bool:
        """Take in more output. Return whether it holds the first refusal by the API server."""
        *whole, rest = (self._partial + data).split(b"\n")
        self._partial, had_refusal = rest[: _MAX_LINE_LENGTH * 4], self.refusal is not None
        for raw in whole:
            line = raw[:_MAX_LINE_LENGTH].decode(errors="replace").rstrip()
            self.refusal = find_refusal(line) or self.refusal
            if not _NOISE.match(line):
                self._lines.append(line)
        return self.refusal is not None and not had_refusal

    def failure(self, exit_code: int | None) -> Reason:
        """Explain a driver that exited with an error, by its root cause and its last lines."""
        lines = [*self._lines, *filter(None, [self._partial.decode(errors="replace").rstrip()])]
        end, error = next(_errors(lines), (len(lines), ""))
        status = f"exited with status {exit_code}" if exit_code is not None else "failed"
        headline = f"The driver {status}: {error[:500]}" if error else f"The driver {status}."
        shown = [line[:300] for line in lines[max(0, end - _LINES_SHOWN) : end]]
        message = "\n".join([headline, *(["Its last lines:", *shown] if shown else [])])
        public = f"The driver {status}."
        if "java.lang.OutOfMemoryError" in error:
            role = "executor" if re.search(r"executor \d+\)", error) else "driver"
            remedy = f"The heap is full: raise `{role}.memory`."
            return Reason("out_of_memory", public, remedy, message)
        if "ModuleNotFoundError" in error:
            remedy = (
                "Add the package to `deps.pip`. If it is your own, check that it lies within "
                "`code`, under a `pythonPath` root, and is not ignored."
            )
            return Reason("missing_module", public, remedy, message)
        if "Python worker exited" in error:
            remedy = (
                "A Python worker most often dies for want of memory, which it takes from outside "
                "the heap: raise `executor.memoryOverhead`."
            )
            return Reason("python_worker_crashed", public, remedy, message)
        remedy = "Mend the job. `berth logs` has all of its output."
        return Reason("driver_failed", public, remedy, message)


def _errors(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield, for each error, the line at which its report ends and its one-line summary.

    The likeliest root cause comes first: Python's errors before the JVM's, and of each the last.
    """
    yield from reversed(list(_python_errors(lines)))
    for number in reversed(range(len(lines))):
        if match := _JVM_ERROR.match(lines[number]):
            yield number + 1, match[1]


def _python_errors(lines: list[str]) -> Iterator[tuple[int, str]]:
    follows_frame = False
    for end, line in enumerate(lines, start=1):
        if follows_frame and _PYTHON_ERROR.match(line):
            java_cause = lines[end] if "Py4JJavaError" in line and end < len(lines) else ""
            yield (end + 1, java_cause[2:]) if java_cause.startswith(": ") else (end, line)
        follows_frame = line.startswith('  File "') or (follows_frame and line.startswith(" "))
