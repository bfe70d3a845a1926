import pytest

from orchestrator.plan import Attempt, predict_pod
from orchestrator.plan.simulation import gang_of, queue_limits, requests_of
from simulator import Cluster
from tests.simulator.objects import away_from, limit_range, spread
from tests.support.servers import config_of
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


def test_a_jobs_requests_and_its_queues_limits_have_the_same_keys_and_units():
    limits = {"requests.cpu": "1500m", "memory": "8Gi", "requests.nvidia.com/gpu": 4, "pods": 9}
    config = config_of(queues={"etl": {"limits": limits}})
    executor = {
        "instances": 2,
        "coreRequest": "250m",
        "gpu": {"name": "nvidia.com/gpu", "quantity": 1},
    }
    limited, requests = (
        queue_limits(config, "etl"),
        requests_of(gang_of(plan_of(executor=executor))),
    )
    assert limited == {"cpu": 1.5, "memory": 8 * 2**30, "nvidia.com/gpu": 4, "pods": 9}
    assert [requests[name] for name in limited] == [1.5, 3 * 1433 * 2**20, 2, 3]
    assert queue_limits(config, "default") == {}
