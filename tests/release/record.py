"""Pins a release: `python -m tests.release.record CHECKOUT`.

CHECKOUT holds the release's source. Its surface, and databases that its own server writes, go to
`tests/data/releases/VERSION`. The tests here then hold all later code to every such folder. Record
a release once, and never edit what was recorded to make a test pass.
"""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import yaml

from tests.release import codes, http_surface, python_surface, record_data
from tests.release.compatibility import without_empty_parts
from tests.release.releases import RELEASES_FOLDER


async def record(checkout, scratch):
    version = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    (folder := RELEASES_FOLDER / version).mkdir(parents=True)
    await record_surface(checkout, folder, scratch)
    await record_data.record_all(folder, scratch)


async def record_surface(checkout, folder, scratch):
    surface = {
        **_python_surface(),
        **await http_surface.describe(scratch),
        "codes": codes.codes_in(checkout),
        "environment variables": codes.variables_in(checkout),
    }
    text = yaml.safe_dump(
        without_empty_parts(surface), default_flow_style=None, sort_keys=False, width=100
    )
    (folder / "surface.yaml").write_text(f"# Written by tests/release/record.py.\n{text}")


def _python_surface():
    return json.loads(subprocess.check_output([sys.executable, python_surface.__file__]))


def main(checkout):
    for name in [name for name in os.environ if name.startswith("BERTH_")]:
        del os.environ[name]
    # From here on, every child process imports the release's code in place of this checkout's.
    os.environ |= {"PYTHONPATH": str(checkout), "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        asyncio.run(record(checkout, Path(scratch)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
