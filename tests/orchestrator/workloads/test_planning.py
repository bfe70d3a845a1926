from orchestrator.spec import Config, Job
from orchestrator.workloads.planning import plan_submission
from simulator import Cluster
from tests.simulator.objects import node

CONFIG = Config.model_validate(
    {"defaults": {"interruptible": {"requirement": {"key": "spot", "operator": "Exists"}}}}
)


def submission_of(**fields):
    return plan_submission(
        CONFIG, Job.model_validate({"main": "local:///a.py", **fields})
    ).submission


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


def among(clusters, queues=None, **fields):
    config = Config.model_validate({"clusters": clusters, "queues": queues or {}})
    return plan_submission(config, Job.model_validate({"main": "local:///a.py", **fields}))


def test_a_job_is_planned_with_the_defaults_of_each_cluster_that_it_and_its_queue_allow():
    defaults = {"executor": {"instances": 7}, "timeout": 60}
    clusters = {"a": {}, "b": {"defaults": defaults}, "c": {}, "d": {}}
    queues = {"default": {"clusters": ["a", "b", "c"]}}
    variants = among(clusters, queues, cluster=["b", "c", "d"]).submission.clusters
    found = {name: (it.blueprint.gang.executors, it.timeout) for name, it in variants.items()}
    assert found == {"b": (7, 60), "c": (2, None)}


def test_a_cluster_on_which_a_job_has_no_plan_is_left_out_with_a_warning():
    clusters = {"a": {}, "b": {"defaults": {"executor": {"cores": 4}}}}
    submission, (warning,) = among(clusters, sparkConf={"spark.task.cpus": "4"})
    assert list(submission.clusters) == ["b"]
    assert warning.problem.startswith("The job cannot use a: ")


def test_a_jobs_cluster_draws_a_warning_if_the_config_has_none():
    assert [it.field for it in among({}, cluster=["east"]).warnings] == ["cluster"]
