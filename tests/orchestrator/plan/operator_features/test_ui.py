import pytest

from orchestrator.backends.direct import driver_conf
from orchestrator.plan import predict_pod
from orchestrator.plan.operator_features import operator_objects
from orchestrator.spec.operator_options import OperatorOptions
from tests.support.servers import config_of
from tests.support.specs import manifest_plan, plan_of, refusal_of

ROLES = ("driver", "executor")


def test_a_job_that_asks_for_nothing_gets_nothing():
    assert operator_objects(manifest_plan({"backend": "direct"})) == []


def test_the_service_leads_to_the_port_that_the_ui_really_has():
    options = {"serviceType": "NodePort", "servicePort": 80, "serviceLabels": {"a": "b"}}
    plan = manifest_plan(sparkUIOptions=options, sparkConf={"spark.ui.port": "4045"})
    (service,) = operator_objects(plan)
    port = {"name": "spark-driver-ui-port", "port": 80, "targetPort": 4045}
    assert (service["spec"]["type"], service["spec"]["ports"]) == ("NodePort", [port])
    assert service["metadata"]["labels"] == {"a": "b"}
    selector = service["spec"]["selector"].items()
    chosen = [selector <= predict_pod(plan, it)["metadata"]["labels"].items() for it in ROLES]
    assert chosen == [True, False]


def test_an_ingress_under_a_path_strips_it_and_tells_spark():
    ingress = {"urlFormat": "ui.example.com/{{$appNamespace}}/{{ $appName }}", "className": "nginx"}
    plan = plan_of({"backend": "direct", "uiIngress": ingress | {"annotations": {"a": "b"}}})
    service, found = operator_objects(plan)
    (rule,) = found["spec"]["rules"]
    (route,) = rule["http"]["paths"]
    assert (rule["host"], route["path"]) == ("ui.example.com", f"/default/{plan.name}(/|$)(.*)")
    assert route["backend"]["service"]["name"] == service["metadata"]["name"]
    assert set(found["metadata"]["annotations"].values()) == {"b", "/$2"}
    assert driver_conf(plan)["spark.ui.proxyBase"] == f"/default/{plan.name}"


def test_a_job_s_certificates_replace_the_config_s():
    ingress = {"urlFormat": "{{$appName}}.example.com", "tls": [{"secretName": "shared"}]}
    options = {"ingressTLS": [{"secretName": "own"}]}
    plan = manifest_plan({"uiIngress": ingress}, sparkUIOptions=options)
    assert operator_objects(plan)[1]["spec"]["tls"] == options["ingressTLS"]
    assert "spark.ui.proxyBase" not in driver_conf(plan)


@pytest.mark.parametrize(
    ("url", "said"), [("{{$job}}.example.com", "never filled in"), ("http://[x/", "host or port")]
)
def test_a_url_that_no_ingress_could_have_is_refused(url, said):
    assert said in refusal_of(config_of, uiIngress={"urlFormat": url})
    ports = [{"servicePort": 81, "servicePortName": "api", "ingressURLFormat": url}]
    refusal = refusal_of(manifest_plan, driverIngressOptions=ports)
    assert refusal.startswith("spec.driverIngressOptions[0].ingressURLFormat")
    assert said in refusal
    stored = OperatorOptions.model_validate({"driverIngressOptions": ports})
    assert stored.driver_ingress_options[0].ingress_url_format == url


def test_a_driver_s_ingress_with_no_annotations_has_the_ui_s():
    port = {"servicePort": 81, "servicePortName": "api", "ingressURLFormat": "api.example.com"}
    own = port | {"servicePort": 82, "ingressAnnotations": {"auth": "own"}}
    ui = {"ingressAnnotations": {"auth": "ui"}}
    objects = operator_objects(manifest_plan(sparkUIOptions=ui, driverIngressOptions=[port, own]))
    found = [it["metadata"]["annotations"]["auth"] for it in objects if it["kind"] == "Ingress"]
    assert found == ["ui", "own"]
