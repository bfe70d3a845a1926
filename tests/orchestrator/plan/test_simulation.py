import pytest

from orchestrator.plan import Attempt, predict_pod
from orchestrator.plan.simulation import gang_of
from simulator import Cluster
from tests.simulator.objects import away_from, limit_range, spread
from tests.support.specs import plan_of

OWN = {"matchLabelKeys": ["spark-app-selector"]}
APART = away_from({"spark-role": "executor"})
next(iter(APART["podAntiAffinity"].values()))[0].update(OWN)
SPECS = [{}, {"affinity": APART}, {"topologySpreadConstraints": spread({"a": "b"}, **OWN)}]


@pytest.mark.parametrize("spec", SPECS)
@pytest.mark.parametrize("policies", [[], [limit_range(default={"cpu": "9"})]])
def test_a_shared_gang_lands_as_the_jobs_own_pods_would(spec, policies):
    cluster = Cluster.from_objects(policies)
    for job_id, name, image in [("j1", "etl", "a"), ("j2", "load", "a"), ("j3", "etl", "b")]:
        executor = {"podTemplate": {"spec": spec}}
        plan = plan_of(attempt=Attempt(job_id), name=name, image=image, executor=executor)
        for role, shared in gang_of(plan).pods(cluster).by_role().items():
            assert shared == cluster.candidate(predict_pod(plan, role))
