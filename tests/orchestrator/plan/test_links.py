"""The commands run in a real shell, in folders that stand for a pod's."""

import subprocess
import sys

import pytest

from orchestrator.plan import links
from orchestrator.plan.staging import LINKS
from tests.support.artifacts import write_files
from tests.support.specs import plan_of

AWKWARD = ["-rf", "two words", "*", "[a]", "back\\nslash", "$(id)", "it's", "é", ".a", "..b"]


def working_dirs(tmp_path, files, **fields):
    """Return the driver's and an executor's, once Spark has unpacked the bundle in them."""
    plan = plan_of(**{"main": "job.py", "bundle": "0" * 64, **fields})
    code = write_files(tmp_path / "inbox" / "code", {name: name for name in files})
    driver, executor = tmp_path / "driver", tmp_path / "executor"
    lines = [
        links.FUNCTIONS,
        links.link_for_driver(plan, str(code), str(driver)),
        *links.pack_for_executors(plan, str(code), "code", str(code.parent)),
        links.link_folder_named_code(str(code)),
    ]
    for _ in range(2):  # The kubelet may run an init container again.
        subprocess.run(["sh", "-euc", "\n".join(lines)], check=True)
    executor.mkdir()
    subprocess.run(["tar", "-xf", code.parent / LINKS], cwd=executor, check=True)
    for folder in (driver, executor):
        (folder / "code").symlink_to(code)
    return driver, executor


def test_every_name_opens_its_file(tmp_path):
    files = ["job.py", "conf/prod.json", "pkg/__init__.py", *AWKWARD]
    for folder in working_dirs(tmp_path, files):
        assert [(folder / name).read_text() for name in files] == files


def test_the_names_that_spark_writes_to_are_left_to_it(tmp_path):
    files = [
        "app.jar",
        "a b.txt",
        "b.txt",
        "alias",
        "model",
        "model.tgz",
        "lib.jar",
        "site-packages",
    ]
    deps = {
        "files": ["https://example.com/a%20b.txt?v=1", "b.txt#alias"],
        "archives": ["model.tgz#model"],
        "jars": ["local:///opt/lib.jar"],
        "pip": ["six"],
    }
    driver, executor = working_dirs(tmp_path, files, main="app.jar", deps=deps)
    assert {name for name in files if (driver / name).exists()} == {"b.txt", "model.tgz"}
    assert {name for name in files if (executor / name).exists()} == {"alias", "model.tgz"}


def test_hadoop_conf_stays_off_the_class_path(tmp_path):
    for folder in working_dirs(tmp_path, ["job.py", "core-site.xml", "pom.xml"]):
        assert [each.name for each in folder.glob("*.xml")] == ["pom.xml"]


@pytest.mark.parametrize("file", ["email.py", "email/__init__.py"])
def test_a_worker_imports_nothing_from_outside_the_import_roots(tmp_path, file):
    files = ["src/job.py", file, "email/template.txt"]
    _, executor = working_dirs(tmp_path, files, main="src/job.py", pythonPath=["src"])
    subprocess.run([sys.executable, "-E", "-c", "import email.utils"], cwd=executor, check=True)
    assert (executor / "email/template.txt").read_text() == "email/template.txt"


def test_a_shipped_folder_named_code_shares_that_name_with_the_bundle(tmp_path):
    files = ["job.py", "top.txt", "code/inner.txt", "code/pkg/__init__.py", "code/pkg/data.txt"]
    for folder in working_dirs(tmp_path, [*files, "code/types.py"]):
        opened = ("code/top.txt", "code/inner.txt", "code/pkg/data.txt")
        assert [(folder / name).read_text() for name in opened] == ["top.txt", *opened[1:]]
        assert not (folder / "code/types.py").exists()  # It would be in an import root.
