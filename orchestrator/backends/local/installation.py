"""Finds Java and Spark on this machine, or says how to get them."""

from __future__ import annotations

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import BerthError

MIN_JAVA = 17
_GET_JAVA = (
    "Install one with `apt install openjdk-17-jre-headless`, `brew install openjdk@17` or "
    "`conda install -c conda-forge openjdk=17`, and put it on PATH or set JAVA_HOME."
)


class NotInstalled(BerthError):
    status = 422


@dataclass(frozen=True)
class Installation:
    java_home: Path
    spark_home: Path


def find_installation(environ: Mapping[str, str]) -> Installation:
    return Installation(find_java(environ), _find_spark(environ))


def find_java(environ: Mapping[str, str]) -> Path:
    too_old = None
    for java in _java_programs(environ):
        home, version = _describe(java)
        if version >= MIN_JAVA:
            return home
        too_old = too_old or (version and f"{java} is Java {version}")
    message = f"Spark needs Java {MIN_JAVA} or later, and {too_old or 'there is none here'}."
    raise NotInstalled(message, remedy=_GET_JAVA, code="no_java")


def _java_programs(environ: Mapping[str, str]) -> Iterator[Path]:
    candidates = (
        environ.get("JAVA_HOME") and f"{environ['JAVA_HOME']}/bin/java",
        shutil.which("java", path=environ.get("PATH", "")),
        f"{sys.prefix}/lib/jvm/bin/java",  # Where conda puts it, and `make` too.
    )
    yield from (Path(each) for each in candidates if each and shutil.which(each))


def _describe(java: Path) -> tuple[Path, int]:
    """Return its home and its major version, which is 0 if it doesn't run."""
    home = java.resolve().parents[1]
    try:
        settings = (home / "release").read_text()  # Far quicker than starting a JVM to ask.
    except OSError:
        command = [str(java), "-XshowSettings:properties", "-version"]
        settings = subprocess.run(command, capture_output=True, text=True, check=False).stderr
        if match := re.search(r"java\.home = (.+)", settings):
            home = Path(match[1])
    version = re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', settings)
    return home, int(version[1]) if version else 0


def _find_spark(environ: Mapping[str, str]) -> Path:
    package = importlib.util.find_spec("pyspark")  # Importing it would take a third of a second.
    homes = [environ.get("SPARK_HOME"), *((package and package.submodule_search_locations) or ())]
    for home in filter(None, homes):
        if Path(home, "bin", "spark-submit").is_file():
            return Path(home).resolve()
    remedy = "Install Berth with its `local` extra, or run `pip install pyspark`."
    raise NotInstalled("The `local` backend needs Spark.", remedy=remedy, code="no_spark")
