"""Kubernetes's rules for the Services, Ingresses and ports that the operator's options give."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.errors import FieldPath
from orchestrator.spec.checks import names
from orchestrator.spec.operator_options import OperatorOptions, check_url_format
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import FaultCollector

_port = values.whole_number(1, 65535)
# By a field's name, which means one thing wherever it is among the options.
_CHECKS: Mapping[str, Callable[[Any], object]] = {
    "batchScheduler": names.object_name,
    "ingressURLFormat": check_url_format,
    "port": _port,
    "portName": names.port_name,
    "priorityClassName": names.object_name,
    "secretName": names.object_name,
    "servicePort": _port,
    "servicePortName": values.dns_label,
    "serviceType": names.exactly("ClusterIP", "NodePort", "LoadBalancer"),
}
# How the names end of the maps whose keys are the user's, and so are not fields.
_FREE_FORM_MAPS = ("labels", "annotations", "resources")


def check_operator_options(options: OperatorOptions, collector: FaultCollector) -> None:
    def check(value: Any, path: FieldPath) -> None:
        if isinstance(value, list):
            for index, item in enumerate(value):
                check(item, (*path, index))
        elif isinstance(value, dict) and not str(path[-1]).lower().endswith(_FREE_FORM_MAPS):
            for key, item in value.items():
                check(item, (*path, key))
        elif rule := _CHECKS.get(str(path[-1])):
            with collector.at(*path):
                rule(value)

    if options.model_fields_set:
        check(options.to_json(), ("operator",))
    queue = options.batch_scheduler_options and options.batch_scheduler_options.queue
    if queue and options.batch_scheduler == "yunikorn":
        with collector.at("operator", "batchSchedulerOptions", "queue"):
            values.label_value(queue)
