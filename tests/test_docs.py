"""The manual's examples are valid, and its links lead somewhere."""

import re
import shlex

import pytest

from orchestrator.cli import main
from orchestrator.plan import make_plan
from orchestrator.spec import read_config, read_jobs
from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_example_job_plans_under_each_example_config():
    (job,) = read_jobs(blocks("docs/jobs.md", "yaml")[0].encode()).jobs
    configs = [read_config(text.encode()) for text in blocks("docs/config.md", "yaml")]
    assert [each.warnings for each in configs] == [(), ()]
    assert all(make_plan(each.config, job).instances == 4 for each in configs)


def test_the_readmes_refusal_is_what_berth_prints(monkeypatch, capsys):
    cd, command, shown = blocks("README.md", "console")[0].split("\n", 2)
    monkeypatch.chdir(ROOT / cd.removeprefix("$ cd "))
    with pytest.raises(SystemExit, match="1"):
        main(shlex.split(command)[2:])
    assert capsys.readouterr().out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / file if file else page).read_text(), re.M)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
        ]
