import orjson
import pytest
import yaml

from orchestrator.plan import make_plan
from orchestrator.sizing.advice import advise
from orchestrator.sizing.sizes import sizes_of
from orchestrator.spec import Config, read_jobs
from orchestrator.spec.merging import overlay
from tests.orchestrator.sizing.runs import attempt, auto, history, run, size
from tests.support.specs import MAIN, job_of, manifest_of

LARGE = size(8192, 2048)
TWO_RUNS = history(run(attempt(LARGE)), run(attempt(LARGE)))


def test_advice_has_a_size_its_evidence_and_the_saving():
    advice = advise("etl", "default", TWO_RUNS, job_of())
    assert (advice.verdict, advice.driver) == ("resize", None)
    assert advice.paste == "executor:\n  memory: 512m\n  memoryOverhead: 1024m\n"
    assert advice.saved_gib_hours == pytest.approx((10 - 1.5) / 3)
    assert advice.summary.endswith("A run would request 81% less memory.")
    assert "In 2 measured runs, the heap held at most 300Mi" in advice.executor.evidence[0]


@pytest.mark.parametrize(
    "document",
    [
        {"main": MAIN, "executor": {"memory": "8g"}},
        {"main": MAIN, "sparkConf": {"spark.executor.memory": "8g"}},
        {"main": MAIN, "sparkConf": {"spark.executor.memory": "8g"}, "executor": {"memory": "8g"}},
        manifest_of(executor={"memory": "8g"}),
    ],
)
def test_what_is_pasted_into_the_job_gives_the_advised_size(document):
    (job,) = read_jobs(orjson.dumps(document)).jobs
    advice = advise("etl", "default", TWO_RUNS, job)
    (pasted,) = read_jobs(orjson.dumps(overlay(document, yaml.safe_load(advice.paste)))).jobs
    assert sizes_of(make_plan(Config(), pasted))["executor"] == advice.executor.advised


def test_with_too_little_evidence_it_says_so():
    for count in (0, 1):
        advice = advise("etl", "default", history(*[run(attempt(LARGE))] * count), job_of())
        assert (advice.verdict, advice.paste) == ("too_little_evidence", None)
        assert advice.summary.endswith(f"and this job has {count}.")


def test_a_job_of_the_right_size_is_told_to_keep_it():
    runs = history(*[run(attempt(size(512)))] * 2)
    advice = advise("etl", "default", runs, job_of())
    assert (advice.verdict, advice.paste, advice.saved_gib_hours) == ("keep", None, 0)


def test_under_auto_it_compares_with_the_job_as_written():
    healed = run(
        attempt(size(512), "failed", ran_out="heap"),
        attempt(size(1024)),
        sizing=auto(size(512), size(1024)),
    )
    advice = advise("etl", "default", history(healed), job_of())
    assert (advice.executor.current.heap_mib, advice.executor.advised.heap_mib) == (512, 1024)
    assert advice.saved_share < 0
    assert "was short of heap, so it needs at least 1024Mi" in advice.executor.evidence[0]
