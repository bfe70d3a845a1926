from datetime import date

import pytest

from orchestrator import InvalidInput
from orchestrator.workflows.preparing import prepare_job
from tests.support.artifacts import write_files
from tests.support.specs import MAIN, manifest_of


@pytest.fixture
def prepare(tmp_path):
    files = {"etl/job.yaml": "main: job.py\nargs: [DAY]".encode("utf-16"), "etl/job.py": ""}
    write_files(
        tmp_path, files | {"lib/job.py": "other", "two.yaml": "main: a.py\n---\nmain: b.py"}
    )

    def render(text, _file):
        return text.replace("DAY", "monday")

    return lambda job, **options: prepare_job(
        job, tmp_path, labels={"task": "t"}, render=render, **options
    )


def test_a_file_is_rendered_and_its_paths_start_from_its_folder_or_the_base(prepare):
    own, other = prepare("etl/job.yaml"), prepare("etl/job.yaml", base="lib")
    assert own.content["args"] == other.content["args"] == ["monday"]
    assert own.archive == prepare("etl/job.py").archive == prepare({"main": "etl/job.py"}).archive
    assert other.archive == prepare({"main": "job.py"}, base="lib").archive != own.archive


@pytest.mark.parametrize("job", [{"main": MAIN, "args": ["old"]}, manifest_of(), MAIN])
def test_the_tasks_arguments_overrides_and_labels_reach_any_kind_of_job(prepare, job):
    overrides = {"executor.memory": "2g", "labels": {"team": "a"}}
    prepared = prepare(job, args=(1, date(2026, 1, 31)), overrides=overrides)
    assert (prepared.archive, prepared.content["args"]) == (None, ["1", "2026-01-31"])
    assert prepared.content["labels"] == {"team": "a", "task": "t"}
    assert prepared.content["executor"]["memory"] == "2048m"
    assert overrides["labels"] == {"team": "a"}


@pytest.mark.parametrize(
    ("job", "options", "message"),
    [
        (None, {}, "^`job` is neither"),
        ("main: job.py\n", {}, "^`job` is neither"),
        ("none.yaml", {}, "none.yaml"),
        ("two.yaml", {}, "This holds 2 jobs"),
        ({"main": "none.py"}, {}, "^main: "),
        ({"main": MAIN, "labels": "a"}, {}, "^labels: "),
        (MAIN, {"args": "--day 1"}, "^`args` is not a list"),
        (MAIN, {"overrides": ["a=b"]}, "^`overrides` is not a dict"),
        (MAIN, {"overrides": {"retrys": 1}}, "retrys: There is no such field"),
    ],
)
def test_wrong_input_is_refused(prepare, job, options, message):
    with pytest.raises(InvalidInput, match=message):
        prepare(job, **options)
