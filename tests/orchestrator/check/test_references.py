from orchestrator.check.references import needed_by
from orchestrator.plan import make_plan
from tests.orchestrator.check.jobs import in_pod, read


def test_every_required_source_counts_and_no_optional_or_generated_one():
    projected = {"sources": [{"secret": {"name": "projected"}}, {"configMap": {"name": "ca"}}]}
    volumes = [
        {"name": "a", "secret": {"secretName": "mounted"}},
        {"name": "b", "secret": {"secretName": "spare", "optional": True}},
        {"name": "c", "projected": projected},
    ]
    load = {"name": "load", "image": "x", "envFrom": [{"configMapRef": {"name": "settings"}}]}
    config, job = read(
        {
            "deps": {"pip": ["numpy"]},
            "env": {"KEY": {"secret": "keys", "key": "a"}},
            "sparkConf": {"spark.kubernetes.executor.secrets.in-conf": "/etc/secrets"},
            "driver": in_pod(
                volumes=volumes, initContainers=[load], imagePullSecrets=[{"name": "pull"}]
            ),
        }
    )
    assert needed_by(make_plan(config, job)) == {
        ("Secret", "keys"): "the driver and the executors",
        ("Secret", "mounted"): "the driver",
        ("Secret", "projected"): "the driver",
        ("Secret", "in-conf"): "the executors",
        ("ConfigMap", "ca"): "the driver",
        ("ConfigMap", "settings"): "the driver",
    }
