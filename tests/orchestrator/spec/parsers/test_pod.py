import pytest

from tests.support.specs import job_of, pod_spec, refusal_of, requiring, rule


def test_each_field_is_converted_to_its_kubernetes_type():
    probes = {
        "livenessProbe": {"httpGet": {"port": "8080"}},
        "startupProbe": {"tcpSocket": {"port": "http"}},
    }
    container = {"name": "spark", "env": [{"name": "N", "value": 5}], **probes}
    volume = {"name": "keys", "secret": {"secretName": "keys", "defaultMode": "0440"}}
    given = pod_spec(hostNetwork="yes", containers=[container], volumes=[volume])
    spec = job_of(**given).pod_template["spec"]
    assert spec["hostNetwork"] is True
    assert spec["volumes"][0]["secret"]["defaultMode"] == 0o440
    assert spec["containers"][0]["env"] == [{"name": "N", "value": "5"}]
    assert spec["containers"][0]["livenessProbe"]["httpGet"]["port"] == 8080
    assert spec["containers"][0]["startupProbe"]["tcpSocket"]["port"] == "http"


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (
            {"toleration": []},
            "spec.toleration: A PodSpec has no such field. Did you mean `tolerations`?",
        ),
        ({"tolerations": [{"key": "a", "efect": "NoSchedule"}]}, "tolerations[0].efect"),
        ({"tolerations": [{"key": "a", "effect": "NoSchedul"}]}, "Did you mean `NoSchedule`?"),
        ({"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}, "takes no value"),
        ({"tolerations": [{"key": "a", "tolerationSeconds": 5}]}, "needs `effect: NoExecute`"),
        ({"tolerations": {"key": "a"}}, "Expected a list, but found a mapping"),
        ({"nodeSelector": {"pool": "two words"}}, "nodeSelector.pool: 'two words' is not a valid"),
        ({"affinity": requiring([rule("pool", "In")])}, "`In` needs values"),
        ({"affinity": requiring([rule("cpus", "Gt", "many")])}, "not a whole number"),
        ({"affinity": requiring()}, "With no terms"),
        ({"containers": [{"image": "a"}]}, "containers[0].name: This field is required"),
        ({"containers": [{"name": "a"}, {"name": "a"}]}, "`a` is listed twice"),
        ({"containers": [{"name": "a", "resources": {"limits": {"memory": "1GB"}}}]}, "quantity"),
        ({"env": []}, "It belongs in `containers`"),
    ],
)
def test_what_the_api_server_would_refuse_or_drop_is_refused_now(spec, said):
    assert said in refusal_of(job_of, executor=pod_spec(**spec))
