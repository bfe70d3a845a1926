"""Installs a JDK into this virtual environment, unless the machine has Java 17 or later."""

import asyncio
import contextlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from orchestrator.backends.local.installation import NotInstalled, find_java
from tests.support import programs


def jdk_home():
    """Return the home of a JDK, and install one if the machine's Java has no compiler."""
    with contextlib.suppress(NotInstalled):
        if ((home := find_java(os.environ)) / "bin" / "javac").exists():
            return home
    return _install_jdk()


def _install_jdk():
    with ThreadPoolExecutor(1) as thread:  # The caller's own thread may be running a loop.
        return thread.submit(asyncio.run, programs.install("java")).result().parent / "lib" / "jvm"


if __name__ == "__main__":
    try:
        find_java(os.environ)
    except NotInstalled as missing:
        print(f"==> {missing.message} Fetching a JDK (about a minute)", file=sys.stderr)
        link = Path(sys.prefix, "lib", "jvm")
        link.unlink(missing_ok=True)
        link.symlink_to(_install_jdk())
