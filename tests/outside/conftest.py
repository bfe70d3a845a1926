import fcntl
import subprocess
import sys

import pytest

from tests.support.installs import spark_env
from tests.support.programs import TOOLS
from tests.support.shared import ROOT


@pytest.fixture(scope="session", autouse=True)
def quick_jvm():
    """Short jobs gain nothing from the optimising compiler, which takes a third of their CPU."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_SUBMIT_OPTS", spark_env()["SPARK_SUBMIT_OPTS"])
        yield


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
