import asyncio
import json
import logging
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import structlog
from structlog.testing import capture_logs

from orchestrator import Client, InvalidInput
from orchestrator.telemetry import logs
from tests.support.servers import BERTH
from tests.support.specs import MAIN


async def test_a_server_logs_each_change_of_a_job_as_json_with_its_id(snapshot, tmp_path):
    flags = "--backend=simulated", "--cluster", snapshot, "--data-dir", tmp_path, "--job-seconds=0"
    process = await asyncio.create_subprocess_exec(
        *BERTH, "serve", "--port=0", *flags, stderr=subprocess.PIPE
    )
    try:
        url = json.loads(await process.stderr.readline())["url"]
        async with Client(url) as client:
            job = await client.wait((await client.submit({"main": MAIN, "name": "etl"})).id)
    finally:
        process.terminate()
    lines = [json.loads(line) for line in (await process.communicate())[1].splitlines()]
    assert [(each["job"], each["name"], each["state"]) for each in lines] == [
        (job.id, "etl", state) for state in ("queued", "starting", "running", "succeeded")
    ]


def test_a_log_that_no_one_reads_drops_lines_rather_than_block_and_then_says_so():
    reading, writing = os.pipe()
    outlet, count = (
        logs.BackgroundWriter(writing),
        200_000,
    )  # More than a pipe and the outlet can hold.
    with capture_logs() as said, os.fdopen(reading) as pipe, ThreadPoolExecutor(1) as thread:
        for _ in range(count):
            outlet.msg("a line")
        text = thread.submit(pipe.read)
        while outlet._dropped:
            outlet.msg("a line")
            count += 1
        outlet.close()
        os.close(writing)
        written = len(text.result().splitlines())
    assert 0 < sum(each["count"] for each in said) == count - written


def test_a_wrong_setting_is_refused():
    with (
        pytest.raises(InvalidInput, match="BERTH_LOG_LEVEL is 'loud'"),
        logs.logging_to_stderr({"BERTH_LOG_LEVEL": "loud"}, is_server=True),
    ):
        pass


def test_a_librarys_error_is_a_line_of_json_too(capfd):
    with logs.logging_to_stderr({"BERTH_LOG_FORMAT": "json"}, is_server=False):
        logging.getLogger("asyncio").error("a task failed", exc_info=ValueError("why"))
    line = json.loads(capfd.readouterr().err)
    assert (line["logger"], line["exception"]) == ("asyncio", "ValueError: why")


def test_an_error_about_a_job_is_logged_without_its_text(capfd):
    private = "Jane Doe"
    with logs.logging_to_stderr({"BERTH_LOG_FORMAT": "json"}, is_server=False):
        try:
            int(private)
        except ValueError:
            structlog.get_logger().exception("cannot follow the job", job="j1")
    line = capfd.readouterr().err
    assert private not in line
    assert json.loads(line)["exception"].endswith("int(private)\nValueError")
