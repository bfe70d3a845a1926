import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.diagnosis.driver_log import DriverLog
from tests.orchestrator.diagnosis.attempts import failure_of

SHUTDOWN = "26/01/31 12:00:00 INFO ShutdownHookManager: Deleting directory /tmp/a\n" * 500
FRAME = 'Traceback (most recent call last):\n  File "job.py", line 3, in <module>\n    run()\n'
PY4J = FRAME + "py4j.protocol.Py4JJavaError: An error occurred while calling o1.count.\n"
GENERIC = "The driver exited with status 1."
JAVA_FRAMES = "\tat org.apache.spark.Task.run(Task.scala:147)\n" * 500


@pytest.mark.parametrize(
    ("text", "code", "summary"),
    [
        (FRAME + "KeyError: 'día'\n", "driver_failed", "KeyError: 'día'"),
        (FRAME + "etl.errors.BadDay\n", "driver_failed", "etl.errors.BadDay"),
        (
            PY4J
            + ": org.apache.spark.SparkException: Job aborted: "
            + FRAME
            + "ValueError: boom\n",
            "driver_failed",
            "ValueError: boom",
        ),
        (
            PY4J + ": java.io.IOException: No space\n",
            "driver_failed",
            "java.io.IOException: No space",
        ),
        (
            PY4J + ": java.lang.OutOfMemoryError: Java heap space\n",
            "out_of_memory",
            "Java heap space",
        ),
        (FRAME + "ModuleNotFoundError: No module named 'x'\n", "missing_module", "named 'x'"),
        (
            'Exception in thread "main" a.Wrapper\n' + JAVA_FRAMES + "Caused by: a.Root: why\n",
            "driver_failed",
            "a.Root: why",
        ),
        (
            '  File "job.py", line 1\n    def (\n        ^\nSyntaxError: invalid syntax\n',
            "driver_failed",
            "SyntaxError: invalid syntax",
        ),
        ("the day must be a date\n", "driver_failed", "status 1."),
    ],
    ids=lambda value: value[-25:],
)
def test_the_headline_is_the_root_cause_however_much_noise_follows(text, code, summary):
    reason = failure_of((text + JAVA_FRAMES + SHUTDOWN).encode()).for_owner()
    assert (reason.code, reason.message.splitlines()[0].endswith(summary)) == (code, True), reason
    assert text.splitlines()[-1] in reason.message


@pytest.mark.parametrize("lines", [0, 3, 30])
def test_an_error_that_the_job_handled_is_not_what_ended_it(lines):
    handled = FRAME + "ModuleNotFoundError: No module named 'fast'\n"
    output = handled + "".join(f"row {n}\n" for n in range(lines)) + "no rows\n" + SHUTDOWN
    reason = failure_of(output.encode()).for_owner()
    said = reason.message.splitlines()
    assert (reason.code, said[0], said[-1]) == ("driver_failed", GENERIC, "no rows")


@pytest.mark.parametrize(
    "handled", [PY4J + ": a.SparkException: aborted\n", "Caused by: a.B: c\n", FRAME + "OSError\n"]
)
def test_any_kind_of_error_is_handled_if_the_job_prints_on(handled):
    reason = failure_of((handled + "working\n" * 30).encode()).for_owner()
    assert reason.message.splitlines()[0] == GENERIC


@pytest.mark.parametrize(
    ("error", "aftermath"),
    [
        ("ValueError: two", "more lines\nof its message\n"),
        ("KeyError: 1", "INFO:py4j.clientserver:Closing down clientserver connection\n"),
        ("KeyError: 1", "26/01/31 12:00:00 ERROR Utils: stop\njava.lang.InterruptedException\n"),
        ("KeyError: 1", "Exception ignored in: <function __del__>\n" + FRAME + "TypeError: a\n"),
        ("pyspark.errors.AnalysisException: no `a`", "'Project ['a]\n" + "+- Range (0, 1)\n" * 40),
    ],
)
def test_what_follows_a_fatal_error_does_not_hide_it(error, aftermath):
    reason = failure_of(f"{FRAME}{error}\n{aftermath}".encode()).for_owner()
    assert reason.message.splitlines()[0].endswith(error)


FULL_HEAP = (
    b"26/01/31 12:00:00 ERROR SparkUncaughtExceptionHandler: Uncaught exception in thread a\n"
    b"java.lang.OutOfMemoryError: Java heap space\n"
)


@pytest.mark.parametrize("after", ["", FRAME + "ConnectionRefusedError: [Errno 111]\n"])
def test_a_jvm_that_exits_for_a_full_heap_needs_no_traceback_to_say_so(after):
    reason = failure_of(FULL_HEAP, after.encode(), status=52).for_owner()
    assert (reason.code, "`driver.memory`" in reason.remedy) == ("out_of_memory", True)
    assert reason.message.splitlines()[0].endswith("Java heap space")


def test_neither_the_status_nor_the_logged_error_alone_means_a_full_heap():
    reasons = failure_of(b"no rows\n", status=52), failure_of(FULL_HEAP, b"no rows\n")
    assert [each.code for each in reasons] == ["driver_failed"] * 2


def test_a_driver_that_was_killed_is_not_told_to_mend_its_code():
    assert "SIGKILL" in failure_of(b"working\n", status=137).remedy


def test_a_progress_bar_does_not_hide_the_line_that_is_drawn_over_it():
    bar = "\r[Stage 0:>   (0 + 2) / 2]" * 500 + "\r"
    reason = failure_of(bar.encode(), b'Exception in thread "main" a.Boom\r\n').for_owner()
    assert reason.message.splitlines()[0].endswith("a.Boom")


@given(st.binary(max_size=50), st.integers(0, 200))
def test_it_does_not_matter_where_the_stream_is_cut(junk, cut):
    data = junk + b"\n" + (FRAME + "KeyError: 'día'\n").encode()
    assert failure_of(data[:cut], data[cut:]) == failure_of(data)


def test_a_working_directory_that_the_user_cannot_write_to_has_a_remedy():
    denied = 'Exception in thread "main" java.nio.file.AccessDeniedException: %s\n'
    assert (
        "supplementalGroups" in failure_of((denied % "/opt/spark/work-dir/a.jar").encode()).remedy
    )
    assert "supplementalGroups" not in failure_of((denied % "s3a://lake/a").encode()).remedy


def test_a_missing_file_may_be_an_ignored_one():
    error = "FileNotFoundError: [Errno 2] No such file or directory: 'conf/prod.json'\n"
    assert ".gitignore" in failure_of((FRAME + error).encode()).remedy


def test_a_coloured_traceback_is_read_as_a_plain_one():
    coloured = (
        b"Traceback (most recent call last):\n"
        b'  File \x1b[35m"job.py"\x1b[0m, line \x1b[35m1\x1b[0m, in \x1b[35m<module>\x1b[0m\n'
        b"\x1b[1;35mModuleNotFoundError\x1b[0m: \x1b[35mNo module named 'x'\x1b[0m\n"
    )
    (log := DriverLog()).feed(coloured)
    reason = log.failure(1).for_owner()
    assert reason.code == "missing_module"
    assert reason.message.endswith("in <module>\nModuleNotFoundError: No module named 'x'")
