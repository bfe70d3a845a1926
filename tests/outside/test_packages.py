"""Berth as a wheel, an sdist and a git URL, each installed afresh and used outside the checkout."""

import functools
import sys
import tarfile
import tomllib
import zipfile

import pytest

from tests.support.artifacts import write_files
from tests.support.installs import PINS, UV, check_the_demo, find_python, run, spark_env
from tests.support.programs import PYTHONS, TOOLS
from tests.support.shared import ROOT

pytestmark = pytest.mark.timeout(900)

PACKAGES = ("orchestrator", "simulator")
JUNK = (".env", "berth.db", "notes.txt", ".tools/java/bin/java", "simulator/__pycache__/x.pyc")
MIGRATE = """
import sqlalchemy, orchestrator.store.migrate as store
with sqlalchemy.create_engine("sqlite://").begin() as connection:
    store.upgrade(connection)
    print(*sqlalchemy.inspect(connection).get_table_names())
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("repository")
    run("git", "init", "--bare", folder)
    git = ("git", f"--git-dir={folder}", f"--work-tree={ROOT}")
    run(*git, "add", "--all", cwd=ROOT)
    author = ("-c", "user.name=tests", "-c", "user.email=tests@example.com")
    run(*git, *author, "commit", "--no-gpg-sign", "--no-verify", "--message=Snapshot", cwd=ROOT)
    return folder


@pytest.fixture(scope="module")
def built(repository, tmp_path_factory):
    """The sdist of an untidy clone, and the wheel that is made from that sdist."""
    clone = tmp_path_factory.mktemp("clone")
    run("git", "clone", repository, clone)
    run(UV, "build", cwd=write_files(clone, dict.fromkeys(JUNK, "junk")))
    return {kind: next(clone.glob(f"dist/*.{kind}")) for kind in ("tar.gz", "whl")}


def committed(repository, *folders):
    listing = run("git", "ls-tree", "-r", "--name-only", "HEAD", *folders, cwd=repository)
    return set(listing.splitlines())


@functools.cache
def wheelhouse():
    """pyspark is published only as source, and uv may build its 450 MB anew for each install."""
    where = (f"--wheel-dir={TOOLS / 'wheels'}", f"--constraint={PINS}")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", *where, "pyspark")
    return TOOLS / "wheels"


def install(requirement, version, folder):
    run(UV, "venv", "--python", find_python(version), folder / "venv", cwd=folder)
    python = folder / "venv" / "bin" / "python"
    sources = (f"--constraint={PINS}", f"--find-links={wheelhouse()}")
    run(UV, "pip", "install", "--python", python, *sources, requirement, cwd=folder)
    assert run(python, "--version").startswith(f"Python {version}.")
    return python.parent


def test_the_wheel_holds_every_file_of_the_packages_and_the_licence(built, repository):
    with zipfile.ZipFile(built["whl"]) as wheel:
        names = set(wheel.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert names - metadata == committed(repository, *PACKAGES)
    assert any(name.endswith("/licenses/LICENSE") for name in metadata)


def test_the_sdist_holds_no_junk(built, repository):
    with tarfile.open(built["tar.gz"]) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    top = {".gitignore", "LICENSE", "PKG-INFO", "README.md", "pyproject.toml"}
    assert names == top | committed(repository, *PACKAGES, "docs", "examples")


def test_the_pythons_that_are_claimed_are_those_that_are_tried():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    claimed = [each.split(" :: ")[-1] for each in project["classifiers"] if "Python :: 3." in each]
    assert tuple(claimed) == PYTHONS
    assert project["requires-python"] == f">={PYTHONS[0]}"


@pytest.mark.parametrize("version", PYTHONS)
def test_the_wheel_runs_the_demo(built, version, tmp_path):
    programs = install(f"{built['whl']}[local]", version, tmp_path)
    check_the_demo(programs / "berth", tmp_path, spark_env())


def test_an_install_from_a_git_url_runs_the_demo(repository, tmp_path):
    programs = install(f"spark-berth[local] @ git+{repository.as_uri()}", PYTHONS[0], tmp_path)
    check_the_demo(programs / "berth", tmp_path, spark_env())


def test_a_server_needs_no_spark_and_no_java_and_finds_its_own_files(built, tmp_path):
    programs = install(built["whl"], PYTHONS[-1], tmp_path)
    assert "pyspark" not in run(UV, "pip", "list", "--python", programs / "python")

    def bare(program, *arguments):
        env = {"PATH": str(programs), "JAVA_HOME": ""}
        return run(programs / program, *arguments, cwd=tmp_path, env=env)

    example = ROOT / "examples" / "deadlock"
    cluster = f"--cluster={example / 'cluster.yaml'}"
    job = ("local:///job.py", "--set=image=spark", "--output=json")
    assert '"succeeded"' in bare("berth", "run", *job, "--backend=simulated", cluster)
    bare("berth", "simulate", example / "workload.yaml", cluster, "--html=replay.html")
    assert "<html" in (tmp_path / "replay.html").read_text()
    assert "jobs" in bare("python", "-c", MIGRATE).split()
