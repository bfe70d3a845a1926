import pytest

from orchestrator.plan import Attempt
from orchestrator.plan.simulation import gang_of
from simulator.rules.lines import line_of
from tests.support.specs import REQUIRED, plan_of, pod_spec

APART = {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "kubernetes.io/hostname"}
ANTI_AFFINITY = pod_spec(affinity={"podAntiAffinity": {REQUIRED: [APART]}})


def line(queue="etl", job_id="j1", **fields):
    plan = plan_of(attempt=Attempt(job_id), **fields)
    return line_of(queue, gang_of(plan), plan.shape)


def test_jobs_that_differ_in_nothing_that_takes_room_share_a_line():
    other = {"name": "b", "args": ["1"], "env": {"A": "1"}, "labels": {"a": "1"}, "image": "b"}
    assert line() == line(job_id="j2", sparkConf={"spark.sql.shuffle.partitions": "9"}, **other)


@pytest.mark.parametrize(
    "fields",
    [
        {"queue": "ml"},
        {"namespace": "other"},
        {"driver": {"memory": "2g"}},
        {"executor": {"instances": 3}},
        {"executor": {"minInstances": 2}},
        {"executor": {"gpu": {"quantity": 1}}},
        pod_spec(nodeSelector={"pool": "a"}),
        pod_spec(tolerations=[{"operator": "Exists"}]),
        pod_spec(priorityClassName="high"),
        pod_spec(volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]),
        ANTI_AFFINITY,
    ],
)
def test_a_job_that_needs_something_else_has_another_line(fields):
    assert line(**fields) != line()
    assert line(**fields) == line(job_id="j2", **fields)


def test_labels_count_for_pods_with_rules_about_other_pods():
    assert line(labels={"app": "a"}, **ANTI_AFFINITY) != line(labels={"app": "b"}, **ANTI_AFFINITY)
