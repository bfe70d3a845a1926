"""Finds the error that ended a driver, among those that it printed.

A handled error is printed just like a fatal one. What tells them apart is that the job carries on
printing after it, beyond what could be the rest of the error's own message.

Python's traceback goes to stdout, and Spark's log to stderr. A container's runtime merges the two
line by line, in no set order, so any line of the log may fall between two of a traceback.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# Python's errors have dotted names too, so Java's are told by how its packages begin.
JAVA_EXCEPTION = re.compile(
    r"([a-z]{2}|com|net|org|javax?|jdk|sun|scala|software|shaded|okhttp3)(\.[\w$]+){2,}(:|$)"
)

_PYTHON_ERROR = re.compile(r"[A-Za-z_][\w.]*(:.*)?$")
_NAMED_AS_ERROR = re.compile(r"[\w.]+(Error|Exception)(:|$)")
_MOST_LINES_BETWEEN = 20  # Of the log's, between two that follow each other in a traceback.
_LOGGED_ERROR = r"Caused by: |(Driver|JVM) stacktrace:|[\d/:. -]{17,24} ERROR |\{\"ts\":"
_FROM_THE_JVM = re.compile(rf"{_LOGGED_ERROR}|{JAVA_EXCEPTION.pattern}")
_JVM_ERROR = re.compile(r'(?:Exception in thread "main" |Caused by: |Error: )(.+)')
# What follows a fatal error too: the rest of its report, and the noise of shutting down.
_AFTERMATH = re.compile(
    rf"\s|[:+=]|{_LOGGED_ERROR}|Traceback \(|Exception (in thread|ignored) "
    r"|([a-z]\w*\.){2,}[\w$]+(:|$)|.*(py4j|Closing down clientserver)"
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
    last_frame = None
    for number, line in enumerate(lines):
        if _FROM_THE_JVM.match(line):
            continue
        is_ignored |= line.startswith("Exception ignored ")  # As in a `__del__`, at exit.
        # The log quotes workers' tracebacks and SQL, which nothing tells from the job's output.
        is_near_frame = last_frame is not None and number - last_frame <= _MOST_LINES_BETWEEN
        pattern = _PYTHON_ERROR if follows_frame else _NAMED_AS_ERROR
        if is_near_frame and pattern.match(line):
            start, summary = _summary_of(lines, number)
            yield PrintedError("" if is_ignored else summary, start, start + 1, number)
            is_ignored = False
        follows_frame = line.startswith('  File "') or (follows_frame and line.startswith(" "))
        last_frame = number if follows_frame else last_frame


def _summary_of(lines: Sequence[str], number: int) -> tuple[int, str]:
    """Return the line that says what a Python error is. For Py4J's, that is Java's exception."""
    if "Py4JJavaError" in lines[number]:
        for later, line in enumerate(lines[number : number + _MOST_LINES_BETWEEN], number):
            if line.startswith(": "):
                return later, line[2:]
    return number, lines[number]


def _jvm_errors(lines: Sequence[str]) -> Iterator[PrintedError]:
    outermost = None
    for number, line in enumerate(lines):
        if match := _JVM_ERROR.match(line):
            if not line.startswith("Caused by: "):
                outermost = number
            report_start = number if outermost is None else outermost
            yield PrintedError(match[1], number, number + 1, report_start)
