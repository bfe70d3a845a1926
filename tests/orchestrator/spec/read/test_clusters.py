import pytest

from orchestrator import InvalidInput
from orchestrator.plan import make_plan
from orchestrator.spec import read_config
from tests.support.servers import config_of
from tests.support.specs import env_of, job_of, pod_of, refusal_of

POOL = {"name": "large", "maxNodes": 2, "allocatable": {"cpu": 64}}
TWO = {"east": {"kubeconfig": "east.yaml"}, "west": {"kubeconfig": "west.yaml"}}


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [
        ("local", {}, "direct"),
        ("local", {"kubeconfig": "k", "snapshot": "s"}, "direct"),
        ("operator", {"kubeconfig": "k"}, "operator"),
        ("direct", {"snapshot": "s"}, "simulated"),
        ("direct", {"backend": "local"}, "local"),
    ],
)
def test_a_cluster_never_runs_jobs_on_this_machine_unless_it_says_so(shared, own, expected):
    assert config_of(backend=shared, clusters={"a": own}).for_cluster("a").backend == expected


def test_paths_are_relative_to_the_config(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ops")
    text = b"clusters: {a: {kubeconfig: ~/a.yaml}, b: {snapshot: lab/b.yaml}}"
    clusters = read_config(text, str(tmp_path / "berth.yaml")).config.clusters
    assert clusters["a"].kubeconfig == "/home/ops/a.yaml"
    assert clusters["b"].snapshot == str(tmp_path / "lab/b.yaml")


def test_a_clusters_settings_reach_no_other():
    own = {"kubeconfig": "k", "namespace": "eastern", "nodePools": [POOL], "placement": "off"}
    config = config_of(namespace="shared", nodePools=[POOL], clusters=TWO | {"east": own})
    east, west = map(config.for_cluster, ["east", "west"])
    assert (east.namespace, len(east.node_pools), east.placement) == ("eastern", 1, "off")
    assert (west.namespace, west.node_pools, west.placement) == ("shared", (), "enforce")
    assert east.for_cluster("east") is east


def test_a_clusters_defaults_are_over_the_configs_and_under_the_queues():
    def layer(name, *keys):
        return {"defaults": {"env": dict.fromkeys(keys, name)}}

    config = layer("config", "A", "B", "C") | {"queues": {"default": layer("queue", "C")}}
    config["clusters"] = TWO | {"west": layer("west", "B", "C")}
    for cluster, second in [("west", "west"), ("east", "config")]:
        env = env_of(pod_of("executor", config, cluster=cluster))
        assert [env[key] for key in "ABC"] == ["config", second, "queue"]


def test_a_job_may_use_what_both_it_and_its_queue_allow():
    config = config_of(clusters=TWO, queues={"etl": {"clusters": "west"}})
    assert config.clusters_of(job_of()) == ["east", "west"]
    assert config.clusters_of(job_of(cluster=["west", "east"], queue="etl")) == ["west"]
    refused = refusal_of(config.clusters_of, job_of(cluster="east", queue="etl"))
    assert "The queue etl may use only west" in refused
    assert "Did you mean `east`?" in refusal_of(config.clusters_of, job_of(cluster="eats"))


def test_a_jobs_cluster_is_left_out_on_a_laptop_and_refused_by_any_other_lone_cluster():
    job = job_of(cluster="east")
    assert "left out" in make_plan(config_of(), job).warnings[0]
    with pytest.raises(InvalidInput, match="no cluster named 'east'"):
        config_of(backend="direct").require_clusters(job)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"clusters": {"a": {"backend": "simulated"}}}, "clusters.a: The `simulated` backend"),
        ({"clusters": TWO, "queues": {"q": {"clusters": ["wets"]}}}, "Did you mean `west`?"),
        ({"clusters": TWO, "queues": {"q": {"clusters": []}}}, "This names no cluster"),
        ({"clusters": {"a": {"bundleStore": "s3://b"}}}, "clusters.a.bundleStore"),
        ({"clusters": {"a": {"defaults": {"queue": "q"}}}}, "clusters.a.defaults.queue"),
        ({"clusters": {"a": {"instanceTypes": "none.yaml"}}}, "clusters.a.instanceTypes"),
        ({"clusters": {"a": {"kubeConfig": "k"}}}, "Did you mean `kubeconfig`?"),
        ({"clusters": {f"c{n}": {} for n in range(65)}}, "the limit is 64"),
    ],
)
def test_a_fault_names_its_cluster(config, expected):
    assert expected in refusal_of(config_of, **config)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"clusters: {a: , b: }", "its room counts twice"),
        (b"clusters: {a: {backend: local, context: x}}", "runs no job on the cluster"),
        (b"clusters: {a: {defaults: {retries: 2}}}", "before it has a cluster"),
        (b"{clusters: {a: }, nodePools: [{name: p, maxNodes: 1, allocatable: {}}]}", "left out"),
    ],
)
def test_a_setting_that_will_not_have_its_effect_gets_a_warning(text, expected):
    (warning,) = read_config(text).warnings
    assert expected in warning.problem
