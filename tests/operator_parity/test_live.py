"""The real operator and its webhook, given each manifest as it is, and then through Berth."""

import os
import subprocess
import sys

import pytest

from tests.operator_parity import recording
from tests.operator_parity.allowed import OPERATOR
from tests.operator_parity.comparison import assert_alike, assert_equal
from tests.support.shared import ROOT

pytestmark = [
    pytest.mark.long,
    pytest.mark.timeout(1800),
    pytest.mark.skipif(
        not os.environ.get("SPARK_OPERATOR"),
        reason="needs the Kubeflow operator v2.5.2: set SPARK_OPERATOR to the path of its binary",
    ),
]


def run_operator(folder, *flags):
    file = folder / "outcomes.jsonl.gz"
    command = [sys.executable, "-m", "tests.operator_parity.record", "--out", file, *flags]
    subprocess.run(command, cwd=ROOT, check=True)
    return recording.read(file)[1]


def test_the_recording_is_still_true(tmp_path):
    assert_equal(recording.read()[1], run_operator(tmp_path))


def test_the_operator_backend_gets_the_same_pods_conf_and_objects(tmp_path):
    assert_alike(*recording.read(), run_operator(tmp_path, "--through-berth"), OPERATOR)
