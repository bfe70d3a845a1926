import pytest

from tests.support.specs import manifest_plan, refusal_of

EXPOSED = {"exposeDriverMetrics": True, "exposeExecutorMetrics": True}


def exporter(**fields):
    return {"monitoring": {**EXPOSED, "prometheus": {"jmxExporterJar": "/a.jar", **fields}}}


@pytest.mark.parametrize(
    ("spec", "field"),
    [
        ({"sparkUIOptions": {"serviceType": "Nodeport"}}, "sparkUIOptions.serviceType"),
        ({"sparkUIOptions": {"servicePortName": "http_ui"}}, "sparkUIOptions.servicePortName"),
        (
            {"driverIngressOptions": [{"servicePort": 99999, "servicePortName": "a"}]},
            "driverIngressOptions[0].servicePort",
        ),
        (exporter(portName="jmx-exporter-metrics"), "monitoring.prometheus.portName"),
        (
            {"batchSchedulerOptions": {"priorityClassName": "High_1"}},
            "batchSchedulerOptions.priorityClassName",
        ),
        (
            {"batchScheduler": "yunikorn", "batchSchedulerOptions": {"queue": "root/etl"}},
            "batchSchedulerOptions.queue",
        ),
    ],
)
def test_a_value_that_kubernetes_would_refuse_is_named(spec, field):
    assert refusal_of(manifest_plan, **spec).startswith(f"spec.{field}: ")


def test_a_label_or_an_annotation_may_have_a_field_s_name():
    own = {"port": "ui", "serviceType": "ours"}
    assert manifest_plan(sparkUIOptions={"serviceLabels": own, "ingressAnnotations": own})
