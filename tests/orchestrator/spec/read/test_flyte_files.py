import textwrap

import pytest

from orchestrator import InvalidInput
from orchestrator.spec import read_config
from tests.support.manifests import marked_lines
from tests.support.specs import refusal_of

K8S = """\
plugins:
  logs: {kubernetes-template-uri: "http://logs/{{ .podName }}"}
  k8s:
    default-cpus: 100m
    inject-finalizer: true
    default-env-vars:
      - REGION: north  # here
"""
SPARK = "plugins:\n  spark:\n    spark-config-default: [{spark.sql.shuffle.partitions: 320}]\n"
BOTH = K8S + SPARK.removeprefix("plugins:\n")


def under(*keys, text=BOTH):
    for key in reversed(keys):
        text = f"{key}{'' if key.endswith('|') else ':'}\n{textwrap.indent(text, '  ')}"
    return text


CORE = under("configmap", "k8s", text=K8S) + under("sparkoperator", "plugin_config", text=SPARK)
CONFIG_MAP = "kind: ConfigMap\n" + under(
    "data", text=under("k8s.yaml: |", text=K8S) + under("spark.yaml: |", text=SPARK)
)
REST = """\
ingress: {host: {{ .Values.host }}, tls: !vault tls}
storage: {type: s3}
storage: {container: "{{ .Values.bucket }}"}
database: {postgres: {host: db}}
"""
FILES = {
    "flyte-binary": under("configuration", "inline") + REST,
    "flyte-core": REST + CORE,
    "umbrella": under("flyte-binary", "configuration", "inline"),
    "umbrella of flyte-core": under("platform", "flyte", text=CORE),
    "propeller": "propeller: {workers: 4}\n" + BOTH + REST,
    "ConfigMap": CONFIG_MAP,
    "helm template": f"kind: Service\n---\n{CONFIG_MAP}---\nkind: Deployment\n",
    "Flux": "kind: HelmRelease\n" + under("spec", "values", "configuration", "inline"),
    "Argo CD": "kind: Application\n" + under("spec", "source", "helm", "values: |", text=CORE),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_kind_of_file_gives_its_plugins_without_a_warning(name, newline):
    file = read_config(FILES[name].replace("\n", newline).encode())
    assert file.config.plugins.env == {"REGION": "north"}
    assert file.config.plugins.spark_conf == {"spark.sql.shuffle.partitions": "320"}
    assert file.warnings == ()


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("value", ["[a]", '"{{ .Release.Name }}"', "{{ .Values.bare }}"])
def test_a_fault_names_the_users_own_line(name, value):
    text = FILES[name].replace("north", value)
    with pytest.raises(InvalidInput) as refusal:
        read_config(text.encode(), "values.yaml")
    assert [(it.source, it.line) for it in refusal.value.faults] == [
        ("values.yaml", *marked_lines(text))
    ]


def test_a_fault_names_the_whole_path():
    text = FILES["flyte-core"].replace("320", "many")
    field = "sparkoperator.plugin_config.plugins.spark.spark-config-default.spark.sql"
    assert field in refusal_of(read_config, text.encode())


def test_a_value_of_the_same_file_is_filled_in():
    values = "userSettings: {region: south}\n" + CORE
    text = under("flyte", text=values.replace("north", '"eu-{{ .Values.userSettings.region }}"'))
    assert read_config(text.encode()).config.plugins.env == {"REGION": "eu-south"}


def test_blocks_merge_in_the_order_of_their_names():
    text = b"""
    configmap:
      k8s: {plugins: {k8s: {default-labels: {a: k8s}, default-env-vars: [{A: k8s}]}}}
      core: {plugins: {k8s: {default-labels: {a: core, b: core}, default-env-vars: [{B: core}]}}}
    """
    layer = read_config(text).config.plugins
    assert (layer.labels, layer.env) == ({"a": "k8s", "b": "core"}, {"A": "k8s"})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (CORE + "  enabled: false\n", "while `enabled` is false"),
        (CORE + "configmap: {}\n", "given twice"),
        ("flyteadmin: {replicaCount: 2}", "changes nothing"),
        (CORE.replace("inject-finalizer: true", "default-pod-template-name: a"), "podTemplate"),
    ],
)
def test_what_is_left_out_of_the_plugins_draws_a_warning(text, said):
    (warning,) = read_config(text.encode()).warnings
    assert said in str(warning)


def test_berths_keys_may_be_added():
    config = read_config(f"{CORE}backend: direct\nqueues: {{etl: {{weight: 2}}}}".encode()).config
    assert (config.backend, config.queues["etl"].weight) == ("direct", 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{CORE}backnd: direct", "Did you mean `backend`?"),
        (f"{CORE}backend: direct\nbackend: local", "given twice"),
        (CORE.replace("env-vars", "env-var"), "Did you mean `default-env-vars`?"),
        ("backend: direct\nstorage: s3://bundles", "storage: There is no such field"),
        ("configuration: {backend: direct}", "configuration: There is no such field"),
        (f"{K8S}workers: 4", "workers: There is no such field"),
        (under("defaults"), "defaults.plugins: There is no such field"),
        (under("defualts"), "Did you mean `defaults`?"),
    ],
)
def test_a_misspelt_config_is_still_refused(text, said):
    assert said in refusal_of(read_config, text.encode())
