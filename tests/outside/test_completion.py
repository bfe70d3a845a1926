"""Presses Tab in real shells, set up as the manual says."""

import asyncio
import os
import re
import sys
from pathlib import Path

import pytest

from tests.support import programs
from tests.support.shared import ROOT
from tests.support.terminals import terminal

FLAGS = {"bash": ["--norc"], "zsh": ["-f"], "fish": ["--no-config"]}


@pytest.fixture(scope="module")
def path():
    shells = asyncio.run(programs.install("shells"))
    return os.pathsep.join(map(str, (Path(sys.executable).parent, shells, os.environ["PATH"])))


@pytest.mark.parametrize("shell", FLAGS)
def test_tab_completes_commands_flags_choices_and_files(shell, path, tmp_path):
    setup = re.search(rf"\| {shell} \|.*?\| `(.*)` \|", (ROOT / "docs/api.md").read_text())[1]
    (tmp_path / "nightly.yaml").write_text("main: local:///job.py")
    env = {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}
    with terminal(shell, *FLAGS[shell], "-i", env=env, cwd=tmp_path) as screen:
        screen.type("autoload compinit; compinit -u\n" if shell == "zsh" else "")
        screen.type(setup.replace("\\|", "|") + "; echo REA''DY\n")
        screen.read(until="READY")
        screen.type("berth rend\tnigh\t--outp\tjs\t--executor-memo\t3g; echo DO''NE\n")
        assert '"memory":"3072m"' in screen.read(until="DONE")
        screen.type("berth spark-s\t--executor-memo\t0 nigh\t; echo OV''ER\n")
        assert "--executor-memory: '0' is not a positive number" in screen.read(until="OVER")
