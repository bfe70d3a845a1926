"""Fresh environments, on each Python that Berth supports, and the demo to run in them."""

import asyncio
import csv
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from orchestrator.backends.local.installation import find_java
from tests.support import programs
from tests.support.containers import outside_env
from tests.support.shared import ROOT

UV = Path(sys.executable).with_name("uv")
PINS = ROOT / ".ci" / "constraints.txt"


def run(*command, cwd=None, env=None):
    """Return what it prints."""
    env = outside_env() | (env or {})
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def find_python(version):
    """Look among uv's, on PATH and among pyenv's, before installing conda-forge's."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    path = os.pathsep.join([os.environ["PATH"], *map(str, pyenv.glob(f"{version}.*/bin"))])
    command = [UV, "python", "find", "--system", "--no-project", version]
    env = os.environ | {"PATH": path}
    found = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return found.stdout.strip() or asyncio.run(programs.install(f"python{version}")) / "python"


def spark_env():
    """Java may be only in the tests' own environment, where a fresh one would not look."""
    quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    return {"JAVA_HOME": str(find_java(os.environ)), "SPARK_SUBMIT_OPTS": quick}


def check_the_demo(berth, folder, env):
    shutil.copytree(ROOT / "examples" / "trips", folder / "trips")
    rows = run(berth, "run", "trips/job.yaml", cwd=folder, env=env).splitlines()
    with (folder / "trips" / "data" / "trips.csv").open() as file:
        busiest = Counter(trip["station"] for trip in csv.DictReader(file)).most_common(3)
    shown = [row.rsplit(maxsplit=2)[:2] for row in rows[-3:]]
    assert shown == [[station, str(trips)] for station, trips in busiest], rows
