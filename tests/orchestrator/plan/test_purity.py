"""A plan is a function of its inputs, and shares nothing mutable with them or with another."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

from hypothesis import given, settings

from orchestrator.backends.operator.application import render
from orchestrator.plan import make_plan, predict_pod
from tests.orchestrator.plan.strategies import configs, jobs
from tests.support.servers import config_of
from tests.support.specs import job_of


def wreck(value):
    """Change every dict and list that can be reached."""
    if dataclasses.is_dataclass(value):
        children = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        children = list(value.values())
        value.clear()
    elif isinstance(value, list):
        children = list(value)
        value.clear()
    else:
        children = value if isinstance(value, tuple) else ()
    for child in children:
        wreck(child)


@settings(max_examples=60, deadline=None)
@given(configs, jobs)
def test_a_plan_is_the_same_whatever_was_planned_before_or_beside_it(content, documents):
    alone = [make_plan(config_of(**content), job_of(**document)) for document in documents]
    shared, parsed = config_of(**content), [job_of(**document) for document in documents]
    assert [make_plan(shared, job) for job in reversed(parsed)] == alone[::-1]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda job: make_plan(shared, job), parsed * 3)) == alone * 3


@settings(max_examples=60, deadline=None)
@given(configs, jobs)
def test_changing_a_plan_changes_no_input_and_no_other_plan(content, documents):
    config, parsed = config_of(**content), [job_of(**document) for document in documents]
    twin, *plans = (make_plan(config, job) for job in [parsed[0], *parsed])
    before = deepcopy((config, parsed, plans, twin.executor))
    wreck([predict_pod(plans[0], "driver"), predict_pod(plans[0], "executor"), render(plans[0])])
    wreck(twin.driver)
    assert (config, parsed, plans, twin.executor) == before
    wreck(twin)
    assert (config, parsed, plans) == before[:3]
