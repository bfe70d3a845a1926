"""Finds the error that ended a driver, among those that it printed.

A handled error is printed just like a fatal one. What tells them apart is that the job carries on
printing after it, beyond what could be the rest of the error's own message.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_PYTHON_ERROR = re.compile(r"[A-Za-z_][\w.]*(:.*)?$")
_JVM_ERROR = re.compile(r'(?:Exception in thread "main" |Caused by: |Error: )(.+)')
# What follows a fatal error too: the rest of its report, and the noise of shutting down.
_AFTERMATH = re.compile(
    r"\s|[:+=]|Caused by: |(Driver|JVM) stacktrace:|Traceback \(|Exception (in thread|ignored) "
    r"|([a-z]\w*\.){2,}[\w$]+(:|$)|[\d/:. -]{17,24} ERROR |\{\"ts\":"
    r"|.*(py4j|Closing down clientserver)"
)
_ONE_LINE_ERRORS = re.compile(
    r"(ModuleNotFound|Key|Index|Name|Attribute|FileNotFound|ZeroDivision)Error\b"
    r"|ImportError: (cannot import name|No module named)"
)
_SPARK_ERRORS = re.compile(r"(pyspark|py4j|org\.apache\.spark)\.")  # They quote SQL and plans.


@dataclass(frozen=True)
class PrintedError:
    summary: str  # Its one line. Empty for one that Python says it has ignored.
    start: int  # The line that names it.
    end: int  # The line after its last.
    report_start: int  # The line that names the outermost error, of which this is a cause.

    @property
    def longest_message(self) -> int:
        """How many more lines its message may plausibly have."""
        if _ONE_LINE_ERRORS.match(self.summary):
            return 0
        return 15 if _SPARK_ERRORS.match(self.summary) else 5


def fatal_error(lines: Sequence[str]) -> PrintedError | None:
    """Return the likeliest root cause among the errors that the job did not outlive.

    That is Python's last error, or else the JVM's.
    """
    errors = [*reversed(list(_python_errors(lines))), *reversed(list(_jvm_errors(lines)))]
    own = {number for error in errors for number in range(error.start, error.end)}
    printed_from = [0] * (len(lines) + 1)  # How many lines of the job's own follow each.
    for number in reversed(range(len(lines))):
        is_printed = number not in own and not _AFTERMATH.match(lines[number])
        printed_from[number] = printed_from[number + 1] + is_printed
    fatal = (it for it in errors if it.summary and printed_from[it.end] <= it.longest_message)
    return next(fatal, None)


def _python_errors(lines: Sequence[str]) -> Iterator[PrintedError]:
    follows_frame = is_ignored = False
    for number, line in enumerate(lines):
        is_ignored |= line.startswith("Exception ignored ")  # As in a `__del__`, at exit.
        if follows_frame and _PYTHON_ERROR.match(line):
            following = lines[number + 1] if number + 1 < len(lines) else ""
            if "Py4JJavaError" in line and following.startswith(": "):
                yield PrintedError(following[2:], number, number + 2, number)
            else:
                yield PrintedError("" if is_ignored else line, number, number + 1, number)
            is_ignored = False
        follows_frame = line.startswith('  File "') or (follows_frame and line.startswith(" "))


def _jvm_errors(lines: Sequence[str]) -> Iterator[PrintedError]:
    outermost = None
    for number, line in enumerate(lines):
        if match := _JVM_ERROR.match(line):
            if not line.startswith("Caused by: "):
                outermost = number
            report_start = number if outermost is None else outermost
            yield PrintedError(match[1], number, number + 1, report_start)
