import fcntl
import subprocess
import sys

import pytest

from tests.support.programs import TOOLS
from tests.support.shared import ROOT


@pytest.fixture(scope="session")
def python():
    """The interpreter of an environment with Airflow, Livy's clients and Berth's dependencies."""
    folder = TOOLS / "livy-clients-{}.{}".format(*sys.version_info)
    uv, python = (sys.executable, "-m", "uv", "--quiet"), folder / "bin" / "python"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / "livy-clients.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not python.exists():
            subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        pins = ROOT / ".ci" / "livy-clients.txt"
        subprocess.run([*uv, "pip", "sync", "--python", python, pins], check=True)
    return python
