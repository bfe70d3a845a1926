"""Every example in the manual is run or, where it can't be, validated. Links lead somewhere.

To cover a new kind of example, add its language to RULES, its kind of file to `check_yaml`, or its
program to PROGRAMS. A YAML example that starts with `# NAME.yaml` is saved under that name, for the
page's other examples to use.

The tutorial's commands build on each other, so here they are only parsed. test_tutorial.py and
cluster/test_tutorial.py run them in order.
"""

import ast
import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import pytest_asyncio
import yaml
from cyclopts import CycloptsError

from orchestrator import BerthError
from orchestrator.cli.commands import app
from orchestrator.cli.spark_submit import grammar
from orchestrator.plan import make_plan
from orchestrator.schedule_status import MissedSlots
from orchestrator.spec import Config, read_config, read_jobs
from orchestrator.status import Event
from orchestrator.workloads import read_workload
from simulator import Cluster
from tests.support.manual import BLOCKS, PAGES, Block, blocks_of, commands_in
from tests.support.servers import server_process
from tests.support.shared import ROOT
from tests.support.specs import job_of, node
from tests.support.tutorial import TUTORIAL

EXAMPLES = ROOT / "examples"
USUAL_SERVER = "http://127.0.0.1:8765"
# Lines that need a cluster, a database or a certificate are parsed, and not run.
NEEDS_MORE = re.compile(
    r"--backend[ =](direct|operator)|--kubeconfig|berth (doctor|snapshot)|--tls-cert|example\.com"
)
# What the Python examples take as given.
PROLOGUE = """
import yaml
objects = [o for d in yaml.safe_load_all(open("cluster.yaml")) for o in d.get("items", [d])]
pod, driver_pod, executor_pod = (
    {"metadata": {"name": name}, "spec": {"containers": [{"name": "spark"}]}} for name in "abc"
)
"""
EPILOGUE = """
[test() for name, test in list(globals().items()) if name.startswith("test_")]
"""


@dataclass(frozen=True)
class Workspace:
    """A reader's folder, with the files that the manual speaks of, and a real server."""

    folder: Path
    server: str

    def run(self, *command, with_server=True):
        env = os.environ | ({"BERTH_SERVER": self.server} if with_server else {})
        return subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def server(tmp_path_factory):
    flags = (
        "--backend=simulated",
        "--cluster",
        EXAMPLES / "deadlock/cluster.yaml",
        "--job-seconds=0",
    )
    async with server_process(*flags, "--data-dir", tmp_path_factory.mktemp("server")) as (_, url):
        yield url


@pytest.fixture
def workspace(block, server, tmp_path, monkeypatch):
    folder = shutil.copytree(EXAMPLES / "placement", tmp_path / "workspace")
    shutil.copytree(EXAMPLES, folder / "examples")
    (folder / "workload.yaml").write_text("jobs: [{duration: 1m, job: {main: job.py}}]")
    (folder / "job.py").write_text("print('hello')\n")
    (folder / "job.yaml").write_text("{main: job.py, image: 'spark:4.0.0'}\n")
    for each in blocks_of(block.page):
        if named := re.match(r"# ([\w-]+\.yaml)\n", each.text):
            (folder / named[1]).write_text(each.text)
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.startswith("BERTH_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("KUBECONFIG", os.devnull)
    return Workspace(folder, server)


def check_yaml(block, workspace):
    if block.text.startswith("# types.yaml"):
        assert read_config(b"instanceTypes: types.yaml").config.catalogue
        return
    data, keys = block.text.encode(), next(yaml.safe_load_all(block.text)).keys()
    chart = yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text())
    if keys & {"main", "kind"}:
        file = read_jobs(data)
        assert all(make_plan(Config(), job) for job in file.jobs)
    elif "jobs" in keys:
        file = read_workload(data, "", Config(), Cluster.from_objects(map(node, "ab")))
    elif keys <= chart.keys() and not keys <= {"database", "tls"}:
        values = yaml.safe_load(block.text)
        for name, given in values.items():
            if name != "config" and isinstance(given, dict) and chart[name]:
                assert given.keys() <= chart[name].keys()
        file = read_config(yaml.safe_dump(values.get("config", {})).encode())
    else:
        file = read_config(data)
        assert make_plan(file.config, job_of())
    assert not file.warnings


def check_python(block, workspace):
    ast.parse(block.text)
    if "airflow" not in block.text:  # tests/outside runs those, where Airflow is installed.
        done = workspace.run(sys.executable, "-c", PROLOGUE + block.text + EPILOGUE)
        assert (done.returncode, done.stderr) == (0, "")


def check_notification(block, workspace):
    """The manual's JSON is the body of a notification, with every field that one has."""
    content = json.loads(block.text)
    model = MissedSlots if "slot" in content else Event
    assert model.model_validate(content).model_dump(mode="json") == content


def check_berth(arguments):
    if arguments[:1] == ["spark-submit"]:
        grammar.parse(arguments[1:])
    else:
        app.parse_args(arguments, exit_on_error=False)


def check_make(arguments):
    subprocess.run(["make", "--dry-run", *arguments], cwd=ROOT, check=True, capture_output=True)


def check_paths(arguments):
    """Check that the files given to a program exist, where they are paths in the checkout."""
    for path in (each.partition("::")[0] for each in arguments if "/" in each):
        assert (ROOT / path).exists() or not (ROOT / (path.partition("/")[0] or "-")).is_dir(), path


# An example is run if all its programs are in LOCAL. The other programs need more than a test has,
# or are what runs the tests, so only their arguments are checked.
LOCAL = {"berth": check_berth} | dict.fromkeys(("cd", "curl", "echo", "export"), check_paths)
PROGRAMS = {
    **LOCAL,
    "make": check_make,
    "run": lambda command: PROGRAMS[command[0]](command[1:]),  # On the one-node cluster.
    **dict.fromkeys(("pg_dump", "pg_restore", "sqlite3", "umask"), check_paths),
    **dict.fromkeys(("docker", "git", "helm", "kubectl", "pip", "pytest", "python"), check_paths),
}


def check_shell(block, workspace):
    assert block.steps
    subprocess.run(["bash", "-n", "-c", "\n".join(line for line, _ in block.steps)], check=True)
    commands = [words for line, _ in block.steps for words in commands_in(line)]
    programs = [Path(words[0]).name for words in commands]
    for program, words in zip(programs, commands, strict=True):
        assert program in PROGRAMS, f"No rule covers the program {program}."
        PROGRAMS[program](words[1:])
    if LOCAL.keys() >= set(programs) and block.page != TUTORIAL:
        run_steps([step for step in block.steps if not NEEDS_MORE.search(step[0])], workspace)


def run_steps(steps, workspace):
    earlier = ["set -eo pipefail"]
    for line, shown in steps:
        line = line.replace(USUAL_SERVER, workspace.server)
        assert not re.search(r"https?://", line.replace(workspace.server, "")), (
            "Use the usual server."
        )
        if line.startswith(("cd ", "export ")):
            earlier.append(line)
        elif line.startswith("berth serve"):
            asyncio.run(start_and_stop(next(commands_in(line))[2:], workspace))
        else:
            script = "\n".join([*earlier, line])
            done = workspace.run("bash", "-c", script, with_server=not line.startswith("berth run"))
            # An example that shows its output may be of a job that doesn't fit, which exits with 1.
            assert done.returncode in ((0, 1) if shown else (0,)), done.stdout + done.stderr
            assert shown in (None, done.stdout), done.stdout


async def start_and_stop(flags, workspace):
    for file in (workspace.folder / each for each in flags if each.endswith(".yaml")):
        assert "notify" not in file.read_text(), "No example may start a server that notifies."
    async with server_process(*flags, "--data-dir", workspace.folder.parent / "served") as (
        process,
        _,
    ):
        pass
    assert process.returncode == 0


def check_diagram(block, workspace):
    assert re.search("->|[─│]", block.text), "Only a diagram may have no language."


RULES = {
    "": check_diagram,
    "console": check_shell,
    "json": check_notification,
    "python": check_python,
    "sh": check_shell,
    "yaml": check_yaml,
}


def check(block, workspace):
    assert block.language in RULES, f"No rule covers {block.language} examples."
    RULES[block.language](block, workspace)


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_example(block, workspace):
    check(block, workspace)


@pytest.mark.parametrize(
    "block",
    [
        Block(PAGES[0], 0, language, f"{text}\n")
        for language, text in [
            ("toml", "a = 1"),
            ("", "berth list"),
            ("yaml", "{main: job.py, retrys: 1}"),
            ("yaml", "{unheard: of}"),
            ("json", '{"id": 1, "jobId": "a", "name": "a", "state": "failed", "time": 0}'),
            ("yaml", "{replicas: 2, tls: {misspelt: a}}"),
            ("python", "def test_it(): assert False"),
            ("sh", "unheard-of"),
            ("sh", "echo $(berth snapshot --misspelt)"),
            ("sh", "make misspelt"),
            ("sh", "helm install berth deploy/misspelt"),
            ("sh", "berth status none"),
            ("console", "$ echo one\ntwo"),
        ]
    ],
    ids=lambda block: block.text.strip(),
)
def test_a_wrong_or_uncovered_example_fails(block, workspace):
    with pytest.raises((AssertionError, BerthError, CycloptsError, subprocess.CalledProcessError)):
        check(block, workspace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_fence_is_an_example(page):
    assert len(re.findall("^[ >]*(?:```|~~~)", page.read_text(), re.M)) == 2 * len(blocks_of(page))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
