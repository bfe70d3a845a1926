import re

import pytest

from orchestrator.plan import Attempt, explain, make_plan, predict_pod
from orchestrator.plan.planner import plan_new_job
from tests.support.servers import config_of
from tests.support.specs import env_of, job_of, plan_of, pod_of, pod_spec, refusal_of, spark_of

K8S = "spark.kubernetes"
GPU_TOLERATION = {"key": "gpu", "operator": "Exists"}


def test_each_layer_is_over_the_last_and_a_role_over_its_own_layer_only():
    names = ("PLUGINS", "DEFAULTS", "ROLE", "QUEUE", "JOB", "OWN")

    def env_from(first):
        return dict.fromkeys(names[names.index(first) :], first)

    config = {
        "plugins": {"k8s": {"default-env-vars": env_from("PLUGINS")}},
        "defaults": {"env": env_from("DEFAULTS"), "driver": {"env": env_from("ROLE")}},
        "queues": {"etl": {"defaults": {"env": env_from("QUEUE")}}},
    }
    pod = pod_of(
        "driver", config, queue="etl", env=env_from("JOB"), driver={"env": env_from("OWN")}
    )
    assert env_of(pod).items() >= {name: name for name in names}.items()


@pytest.mark.parametrize(
    ("below", "above"),
    [
        ({"executor": {"memory": "2g"}}, {"sparkConf": {"spark.executor.memory": "3g"}}),
        ({"sparkConf": {"spark.executor.memory": "2g"}}, {"executor": {"memory": "3g"}}),
    ],
)
def test_across_layers_the_later_of_a_field_and_its_key_wins(below, above):
    assert plan_of({"defaults": below}, **above).executor.size.heap_mib == 3072


def test_a_lower_layers_conf_does_not_come_back_over_a_higher_layers_template():
    conf = {f"{K8S}.node.selector.pool": "general", f"{K8S}.driver.label.team": "platform"}
    plan = plan_of(
        {"defaults": {"sparkConf": conf}}, executor=pod_spec(nodeSelector={"pool": "gpu"})
    )
    assert plan.driver.template["spec"]["nodeSelector"] == {"pool": "general"}
    assert plan.executor.template["spec"]["nodeSelector"] == {"pool": "gpu"}
    assert conf.keys() & plan.conf.keys() == {f"{K8S}.driver.label.team"}


def test_lists_merge_by_their_own_identity():
    def template(value, toleration, spark_name):
        spark = {
            "name": spark_name,
            "env": [{"name": "A", "value": value}],
            "volumeMounts": [{"name": value, "mountPath": "/data"}],
        }
        return pod_spec(
            containers=[{"name": "shipper", "image": "s", "args": ["--to", value]}, spark],
            volumes=[{"name": value, "emptyDir": {}}, {"name": "both", value: sources[value]}],
            tolerations=[{"key": "shared"}, {"key": toleration}],
        )

    sources = {"secret": {"secretName": "keys"}, "projected": {}}
    below = template("secret", "below", "primary")
    above = template("projected", "above", "spark-kubernetes-driver")
    below["podTemplate"]["spec"]["containers"][0]["workingDir"] = "/kept"
    spec = plan_of({"defaults": below}, **above).driver.template["spec"]
    spark, shipper = spec["containers"]
    assert spark["env"] == [{"name": "A", "value": "projected"}]
    assert spark["volumeMounts"] == [{"name": "projected", "mountPath": "/data"}]
    assert (shipper["args"], shipper["workingDir"]) == (["--to", "projected"], "/kept")
    assert {"name": "both", "projected": {}} in spec["volumes"]
    assert [each["key"] for each in spec["tolerations"]] == ["shared", "below", "above"]


def test_a_secret_replaces_a_plain_value_whole():
    pod = pod_of(
        "driver", {"defaults": {"env": {"A": "1"}}}, env={"A": {"secret": "s", "key": "k"}}
    )
    reference = {"secretKeyRef": {"name": "s", "key": "k"}}
    assert spark_of(pod)["env"][0] == {"name": "A", "valueFrom": reference}


@pytest.mark.parametrize(
    ("executor", "conf", "is_tolerated"),
    [
        ({"gpu": {"quantity": 1}}, {}, True),
        ({"gpu": {"quantity": 0}}, {}, False),
        ({}, {"amount": 2, "vendor": "nvidia.com"}, True),
        ({}, {"amount": 0, "vendor": "nvidia.com"}, False),
        (
            pod_spec(
                containers=[{"name": "spark", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
            ),
            {},
            True,
        ),
    ],
)
def test_resource_tolerations_follow_each_roles_real_requests(executor, conf, is_tolerated):
    config = {"defaults": {"resourceTolerations": {"nvidia.com/gpu": [GPU_TOLERATION]}}}
    conf = {f"spark.executor.resource.gpu.{key}": value for key, value in conf.items()}
    plan = plan_of(config, executor=executor, sparkConf=conf)
    assert "tolerations" not in plan.driver.template["spec"]
    assert ("tolerations" in plan.executor.template["spec"]) == is_tolerated


def test_a_job_can_give_up_a_default_gpu():
    config = {"defaults": {"executor": {"gpu": {"quantity": 2}}}}
    pod = pod_of("executor", config, executor={"gpu": {"quantity": 0}})
    assert list(spark_of(pod)["resources"]["limits"]) == ["memory"]


@pytest.mark.parametrize(
    ("defaults", "fields", "accounts"),
    [
        ({"serviceAccount": "a"}, {}, ("a", "a")),
        ({"serviceAccount": "a"}, {"driver": {"serviceAccount": "b"}}, ("b", "b")),
        ({"executor": {"serviceAccount": "a"}}, {"driver": {"serviceAccount": "b"}}, ("b", "a")),
        ({"serviceAccount": "a"}, pod_spec(serviceAccountName="b"), ("b", "b")),
        ({}, {"sparkConf": {f"{K8S}.authenticate.driver.serviceAccountName": "b"}}, ("b", "b")),
    ],
)
def test_service_accounts(defaults, fields, accounts):
    plan = plan_of({"defaults": defaults}, **fields)
    assert (plan.driver.service_account, plan.executor.service_account) == accounts
    assert not [key for key in plan.conf if "serviceAccountName" in key]


@pytest.mark.parametrize(
    ("fields", "instances", "least"),
    [
        ({}, 2, 1),
        ({"executor": {"instances": 6, "minInstances": 4}}, 6, 4),
        ({"dynamicAllocation": {"enabled": True}}, 1, 1),
        ({"dynamicAllocation": {"enabled": True, "minExecutors": 2, "initialExecutors": 3}}, 3, 1),
    ],
)
def test_executor_counts(fields, instances, least):
    plan = plan_of(**fields)
    assert (plan.instances, plan.min_instances) == (instances, least)


def test_dynamic_allocation_tracks_shuffles_and_a_default_count_bends_to_its_maximum():
    config = {"defaults": {"executor": {"instances": 10, "minInstances": 5}}}
    plan = plan_of(config, dynamicAllocation={"enabled": True, "maxExecutors": 3})
    assert plan.conf["spark.dynamicAllocation.shuffleTracking.enabled"] == "true"
    assert (plan.instances, plan.min_instances) == (1, 1)


@pytest.mark.parametrize(
    "name", ["Nightly ETL_v2.1", "2026", "数据", "x" * 300, "é-", "a" * 33 + "-b"]
)
def test_any_name_gives_a_valid_one_that_differs_by_attempt(name):
    first, second = (plan_of(attempt=Attempt("j" * 13, n), name=name).name for n in (1, 2))
    assert re.fullmatch("[a-z]([-a-z0-9]{0,50}[a-z0-9])?", first)
    assert first != second


def test_both_pods_carry_the_jobs_id_whatever_the_job_says_and_resist_autoscalers():
    plan = plan_of(attempt=Attempt("j1", 2), labels={"berth.dev/job-id": "other"})
    driver, executor = (predict_pod(plan, role)["metadata"] for role in ("driver", "executor"))
    assert driver["labels"]["berth.dev/job-id"] == executor["labels"]["berth.dev/job-id"] == "j1"
    assert driver["annotations"]["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    assert executor["annotations"] == driver["annotations"]


def test_plans_that_differ_only_in_name_have_one_shape():
    first, second = (plan_of(attempt=Attempt(f"job{n}"), name=f"n{n}", main="a.py") for n in (1, 2))
    assert first.shape == second.shape != plan_of(main="a.py", executor={"cores": 2}).shape


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"queue": "elt"}, "Use one of: default, etl."),
        ({"executor": {"instances": 2, "minInstances": 3}}, "needs 3 executors"),
        (
            {
                "executor": {"instances": 4},
                "dynamicAllocation": {"enabled": True, "maxExecutors": 3},
            },
            "at most 3",
        ),
        (pod_spec(containers=[{"name": "main"}]), "name it `spark`"),
        (
            pod_spec(
                containers=[{"name": "spark", "volumeMounts": [{"name": "a", "mountPath": "/a"}]}]
            ),
            "no volume",
        ),
    ],
)
def test_what_shows_only_once_layers_merge_is_refused(fields, said):
    assert said in refusal_of(plan_of, {"queues": {"etl": {}}}, **fields)


def test_a_new_jobs_priority_is_refused_above_its_queues_beside_its_other_faults():
    config = config_of(queues={"default": {"maxPriority": 10}})
    job = job_of(priority=11, driver={"memory": "1m"})
    refusal = refusal_of(plan_new_job, config, job)
    assert "priority: 11 is above" in refusal
    assert "driver.memory" in refusal
    assert make_plan(config, job_of(priority=11)).policy.priority == 11


@pytest.mark.parametrize(("defaults", "most"), [({"priority": 50}, 10), ({}, -1)])
def test_a_default_priority_is_lowered_to_the_queues_maximum(defaults, most):
    config = config_of(defaults=defaults, queues={"default": {"maxPriority": most}})
    assert plan_new_job(config, job_of()).policy.priority == most
    origin = next(it for it in explain(config, job_of()) if it.path == "priority")
    assert (origin.value, origin.source) == (most, "queues.default.maxPriority")
