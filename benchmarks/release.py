"""The first release's own code, as a baseline."""

from __future__ import annotations

import subprocess
from pathlib import Path

from tests.support.shared import ROOT

COMMIT = "860a074"


def extract_release(folder: Path) -> Path | None:
    """Write the release's packages to a new folder, or return None without the git history."""
    command = "git", "-C", str(ROOT), "archive", COMMIT, "orchestrator", "simulator"
    try:
        archive = subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder
