import sys

import pytest

from orchestrator.backends.local.installation import NotInstalled, find_java
from tests.support.artifacts import write_files


def java_home(folder, files):
    write_files(folder, {"bin/java": "#!/bin/sh\nexit 1", **files})
    (folder / "bin" / "java").chmod(0o755)
    return folder


@pytest.fixture(autouse=True)
def no_java_beside_python(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))


def test_with_no_java_it_says_how_to_get_one():
    with pytest.raises(NotInstalled, match="there is none here") as error:
        find_java({"PATH": ""})
    assert "openjdk-17" in error.value.remedy


def test_an_old_java_is_named_and_passed_over_for_a_newer_one(tmp_path):
    old = java_home(tmp_path / "old", {"release": 'JAVA_VERSION="1.8.0_402"'})
    shim = java_home(
        tmp_path / "shim",
        {"bin/java": "#!/bin/sh\necho 'java.home = /jdk\nopenjdk version \"21.0.1\"' >&2"},
    )
    with pytest.raises(NotInstalled, match="is Java 8"):
        find_java({"JAVA_HOME": str(old), "PATH": ""})
    assert str(find_java({"JAVA_HOME": str(old), "PATH": str(shim / "bin")})) == "/jdk"
