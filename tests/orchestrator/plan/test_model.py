import pytest

from orchestrator.plan import Attempt
from tests.support.specs import plan_of, pod_spec

SHIPPING = {"main": "job.py", "bundle": "0" * 64}


@pytest.mark.parametrize("fields", [{}, SHIPPING])
def test_a_shape_leaves_out_which_job_and_attempt_it_is(fields):
    one = plan_of(attempt=Attempt("j1"), name="etl", args=["a"], **fields)
    other = plan_of(attempt=Attempt("j2", 3), name="load", **fields)
    assert one.shape == other.shape
    assert one.digest != other.digest


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (pod_spec(nodeSelector={"pool": "gpu"}), pod_spec(nodeSelector={"pool": "gpupreview"})),
        ({"labels": {"team": "main-preview-1"}}, {"labels": {"team": ""}}),
        ({"namespace": "a"}, {"namespace": "apreview"}),
        ({"image": "a"}, {"image": "b"}),
        ({"executor": {"instances": 2}}, {"executor": {"instances": 2, "minInstances": 2}}),
    ],
)
def test_pods_that_differ_have_different_shapes_even_by_the_jobs_own_id(one, other):
    assert plan_of(**one).shape != plan_of(**other).shape
