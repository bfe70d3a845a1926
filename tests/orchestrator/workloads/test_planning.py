from orchestrator.spec import Config, Job
from orchestrator.workloads.planning import plan_submission
from simulator import Cluster
from tests.simulator.objects import node

CONFIG = Config.model_validate(
    {"defaults": {"interruptible": {"requirement": {"key": "spot", "operator": "Exists"}}}}
)


def submission_of(**fields):
    return plan_submission(CONFIG, Job.model_validate({"main": "local:///a.py", **fields}))


def test_a_submission_carries_what_the_retry_and_deadline_rules_read():
    submission = submission_of(retries=2, retryDelay="30s", timeout="1h", priority=7)
    assert (submission.retries, submission.retry_delay, submission.timeout) == (2, 30, 3600)
    assert submission.priority == 7
    assert submission_of(retries="unlimited").retries is None


def test_only_a_job_on_spot_nodes_has_pods_to_fall_back_to():
    cluster = Cluster.from_objects([node("spot", labels={"spot": "true"}), node("on-demand")])
    submission = submission_of(interruptible=True)
    assert cluster.evaluate(submission.blueprint.gang.executor).feasible == ["spot"]
    assert "on-demand" in cluster.evaluate(submission.on_demand.gang.executor).feasible
    assert submission_of(interruptible=False).on_demand is None
