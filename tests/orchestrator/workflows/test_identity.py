from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orchestrator.spec.parsers import values
from orchestrator.workflows.identity import TaskTry, label_value

START = datetime(2026, 1, 31, tzinfo=UTC)
TRY = TaskTry(
    dag_id="a.b",
    task_id="c",
    run_id="run",
    run_started_at=START,
    map_index=-1,
    try_number=1,
    max_tries=2,
)


def test_a_retry_keeps_the_key_in_any_time_zone():
    elsewhere = START.astimezone(timezone(timedelta(hours=2)))
    assert replace(TRY, try_number=2, run_started_at=elsewhere).key == TRY.key


@pytest.mark.parametrize(
    "change",
    [
        {"dag_id": "a", "task_id": "b.c"},
        {"task_id": "d"},
        {"run_id": "other"},
        {"run_started_at": START + timedelta(microseconds=1)},
        {"run_started_at": None},
        {"map_index": 0},
        {"max_tries": 3},
    ],
    ids=str,
)
def test_other_work_has_another_key(change):
    assert replace(TRY, **change).key != TRY.key


@given(st.text(min_size=1))
@example("x" * 64)
@example("_private")
@example("长")
def test_a_label_holds_any_id_and_tells_it_from_others(text):
    assert values.label_value(label_value(text))
    assert label_value(f"{text}:") != label_value(f"{text}+")


def test_an_id_that_fits_is_its_own_label():
    assert label_value("Group.task_1") == "Group.task_1"
