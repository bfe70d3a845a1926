import orjson
from hypothesis import given, settings

from orchestrator.plan import Attempt, explain, make_plan
from orchestrator.plan.serialization import plan_from_json, plan_to_json
from tests.orchestrator.plan.strategies import configs, jobs
from tests.support.servers import config_of
from tests.support.shared import ROOT
from tests.support.specs import job_of, plan_of

STORED = ROOT / "tests/data/plan-of-schema-0002.json"


def through_json(plan):
    return plan_from_json(orjson.loads(orjson.dumps(plan_to_json(plan))))


def plan_with_every_part():
    return plan_of(
        {"buckets": {"lib": {}}, "pipIndex": "https://packages.example.com/simple"},
        Attempt("j1", 2, on_demand=True, driver_node="a", sizes={"spark.driver.memory": "900m"}),
        sizing="auto",
        main="job.py",
        bundle="0" * 64,
        args=["--day", "1"],
        deps={"pyFiles": ["s3a://lib/a.zip"], "packages": ["a:b:1"], "pip": ["six"]},
        env={"KEY": {"secret": "db", "key": "password"}},
        imagePullSecrets=["registry"],
        operator={"batchScheduler": "volcano"},
        timeout="1h",
    )


@settings(max_examples=60, deadline=None)
@given(configs, jobs)
def test_every_plan_comes_back_equal_and_each_of_its_values_has_a_source(content, documents):
    config, attempt = config_of(**content), Attempt("j1", driver_node="a")
    for job in (job_of(**document) for document in documents):
        plan = make_plan(config, job, attempt)
        back = through_json(plan)
        assert (back, back.digest, back.shape) == (plan, plan.digest, plan.shape)
        assert all(origin.source for origin in explain(config, job, attempt))


def test_files_and_the_preferred_node_come_back():
    back = through_json(plan := plan_with_every_part())
    assert (back, back.attempt.driver_node) == (plan, "a")


def test_a_plan_that_was_stored_earlier_opens_whole():
    stored = orjson.loads(STORED.read_bytes())
    now = orjson.loads(orjson.dumps(plan_to_json(plan := plan_from_json(stored))))
    assert {key: now[key] for key in stored} == stored
    assert (plan.staging.downloads[0].key, plan.executor.size.memory_mib) == ("a.zip", 1433)
