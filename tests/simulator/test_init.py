import subprocess
import sys

import simulator


def test_every_public_name_can_be_imported():
    assert all(getattr(simulator, name) for name in simulator.__all__)


def test_reading_a_quantity_does_not_load_numpy():
    code = "import sys, simulator.quantity; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
