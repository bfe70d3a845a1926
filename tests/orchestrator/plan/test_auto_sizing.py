import pytest

from orchestrator.plan import Attempt, make_plan
from orchestrator.spec import Config, Job

KEY = "spark.driver.defaultJavaOptions"


@pytest.mark.parametrize(
    ("sizing", "given", "options", "heap"),
    [
        ("auto", {}, "-XX:+ExitOnOutOfMemoryError", 3072),
        ("auto", {KEY: "-Da=b"}, "-XX:+ExitOnOutOfMemoryError -Da=b", 3072),
        ("advise", {}, None, 1024),
    ],
)
def test_only_under_auto_is_a_driver_resized_and_ended_by_a_full_heap(sizing, given, options, heap):
    job = Job.model_validate({"main": "local:///a.py", "sizing": sizing, "sparkConf": given})
    plan = make_plan(Config(), job, Attempt(sizes={"spark.driver.memory": "3072m"}))
    assert (plan.conf.get(KEY), plan.driver.size.heap_mib) == (options, heap)


def test_a_cap_below_a_pod_s_size_is_warned_of():
    fields = {"main": "local:///a.py", "sizingCap": "2g", "executor": {"memory": "4g"}}
    (warning,) = make_plan(Config(), Job.model_validate(fields | {"sizing": "auto"})).warnings
    assert warning.startswith("sizingCap: It is 2048Mi, and the executor has 5734Mi")
    assert make_plan(Config(), Job.model_validate(fields)).warnings == ()
