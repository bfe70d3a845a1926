import contextlib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator import InvalidInput
from orchestrator.plan import explain, make_plan, predict_pod
from orchestrator.spec import Config, read_config
from tests.support.junk import spoil
from tests.support.specs import env_of, job_of, refusal_of, requiring, rule, spark_of

FLYTE = b"""
defaults: {image: "spark:4.0.0", envFromEnv: {TOKEN: PLATFORM_TOKEN}}
queues: {etl: {weight: 2, limits: {cpu: 200}, defaults: {namespace: etl}}, adhoc: }
nodePools: [{name: a, maxNodes: 2, taints: [{key: a, effect: NoSchedule}], allocatable: {cpu: 1}}]
plugins:
  k8s:
    default-cpus: 100m
    default-labels: [{platform: data}]
    default-annotations: {example.com/owner: platform}
    default-env-vars:
      - RETRY_SECONDS: 5
      - mixedCase: true
      - RETRY_SECONDS: 6
    default-env-vars-from-env: [{REGION: AWS_REGION}]
    default-tolerations: [{key: batch, operator: Exists}]
    default-node-selector: {kubernetes.io/os: linux}
    default-affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [batch]}]}]
    scheduler-name: packer
    enable-host-networking-pod: true
    default-pod-dns-config: {options: [{name: ndots, value: 2}]}
    default-pod-security-context: {runAsUser: 185}
    default-security-context: {readOnlyRootFilesystem: true}
    interruptible-tolerations: [{key: spot, operator: Exists}]
    interruptible-node-selector: {lifecycle: spot}
    interruptible-node-selector-requirement: {key: spot, operator: In, values: [true]}
    non-interruptible-node-selector-requirement: {key: spot, operator: DoesNotExist}
    resource-tolerations:
      - nvidia.com/gpu: {key: gpu, operator: Exists}
  spark:
    spark-history-server-url: https://history.example.com
    logs: {mixed: {templates: [{templateUris: ["https://logs/{{ .podName }}"]}]}}
    spark-config-default:
      - spark.kubernetes.authenticate.driver.serviceAccountName: spark
      - spark.sql.shuffle.partitions: 50
      - spark.driver.extraJavaOptions: "-Dapp={{APP_ID}}"
  logs: {kubernetes-enabled: true}
"""
ENVIRON = {"AWS_REGION": "eu-west-1", "PLATFORM_TOKEN": "t"}


@pytest.fixture
def pods():
    config = read_config(FLYTE, environ=ENVIRON).config
    plan = make_plan(config, job_of(interruptible=True, executor={"gpu": {"quantity": 1}}))
    assert plan.conf["spark.sql.shuffle.partitions"] == "50"
    return {role: predict_pod(plan, role) for role in ("driver", "executor")}


@pytest.mark.parametrize("role", ["driver", "executor"])
def test_flytes_defaults_reach_both_roles(pods, role):
    metadata, spec = pods[role]["metadata"], pods[role]["spec"]
    assert metadata["labels"]["platform"] == "data"
    assert metadata["annotations"]["example.com/owner"] == "platform"
    wanted = {"RETRY_SECONDS": "6", "mixedCase": "true", "REGION": "eu-west-1", "TOKEN": "t"}
    assert env_of(pods[role]).items() >= wanted.items()
    assert (spec["schedulerName"], spec["serviceAccountName"]) == ("packer", "spark")
    assert (spec["hostNetwork"], spec["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")
    assert spec["dnsConfig"] == {"options": [{"name": "ndots", "value": "2"}]}
    assert spec["securityContext"] == {"runAsUser": 185}
    assert spark_of(pods[role])["securityContext"] == {"readOnlyRootFilesystem": True}
    assert spark_of(pods[role])["resources"]["requests"] == {"cpu": "1", "memory": "1433Mi"}


def test_only_executors_go_to_spot_nodes(pods):
    driver, executor = pods["driver"]["spec"], pods["executor"]["spec"]
    pool = rule("pool", "In", "batch")
    assert [each["key"] for each in driver["tolerations"]] == ["batch"]
    assert driver["nodeSelector"] == {"kubernetes.io/os": "linux"}
    assert driver["affinity"] == requiring([pool, rule("spot", "DoesNotExist")])
    assert [each["key"] for each in executor["tolerations"]] == ["batch", "spot", "gpu"]
    assert executor["nodeSelector"] == {"kubernetes.io/os": "linux", "lifecycle": "spot"}
    assert executor["affinity"] == requiring([pool, rule("spot", "In", "true")])


def test_keys_that_dont_concern_spark_and_unset_variables_draw_warnings():
    file = read_config(FLYTE, "berth.yaml", environ={"PLATFORM_TOKEN": "t"})
    assert [fault.field for fault in file.warnings] == [
        "plugins.k8s.default-cpus",
        "plugins.spark.logs",
        "plugins.logs",
        "plugins.k8s.default-env-vars-from-env.REGION",
    ]
    assert file.config.history_server_url == "https://history.example.com"


def test_an_empty_config_has_the_defaults_and_placement_off_is_not_a_boolean():
    empty = read_config(b"# nothing yet")
    assert (empty.config, len(empty.warnings)) == (Config(), 1)
    assert read_config(b"placement: off").config.placement == "off"
    assert read_config(b'{"placement": false}').config.placement == "off"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "backend: operater",
            "berth.yaml:1: backend: 'operater' is not allowed here. Did you mean",
        ),
        ("default: {}", "Did you mean `defaults`?"),
        ("defaults: {main: a.py}", "defaults.main: There is no such field"),
        ("defaults: {env: {A: '{{ .Values.a }}'}}", "defaults.env.A: This holds an unrendered"),
        ("defaults: {interruptible: {toleration: []}}", "Did you mean `tolerations`?"),
        ("defaults: {deps: {jars: [a.jar]}}", "Only a job can ship a file"),
        ("defaults: {queue: etl}", "There is no such queue"),
        (
            "queues: {etl: {defaults: {executor: {memory: big}}}}",
            "queues.etl.defaults.executor.memory",
        ),
        ("plugins: {k8s: {default-toleration: []}}", "Did you mean `default-tolerations`?"),
        (
            "plugins: {k8s: {default-labels: {a: b c}}}",
            "plugins.k8s.default-labels.a: 'b c' is not",
        ),
        ("plugins: {k8s: {default-env-vars: [{A: '{{ x }}'}]}}", "default-env-vars.A: This holds"),
        ("bundleStore: s3://code/bundles", "Add `code` to `buckets`"),
        ("a: 1\n---\nb: 2", "A config is one document"),
    ],
)
def test_a_faulty_config_is_refused_with_the_field_as_it_was_written(text, said):
    assert said in refusal_of(read_config, text.encode(), "berth.yaml")


@settings(max_examples=300, deadline=None)
@given(st.data())
def test_junk_in_any_field_gives_a_config_or_a_refusal(data):
    with contextlib.suppress(InvalidInput):
        config = read_config(spoil(yaml.load(FLYTE, yaml.CSafeLoader), data)).config
        assert explain(config, job_of(interruptible=True))


@pytest.mark.parametrize("address", ["[x:99999", "host:99999", "host:0", "host:x", ":80", "a..b"])
@pytest.mark.parametrize(
    "template",
    [
        "bundleStore: '%s'",
        "pipIndex: '%s'",
        "historyServerUrl: '%s'",
        "buckets: {b: {endpoint: '%s'}}",
        "plugins: {spark: {spark-history-server-url: '%s'}}",
    ],
)
def test_a_url_with_a_bad_host_or_port_is_refused(template, address):
    assert "host or port" in refusal_of(read_config, (template % f"http://{address}").encode())


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b'{"queues": {"a": {"weight": true}}}', "queues.a.weight: True is not a number above 0"),
        (b'{"plugins": false}', "plugins: Expected a mapping"),
        (b'plugins: ""', "plugins: Expected a mapping"),
        (b'{"plugins": {"k8s": false}}', "plugins.k8s: Expected a mapping"),
    ],
)
def test_a_boolean_is_no_number_and_no_mapping(content, said):
    assert said in refusal_of(read_config, content)


@pytest.mark.parametrize("weight", ["true", "heavy", "0", "-1", "nan", "inf", "1e999", "[1]", "''"])
def test_a_weight_is_a_number_above_0(weight):
    said = refusal_of(read_config, f"queues: {{a: {{weight: {weight}}}}}".encode())
    assert "queues.a.weight: " in said
    assert "is not a number above 0" in said


@pytest.mark.parametrize(("weight", "number"), [("3", 3), (".5", 0.5), ("'2'", 2), ("1e3", 1000)])
def test_a_weight_may_be_written_as_any_number(weight, number):
    config = read_config(f"queues: {{a: {{weight: {weight}}}}}".encode()).config
    assert config.queues["a"].weight == number


def test_templates_that_spark_or_another_tool_fills_in_stay():
    url, secret = "https://logs/{{KUBERNETES_POD_NAME}}", '{{ with secret "db" }}{{ end }}'
    text = f"""
    defaults:
      sparkConf: {{spark.ui.custom.executor.log.url: '{url}'}}
      podTemplate: {{metadata: {{annotations: {{vault/template: '{secret}'}}}}}}
    """
    defaults = read_config(text.encode()).config.defaults
    assert list(defaults.spark_conf.values()) == [url]
    assert defaults.pod_template["metadata"]["annotations"] == {"vault/template": secret}


def test_a_limit_on_something_that_no_pod_requests_gets_a_warning():
    meant = {"cpus": "cpu", "CPU": "cpu", "mem": "memory", "gpu": "nvidia.com/gpu"}
    good = "cpu", "requests.memory", "limits.cpu", "pods", "amd.com/gpu", "hugepages-2Mi"
    limits = ", ".join(f"{key}: 1" for key in (*meant, *good))
    warnings = read_config(f"queues: {{etl: {{limits: {{{limits}}}}}}}".encode()).warnings
    assert {it.path[-1]: it.fix for it in warnings} == {
        typed: f"Did you mean `{name}`?" for typed, name in meant.items()
    }
