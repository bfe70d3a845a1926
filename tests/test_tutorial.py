"""The tutorial's laptop half, on real Spark. tests/cluster/test_tutorial.py runs the rest."""

import os
import re

import pytest

from tests.support.installs import spark_env
from tests.support.manual import blocks_of
from tests.support.tutorial import (
    CLUSTER_STEPS,
    EXAMPLE,
    LAPTOP_STEPS,
    TUTORIAL,
    Terminal,
    expected_rows,
    matches,
    rows_in,
)


@pytest.mark.long
async def test_the_job_runs_on_a_laptop_and_writes_the_right_totals(tmp_path):
    terminal = Terminal(tmp_path, KUBECONFIG=os.devnull, **spark_env())
    await terminal.follow(LAPTOP_STEPS)
    key = terminal.env["PSEUDONYM_KEY"]
    written = "".join(file.read_text() for file in terminal.example.glob("out/*.csv"))
    assert rows_in(written) == expected_rows(key)
    assert key not in terminal.printed


def test_every_command_on_the_page_is_in_one_of_the_halves():
    steps = [step for each in blocks_of(TUTORIAL) if each.language != "yaml" for step in each.steps]
    assert steps == LAPTOP_STEPS + CLUSTER_STEPS


def test_the_files_on_the_page_are_those_of_the_example():
    quoted = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL))
    assert quoted == {name: (EXAMPLE / name).read_text() for name in ("job.yaml", "berth.yaml")}


@pytest.mark.parametrize(
    ("printed", "is_match"),
    [
        ("10:11:12 running\ntotal 3 on node-1\n10:11:13 succeeded\n", True),
        ("a warning\ntotal 3 on node-1\n10:11:12 running\n10:11:13 succeeded\n", True),
        ("10:11:12 running\ntotal 4 on node-1\n10:11:13 succeeded\n", False),
        ("10:11:12 running\ntotal 3 on node-1\n10:11:13 failed\n", False),
        ("10:11:12 running\ntotal 3 on node-1\nmore\n10:11:13 succeeded\n", False),
        ("", False),
    ],
)
def test_output_may_differ_from_the_page_only_in_times_and_in_what_is_left_out(printed, is_match):
    shown = "09:00:00 running\n...\ntotal 3 on ...\n09:00:20 succeeded\n"
    assert matches(shown, printed) == is_match
