"""Checks the Kubeflow operator: its CRD, that it acts in a namespace, and its webhook."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator

from orchestrator.backends.operator import application
from orchestrator.diagnosis.refusals import (
    RbacDenied,
    UnknownResource,
    explain_refusal,
    parse_refusal,
)
from orchestrator.doctor.results import AS_ADMINISTRATOR, CheckResult
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.operator_features.labels import APP_NAME, LAUNCHED_BY_OPERATOR
from orchestrator.spec.fields import Json
from orchestrator.timing import cancel_all, wait_for

OPERATOR_SECONDS = 30
_LAST_DELETE_SECONDS = 10


async def check_operator(kube: Kube, plan: Plan) -> AsyncIterator[CheckResult]:
    """Check the CRD, the operator and its webhook, by creating a SparkApplication as a probe.

    The probe names a service account that does not exist, so no pod can come of it.
    """
    collection, probe = application.collection(plan.namespace), application.render(plan)
    toleration = {"key": "berth.dev/doctor", "operator": "Exists"}
    probe["spec"]["driver"] |= {"serviceAccount": plan.name, "tolerations": [toleration]}
    try:
        created = await kube.call("POST", collection, probe)
    except KubeError as error:
        remedy = "Install the Kubeflow Spark operator, or use `backend: direct`."
        if isinstance(parse_refusal(error.message, error.http_status), UnknownResource):
            yield CheckResult("CRD", "failed", "There is no SparkApplication CRD.", remedy)
        else:
            reason = explain_refusal("a SparkApplication", error.message).for_owner()
            yield CheckResult("CRD", "failed", reason.message, reason.remedy)
        return
    try:
        if has_templates := "template" in created["spec"]["driver"]:
            yield CheckResult("CRD", "ok", "It has `template` (v2.1 or later).")
        else:
            message = "It is older than v2.1 and has no `template`, so pods need the webhook."
            yield CheckResult("CRD", "warning", message, "Upgrade the operator and its CRD.")
        yield await _check_responds(kube, plan)
        yield await _check_webhook(kube, plan, toleration, is_needed=not has_templates)
    finally:
        await _delete_probe(kube, f"{collection}/{plan.name}")


async def _delete_probe(kube: Kube, path: str) -> None:
    """Delete it. If the checks were cut short, the cluster may hang, so don't wait for long."""
    is_cut_short = (task := asyncio.current_task()) and task.cancelling()
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(kube.delete(path), _LAST_DELETE_SECONDS if is_cut_short else None)


async def _check_responds(kube: Kube, plan: Plan) -> CheckResult:
    """Wait for an operator to give the probe a state."""
    answered, check = asyncio.Event(), f"operator in {plan.namespace}"

    def changed(item: Json) -> None:
        if (item.get("status") or {}).get("applicationState", {}).get("state"):
            answered.set()

    path, chosen = application.collection(plan.namespace), f"metadata.name={plan.name}"
    watch = Reflector(kube, path, changed, lambda _: None, fieldSelector=chosen)
    task = asyncio.create_task(watch.run())
    try:
        if await wait_for(answered, OPERATOR_SECONDS):
            return CheckResult(check, "ok", "It took up a probe.")
    finally:
        await cancel_all(task)
    remedy = f"Add {plan.namespace} to its `spark.jobNamespaces`, or use `backend: direct`."
    return CheckResult(check, "failed", f"None took up a probe in {OPERATOR_SECONDS} s.", remedy)


async def _check_webhook(
    kube: Kube, plan: Plan, toleration: Json, *, is_needed: bool
) -> CheckResult:
    """Dry-run a driver of the probe, and see whether the webhook adds the probe's toleration."""
    check, pod = f"webhook in {plan.namespace}", predict_pod(plan, "driver")
    pod["metadata"]["name"] = f"{plan.name}-probe"
    pod["metadata"]["labels"] |= {APP_NAME: plan.name, LAUNCHED_BY_OPERATOR: "true"}
    try:
        path = f"/api/v1/namespaces/{plan.namespace}/pods"
        admitted = await kube.call("POST", path, pod, dryRun="All")
    except BerthError as error:
        if isinstance(parse_refusal(error.message), RbacDenied):
            message = "Berth may not create pods, which it needs only for this test."
            return CheckResult(check, "warning", message, AS_ADMINISTRATOR)
        return CheckResult(
            check, "warning", f"A dry run failed: {error.message}", "Mend that first."
        )
    if toleration in admitted["spec"].get("tolerations", ()):
        return CheckResult(check, "ok", "It changes Spark's pods.")
    if not is_needed:
        message = "It is off. Only `monitoring`, `sparkConfigMap` and `memoryLimit` need it."
        return CheckResult(check, "ok", message)
    remedy = "Enable it (`webhook.enable=true` in the chart), or use `backend: direct`."
    return CheckResult(check, "failed", "It is off, so pods would lose their tolerations.", remedy)
