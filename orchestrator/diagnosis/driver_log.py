"""Finds the cause of a failure in a driver's output, which is often the only place to show it."""

from __future__ import annotations

import re
import signal
from datetime import datetime

from orchestrator.diagnosis import memory
from orchestrator.diagnosis.last_lines import LastLines
from orchestrator.diagnosis.refusals import find_refusal, parse_refusal
from orchestrator.diagnosis.tracebacks import JAVA_EXCEPTION, fatal_error
from orchestrator.errors import Reason
from orchestrator.usage import OutOfMemory

LOST_WORKER = "Python worker exited"

_MAX_LINE_LENGTH = 2000
_LINES_KEPT, _LINES_SHOWN = 400, 10
_EXECUTORS_KEPT = 10
_KILLED_STATUS = 128 + signal.SIGKILL

_COLOUR_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]?")  # And those that move the cursor.
_NOISE = re.compile(
    r"\s*$|\s+at [\w$.<>/]+\(|\s+\.\.\. \d+ (more|common)|\s*[~^]+$|WARNING: Using incubator"
)
_CANNOT_WRITE = re.compile(
    r"AccessDeniedException: (\./|/opt/spark/work-dir/)|temp directory \(under artifacts\)"
)
_MISSING_FILE = re.compile(r"FileNotFoundError: .*: '(.+)'$|NoSuchFileException: (.+)$")
_LOST_TASK = re.compile(r"Lost task \S+ in stage .{,200}? executor (\d{1,9})\): (?!TaskKilled)")
_ABORT = re.compile("aborting job|Job aborted due to stage failure")
_UNCAUGHT_FULL_HEAP = re.compile(rf'Exception in thread "(?!main")[^"]*" ({memory.FULL_HEAP}.*)')
_EXITED_WHEN_FULL = re.compile(rf"Terminating due to ({memory.FULL_HEAP}.*)")
_FINISHED_JOB = re.compile(r"Job \d+ finished: ")
_UNREAD_RESULT = re.compile("while getting task result: .*unread block data")
_ROUTINE_RECORD = re.compile(
    r"[\d/:. -]{17,24} (INFO|DEBUG|WARN) |\{\"ts\":.*\"level\":\"(INFO|DEBUG|WARN)\""
)


class DriverLog:
    """Keeps the last lines of a driver's output, without routine logging and JVM stack frames."""

    def __init__(self) -> None:
        self._partial = b""
        self._lines = LastLines(_LINES_KEPT)
        self._is_in_record = self._is_in_logged_trace = False
        self.refusal: str | None = None  # The API server's message when it last refused Spark.
        self.refused_at: datetime | None = None  # When that was read, if it was new then.
        self.executors_with_failed_tasks: list[int] = []  # The last few, the latest first.
        self.aborted_by: int | None = None  # The executor of the task that last aborted a job.
        self.has_lost_thread = False  # To a full heap, and no Spark job has finished since.

    def feed(self, data: bytes, now: datetime | None = None) -> bool:
        """Take in more output, and return whether it may change a running job's reason.

        Leave out `now` for output that was saved earlier, whose age is not known.
        """
        *whole, rest = (self._partial + data).split(b"\n")
        self._partial, has_refusal = _after_redraws(rest)[:_MAX_LINE_LENGTH], False
        had_lost_thread = self.has_lost_thread
        for line in map(_text, whole):
            if refusal := find_refusal(line):
                has_refusal, self.refused_at = True, now
                # Each names another pod, and a job's reason should not change for that.
                if parse_refusal(refusal).code != parse_refusal(self.refusal or "").code:
                    self.refusal = None
                self.refusal = self.refusal or refusal
            self._note_failed_task(line)
            self._note_lost_thread(line)
            if not self._is_routine(line):
                self._lines.append(line)
        return has_refusal or self.has_lost_thread != had_lost_thread

    def final_error(self) -> str:
        """Return the report of the error that ended the driver, with its causes, or ""."""
        lines = self._all_lines()
        fatal = fatal_error(lines)
        return "\n".join(lines[fatal.report_start :]) if fatal else ""

    def missing_file(self) -> str | None:
        """Return the path that the driver failed to open, if that is what ended it."""
        fatal = fatal_error(self._all_lines())
        found = fatal and _MISSING_FILE.search(fatal.summary)
        return found[1] or found[2] if found else None

    def out_of_memory(self, exit_code: int | None) -> OutOfMemory | None:
        """Return the memory that ran out, if that is what ended the driver."""
        lines = self._all_lines()
        error, end = _root_cause(lines, exit_code)
        return memory.shortage_in_error(error, "\n".join(lines[:end]), "\n".join(lines[end:]))

    def failure(self, exit_code: int | None) -> Reason:
        """Explain a driver that exited with an error, by its root cause and its last lines."""
        lines = self._all_lines()
        error, end = _root_cause(lines, exit_code)
        status = f"exited with status {exit_code}" if exit_code is not None else "failed"
        headline = f"The driver {status}: {error[:500]}" if error else f"The driver {status}."
        shown = [line[:300] for line in lines[max(0, end - _LINES_SHOWN) : end]]
        message = "\n".join([headline, *(["Its last lines:", *shown] if shown else [])])
        public = f"The driver {status}."
        if (shortage := self.out_of_memory(exit_code)) or memory.is_memory_error(error):
            return Reason("out_of_memory", public, memory.remedy_for(shortage), message)
        if "ModuleNotFoundError" in error:
            remedy = (
                "Add the package to `deps.pip`. If it is your own, check that it lies within "
                "`code`, under a `pythonPath` root, and is not ignored."
            )
            return Reason("missing_module", public, remedy, message)
        if LOST_WORKER in error:
            remedy = (
                "A Python worker most often dies for want of memory, which it takes from outside "
                "the heap: raise `executor.memoryOverhead`."
            )
            return Reason("python_worker_crashed", public, remedy, message)
        remedy = "Mend the job. `berth logs` has its output."
        if _MISSING_FILE.search(error):
            remedy = (
                "Check the path. If the file is in the shipped folder, `.gitignore` or "
                "`.berthignore` may have left it out: name it in `deps.files` to ship it anyway."
            )
        if _CANNOT_WRITE.search(error):
            remedy = (
                "The pod's user can't write to the image's working directory. For the official "
                "images, add `supplementalGroups: [185]` to the pod's `securityContext`."
            )
        if _UNREAD_RESULT.search(error):
            remedy = (
                "Java reports this in place of a full heap, if that fills while the driver reads "
                "a task's result. Raise `driver.memory`, or collect less."
            )
        if exit_code == _KILLED_STATUS:
            remedy = (
                "It got SIGKILL, which most often comes from a kernel that is out of memory. "
                "Check the log of its machine, or have the driver hold less data."
            )
        return Reason("driver_failed", public, remedy, message)

    def _note_failed_task(self, line: str) -> None:
        if lost := _LOST_TASK.search(line):
            latest_first = dict.fromkeys([int(lost[1]), *self.executors_with_failed_tasks])
            self.executors_with_failed_tasks = list(latest_first)[:_EXECUTORS_KEPT]
        if self.executors_with_failed_tasks and _ABORT.search(line):
            self.aborted_by = self.executors_with_failed_tasks[0]

    def _note_lost_thread(self, line: str) -> None:
        if uncaught := _UNCAUGHT_FULL_HEAP.match(line):
            self.has_lost_thread |= memory.is_full_heap(uncaught[1])
        elif self.has_lost_thread and _FINISHED_JOB.search(line):
            self.has_lost_thread = False

    def _is_routine(self, line: str) -> bool:
        """Tell whether a line is noise, or part of a stack trace that Spark only logged."""
        follows_record, self._is_in_record = self._is_in_record, bool(_ROUTINE_RECORD.match(line))
        if follows_record and JAVA_EXCEPTION.match(line):
            self._is_in_logged_trace = True
        elif not line.startswith(("\t", "Caused by: ")):
            self._is_in_logged_trace = False
        return self._is_in_record or self._is_in_logged_trace or bool(_NOISE.match(line))

    def _all_lines(self) -> list[str]:
        return [*self._lines.to_list(), *filter(None, [_text(self._partial)])]


def _root_cause(lines: list[str], exit_code: int | None) -> tuple[str, int]:
    """Return the error that ended the driver, or "", and the number of the line after it."""
    fatal = fatal_error(lines)
    error, end = (fatal.summary, fatal.end) if fatal else ("", len(lines))
    if exit_code == memory.EXITED_WHEN_FULL_STATUS:
        for line in reversed(lines):
            if exited := _EXITED_WHEN_FULL.search(line):
                return exited[1], len(lines)
    if memory.FULL_HEAP in error:
        return error, end
    if exit_code == memory.FULL_HEAP_STATUS:
        return next((line for line in reversed(lines) if memory.FULL_HEAP in line), error), end
    # One of Spark's own threads has died of it, and the job's error is only what followed.
    uncaught = filter(None, map(_UNCAUGHT_FULL_HEAP.match, reversed(lines)))
    return next((each[1] for each in uncaught), error), end


def _text(line: bytes) -> str:
    text = _after_redraws(line)[:_MAX_LINE_LENGTH].decode(errors="replace")
    return _COLOUR_CODES.sub("", text).rstrip()


def _after_redraws(line: bytes) -> bytes:
    """Drop what a progress bar has since drawn over."""
    return line[line.rstrip(b"\r").rfind(b"\r") + 1 :]
