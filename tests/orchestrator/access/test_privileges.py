import pytest

from orchestrator import Forbidden
from orchestrator.access.identity import Grant
from orchestrator.access.privileges import authorise
from orchestrator.plan import make_plan
from tests.support.servers import config_of
from tests.support.specs import job_of, pod_spec

K8S = "spark.kubernetes"
IN_CONF = f"{K8S}.executor.volumes.hostPath.a"
HOST_PATH = {"name": "host", "hostPath": {"path": "/var/log"}}
SHIPPER = {"name": "shipper", "image": "shipper", "securityContext": {"privileged": True}}
INGRESS = {"servicePort": 80, "servicePortName": "api", "ingressURLFormat": "www.example.com"}
MOUNT = {"name": "host", "mountPath": "/host"}


def ask(config=None, role="submitter", grant=None, **fields):
    config = config_of(**{"backend": "direct", "queues": {"etl": {}}, **(config or {})})
    authorise(
        Grant(user="etl", role=role, **(grant or {})), config, make_plan(config, job_of(**fields))
    )
    return True


def spark(**fields):
    return pod_spec(containers=[{"name": "spark", **fields}])


@pytest.mark.parametrize(
    ("fields", "allowed_by"),
    [
        (pod_spec(volumes=[HOST_PATH]), "hostPath"),
        (
            {"sparkConf": {f"{IN_CONF}.options.path": "/", f"{IN_CONF}.mount.path": "/a"}},
            "hostPath",
        ),
        (spark(securityContext={"privileged": True}), "privileged"),
        (spark(securityContext={"capabilities": {"add": ["SYS_ADMIN"]}}), "privileged"),
        ({"executor": pod_spec(initContainers=[SHIPPER])}, "privileged"),
        *(
            (pod_spec(**{name: True}), "hostNamespaces")
            for name in ("hostNetwork", "hostPID", "hostIPC")
        ),
        (spark(ports=[{"containerPort": 80, "hostPort": 80}]), "hostNamespaces"),
        ({"driver": pod_spec(nodeName="control-plane")}, "nodeName"),
        ({"sparkConf": {f"{K8S}.executor.pod.featureSteps": "a.B"}}, "submissionConf"),
        ({"sparkConf": {f"{K8S}.authenticate.submission.oauthTokenFile": "/a"}}, "submissionConf"),
        ({"sparkConf": {f"{K8S}.kerberos.krb5.path": "/etc/passwd"}}, "submissionConf"),
        ({"operator": {"sparkUIOptions": {"serviceType": "LoadBalancer"}}}, "exposure"),
        ({"operator": {"sparkUIOptions": {"ingressAnnotations": {"a": "b"}}}}, "exposure"),
        ({"operator": {"driverIngressOptions": [INGRESS]}}, "exposure"),
    ],
)
def test_a_submitter_gains_no_rights_unless_the_config_allows_it(fields, allowed_by):
    with pytest.raises(Forbidden) as refusal:
        ask(**fields)
    assert allowed_by in refusal.value.remedy
    assert ask({"allow": [allowed_by]}, **fields)
    assert ask(role="admin", **fields)


def test_what_the_platform_gives_every_job_is_allowed_but_cannot_be_taken_over():
    shipper = {**SHIPPER, "volumeMounts": [MOUNT]}
    config = {"defaults": pod_spec(hostNetwork=True, volumes=[HOST_PATH], containers=[shipper])}
    assert ask(config, main="job.py", env={"A": "1"})
    for theft in (
        pod_spec(containers=[{"name": "shipper", "command": ["sh"]}]),
        pod_spec(volumes=[{"name": "host", "hostPath": {"path": "/"}}]),
        spark(volumeMounts=[MOUNT]),
    ):
        with pytest.raises(Forbidden):
            ask(config, **theft)


@pytest.mark.parametrize(
    ("fields", "grant"),
    [
        ({"namespace": "kube-system"}, {"namespaces": ("kube-system",)}),
        ({"sparkConf": {f"{K8S}.namespace": "other"}}, {"namespaces": ("other",)}),
        ({"serviceAccount": "berth"}, {"service_accounts": ("berth",)}),
        (
            {"executor": pod_spec(serviceAccount="berth")},
            {"service_accounts": ("berth", "default")},
        ),
        (
            {"sparkConf": {f"{K8S}.authenticate.driver.serviceAccountName": "a"}},
            {"service_accounts": ("a",)},
        ),
    ],
)
def test_another_namespace_or_account_needs_a_token_that_names_it(fields, grant):
    with pytest.raises(Forbidden, match="may not use"):
        ask(**fields)
    assert ask(grant=grant, **fields)


def test_queues_viewers_and_the_local_backend():
    for denied in (
        {"grant": {"queues": ("etl",)}},
        {"role": "viewer"},
        {"config": {"backend": "local"}},
    ):
        with pytest.raises(Forbidden):
            ask(**denied)
    assert ask({"backend": "local", "allow": {"local": True, "hostPath": False}})


def test_a_submitter_may_size_the_platform_s_privileged_sidecar():
    sized = {"name": "shipper", "resources": {"requests": {"cpu": "100m"}}}
    assert ask({"defaults": pod_spec(containers=[SHIPPER])}, **pod_spec(containers=[sized]))
