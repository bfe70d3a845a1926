"""`sparkUIOptions` and `driverIngressOptions`: Services and Ingresses for the driver's ports."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import SplitResult, urlsplit

from orchestrator.plan.model import Plan
from orchestrator.plan.operator_features.addition import Addition
from orchestrator.plan.spark_ports import declared_ports
from orchestrator.spec.fields import Json
from orchestrator.spec.operator_options import URL_PLACEHOLDER


def additions(plan: Plan) -> Iterator[Addition]:
    if service := ui_service(plan):
        yield Addition(objects=[service])
        if url := ui_url(plan):
            ingress = _ingress(plan, f"{plan.name}-ui-ingress", url, service, _ui_options(plan))
            yield Addition(conf=_behind_prefix(plan, url.path.rstrip("/")), objects=[ingress])
    # The operator gives every Ingress the UI's annotations, which may be all that guards it.
    of_ui = plan.operator_options.get("sparkUIOptions", {})
    shared = {key: of_ui.get(key) for key in ("ingressAnnotations", "ingressTLS")}
    for options in plan.operator_options.get("driverIngressOptions", ()):
        port = options["servicePort"]
        service = _service(plan, f"{plan.name}-driver-{port}", port, options)
        yield Addition(objects=[service])
        if url_format := options.get("ingressURLFormat"):
            name, url = f"{plan.name}-ing-{port}", _url(plan, url_format)
            yield Addition(objects=[_ingress(plan, name, url, service, shared | options)])


def ui_service(plan: Plan) -> Json | None:
    """Return the UI's own Service, if the job asks for one or an Ingress needs it."""
    has_options = "sparkUIOptions" in plan.operator_options
    if not (has_options or plan.ui_ingress):
        return None
    target = declared_ports("driver", plan.conf, plan.spark_version)
    if "spark-ui" not in target:
        return None
    port = 4040 if has_options else target["spark-ui"]
    options = {"servicePort": port, "servicePortName": "spark-driver-ui-port", **_ui_options(plan)}
    return _service(plan, f"{plan.name}-ui-svc", target["spark-ui"], options)


def ui_url(plan: Plan) -> SplitResult | None:
    """Return the address of the UI's Ingress, if the config gives jobs one."""
    return _url(plan, plan.ui_ingress["urlFormat"]) if plan.ui_ingress else None


def _ui_options(plan: Plan) -> Json:
    """Return the job's options. Its annotations and certificates replace the config's."""
    shared = plan.ui_ingress or {}
    defaults = {"ingressAnnotations": shared.get("annotations"), "ingressTLS": shared.get("tls")}
    return defaults | dict(plan.operator_options.get("sparkUIOptions", {}))


def _behind_prefix(plan: Plan, path: str) -> dict[str, str]:
    """Return the conf by which the UI's links keep a path that the Ingress strips."""
    conf = {"spark.ui.proxyBase": path, "spark.ui.proxyRedirectUri": "/"} if path else {}
    return {key: plan.conf.get(key, value) for key, value in conf.items()}


def _url(plan: Plan, url_format: str) -> SplitResult:
    values = {"appName": plan.name, "appNamespace": plan.namespace, "appId": plan.app_id}
    url = URL_PLACEHOLDER.sub(lambda match: values[match[1]], url_format)
    return urlsplit(url if "://" in url else f"http://{url}")


def _service(plan: Plan, name: str, target_port: int, options: Json) -> Json:
    port = {"name": options["servicePortName"], "port": options["servicePort"]}
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {
            "name": name,
            "labels": dict(options.get("serviceLabels", {})),
            "annotations": dict(options.get("serviceAnnotations", {})),
        },
        "spec": {
            "type": options.get("serviceType", "ClusterIP"),
            "selector": {"spark-app-selector": plan.app_id, "spark-role": "driver"},
            "ports": [{**port, "targetPort": target_port}],
        },
    }


def _ingress(plan: Plan, name: str, url: SplitResult, service: Json, options: Json) -> Json:
    annotations, path = dict(options.get("ingressAnnotations") or {}), url.path
    if prefix := path.rstrip("/"):  # In ingress-nginx's syntax, as the operator writes it.
        path = f"{prefix}(/|$)(.*)"
        annotations["nginx.ingress.kubernetes.io/rewrite-target"] = "/$2"
    port = {"number": service["spec"]["ports"][0]["port"]}
    backend = {"service": {"name": service["metadata"]["name"], "port": port}}
    route = {"path": path, "pathType": "ImplementationSpecific", "backend": backend}
    spec = {
        "ingressClassName": (plan.ui_ingress or {}).get("className"),
        "rules": [{"host": url.hostname or "", "http": {"paths": [route]}}],
        "tls": options.get("ingressTLS"),
    }
    return {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": name, "annotations": annotations},
        "spec": {key: value for key, value in spec.items() if value},
    }
