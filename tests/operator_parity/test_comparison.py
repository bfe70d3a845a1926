"""The comparison sees what it should, and the manual lists what it allows."""

import copy

import pytest

from tests.operator_parity import recording
from tests.operator_parity.allowed import ALLOWED
from tests.operator_parity.comparison import assert_equal
from tests.operator_parity.executors import spark_container
from tests.operator_parity.meaning import expand
from tests.support.shared import ROOT

NAME = "template-and-fields"


def test_the_manual_has_the_same_list():
    page = (ROOT / "docs" / "manifests.md").read_text()
    section = page.partition("## Differences")[2].partition("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("| ")][1:]
    assert rows == [
        f"| {', '.join(f'`{each}`' for each in it.where)} | {it.difference} | {it.reason} |"
        for it in ALLOWED
    ]


def compare_after(edit):
    recorded = recording.read()[1][NAME]
    edit(edited := copy.deepcopy(recorded))
    assert edited != recorded
    assert_equal({NAME: recorded}, {NAME: edited})


def set_variable(outcome, place):
    spark_container(outcome["driver"])["env"].insert(place, {"name": "SPARK_USER", "value": "x"})


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (lambda it: it["executor"]["spec"].update(hostPID=True), "executor > spec > hostPID"),
        (lambda it: it["driver"]["spec"]["initContainers"].reverse(), "initContainers > 0"),
        (lambda it: set_variable(it, 99), "env > SPARK_USER"),
        (lambda it: it["driver"]["spec"]["tolerations"].pop(), "tolerations"),
        (lambda it: it["conf"].update({"spark.driver.memory": "2g"}), "spark.driver.memory"),
        (lambda it: it["objects"][-1]["spec"]["selector"].update(a="b"), "ui-svc > selects"),
        (lambda it: it["objects"].pop(), "objects > Service"),
    ],
)
def test_a_change_of_meaning_is_reported(edit, path):
    with pytest.raises(pytest.fail.Exception, match=path):
        compare_after(edit)


@pytest.mark.parametrize(
    "edit",
    [
        lambda it: it["driver"]["spec"]["volumes"].reverse(),
        lambda it: set_variable(it, 0),
        lambda it: it["conf"].update({"spark.driver.memory": "1024m"}),
    ],
)
def test_a_change_of_spelling_is_not(edit):
    compare_after(edit)


def test_references_are_expanded_as_by_the_kubelet():
    assert expand("$(A) $$(A) $$$(A) $5 $(B)", {"A": "a"}) == "a $(A) $a $5 <reference to B>"
