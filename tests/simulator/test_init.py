import subprocess
import sys

import pytest

import simulator


def test_every_public_name_can_be_imported():
    assert all(getattr(simulator, name) for name in simulator.__all__)


def test_another_name_is_an_attribute_error():
    assert not hasattr(simulator, "Clutser")


@pytest.mark.parametrize(
    "module", ["quantity", "rules.retries", "rules.deadlines", "model.node_preference"]
)
def test_what_every_command_imports_does_not_load_numpy(module):
    code = f"import sys, simulator.{module}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
