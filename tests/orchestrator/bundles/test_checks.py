import subprocess
import sys

import pytest

from orchestrator.bundles import check_contents
from orchestrator.bundles.preloaded import PRELOADED
from tests.support.artifacts import SPARK_HOME
from tests.support.specs import job_of, plan_of, refusal_of


def check(*files, **fields):
    fields = {"main": "job.py", **fields}
    return check_contents(job_of(**fields), plan_of(**fields).python_path, {fields["main"], *files})


def test_preloaded_lists_every_module_that_sparks_worker_imports():
    libraries = [str(each) for each in (SPARK_HOME / "python" / "lib").glob("*.zip")]
    script = f"import sys; sys.path[:0] = {libraries}; import pyspark.daemon; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-S", "-c", script], text=True).split()
    assert {name.partition(".")[0] for name in loaded if not name.startswith("_")} <= PRELOADED


@pytest.mark.parametrize(
    ("file", "fields"),
    [
        ("random.py", {}),
        ("json/__init__.py", {}),
        ("src/types.py", {"pythonPath": ["src"]}),
        ("jobs/logging.py", {"main": "jobs/job.py"}),
        ("lib/queue.py", {"deps": {"pyFiles": ["lib/queue.py"]}}),
    ],
)
def test_a_module_that_cannot_be_shipped_is_named(file, fields):
    assert f"{file} can't be shipped" in refusal_of(check, file, **fields)


def test_the_same_names_are_fine_where_they_shadow_nothing():
    assert check("test.py", "etl/random.py", "etl/__init__.py", "json/data.txt", "types.txt") == []


def test_a_namespace_package_that_the_standard_library_hides_draws_a_warning():
    (warning,) = check("test/helpers.py", "test/more.py")
    assert "`import test` finds the standard library's" in warning.problem


def test_main_and_the_import_roots_must_be_in_the_bundle():
    job = job_of(main="etl.py", pythonPath=["src", "../lib"])
    said = refusal_of(check_contents, job, (), {"app/etl.py"})
    assert "Did you mean app/etl.py?" in said
    assert "pythonPath[0]" in said
    assert "pythonPath[1]" in said


def test_a_dependency_that_takes_a_shipped_files_name_draws_a_warning():
    files = "app.conf", "prod/app.conf"
    (warning,) = check(*files, deps={"files": ["prod/app.conf"]})
    assert "`code/app.conf`" in warning.fix
    assert check(*files, deps={"files": ["./app.conf", "prod/app.conf#prod.conf"]}) == []


def test_a_folder_named_code_draws_a_warning_only_if_a_path_has_two_meanings():
    (warning,) = check("app.conf", "code/app.conf")
    assert "`code/app.conf` opens app.conf" in warning.problem
    assert check("app.conf", "code/other.conf", "README.md", "code/README.md") == []
