"""Tests an installation: this machine, the credentials, the rights, and the operator."""

from __future__ import annotations

import asyncio
import os
import secrets
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from typing import Literal

from orchestrator.backends.local.installation import find_installation
from orchestrator.backends.operator import application
from orchestrator.diagnosis.refusals import (
    RbacDenied,
    UnknownResource,
    explain_refusal,
    grant_command,
    parse_refusal,
)
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError, Reflector
from orchestrator.plan import Attempt, Plan, predict_pod
from orchestrator.plan.planner import bare_plan
from orchestrator.spec import Config
from orchestrator.spec.fields import Json
from orchestrator.timing import cancel_all, wait_for

OPERATOR_SECONDS = 30
_APPLICATIONS = "sparkapplications.sparkoperator.k8s.io"
_PRIORITIES = "priorityclasses.scheduling.k8s.io"
_AS_ADMINISTRATOR = "Run `berth doctor` once as an administrator."
_WATCH, _OWN = ("list", "watch"), ("create", "get", "delete")
Rights = Mapping[str, tuple[str, ...]]

_COMMON: Rights = {"pods/log": ("get",), "secrets": _OWN, "events": _WATCH}
BERTHS_RIGHTS: Mapping[str, Rights] = {
    "direct": {**_COMMON, "pods": (*_OWN, *_WATCH), "services": _OWN, "configmaps": _OWN},
    "operator": {**_COMMON, "pods": ("delete", *_WATCH), _APPLICATIONS: (*_OWN, *_WATCH)},
}
PLACEMENT_RIGHTS: Rights = dict.fromkeys(
    ("nodes", "pods", "namespaces", "resourcequotas", "limitranges", _PRIORITIES), _WATCH
)
DRIVERS_RIGHTS: Rights = {
    "pods": (*_OWN, *_WATCH, "patch", "deletecollection"),
    "configmaps": ("create", "deletecollection"),
    "services": ("deletecollection",),
    "persistentvolumeclaims": ("create", "list", "deletecollection"),
}


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    message: str
    remedy: str | None = None


async def examine(config: Config, kubeconfig: str | None) -> AsyncIterator[Finding]:
    yield await asyncio.to_thread(_machine, is_needed=config.backend == "local")
    if config.backend not in BERTHS_RIGHTS and not (kubeconfig or os.environ.get("KUBECONFIG")):
        return
    try:
        async with Kube.connect(kubeconfig) as kube:
            version = (await kube.call("GET", "/version"))["gitVersion"]
            yield Finding("credentials", "ok", f"Kubernetes {version} answers.")
            async for finding in _cluster(kube, config):
                yield finding
    except BerthError as error:
        yield Finding("credentials", "failed", error.message, error.remedy)


def _machine(*, is_needed: bool) -> Finding:
    try:
        found = find_installation(os.environ)
    except BerthError as error:
        if is_needed:
            return Finding("Java and Spark", "failed", error.message, error.remedy)
        return Finding("Java and Spark", "ok", "Only the `local` backend needs them.")
    return Finding("Java and Spark", "ok", f"{found.java_home}, and {found.spark_home}")


async def _cluster(kube: Kube, config: Config) -> AsyncIterator[Finding]:
    backend = config.backend if config.backend in BERTHS_RIGHTS else "operator"
    attempt = Attempt(f"d{secrets.token_hex(4)}")
    plans = [bare_plan(config, queue, attempt) for queue in (None, *config.queues)]
    for namespace in dict.fromkeys(plan.namespace for plan in plans):
        check = f"Berth's RBAC in {namespace}"
        if lacking := await _lacking(kube, BERTHS_RIGHTS[backend], namespace):
            remedy = f"Bind a Role with these rights in {namespace} to Berth's user."
            yield Finding(check, "failed", f"Berth may not {lacking}.", remedy)
        else:
            yield Finding(check, "ok", f"It has what the `{backend}` backend needs.")
    if lacking := await _lacking(kube, PLACEMENT_RIGHTS, ""):
        message = (
            f"Berth may not {lacking} across the cluster, so it can't check placement in full."
        )
        yield Finding("placement", "warning", message, "Bind a ClusterRole with these rights.")
    else:
        yield Finding("placement", "ok", "Berth can read the nodes and what runs on them.")
    for plan in {(each.namespace, each.driver.service_account): each for each in plans}.values():
        yield await _drivers_rights(kube, plan)
    if backend == "operator":
        for plan in {each.namespace: each for each in plans}.values():
            async for finding in _operator(kube, plan):
                yield finding


async def _lacking(kube: Kube, rights: Rights, namespace: str, subject: Json | None = None) -> str:
    kind = "subjectaccessreviews" if subject else "selfsubjectaccessreviews"

    async def is_allowed(target: str, verb: str) -> bool:
        name, _, subresource = target.partition("/")
        resource, _, group = name.partition(".")
        asked = {"resource": resource, "subresource": subresource, "group": group, "verb": verb}
        spec = {"resourceAttributes": {**asked, "namespace": namespace}, **(subject or {})}
        review = await kube.call("POST", f"/apis/authorization.k8s.io/v1/{kind}", {"spec": spec})
        return bool(review["status"]["allowed"])

    lacking = []
    for target, verbs in rights.items():
        if denied := [verb for verb in verbs if not await is_allowed(target, verb)]:
            lacking.append(f"{', '.join(denied)} {target}")
    return "; ".join(lacking)


async def _drivers_rights(kube: Kube, plan: Plan) -> Finding:
    namespace, account = plan.namespace, plan.driver.service_account or "default"
    check, grant = f"the driver's RBAC in {namespace}", grant_command(namespace, account)
    groups = [
        "system:authenticated",
        "system:serviceaccounts",
        f"system:serviceaccounts:{namespace}",
    ]
    subject = {"user": f"system:serviceaccount:{namespace}:{account}", "groups": groups}
    try:
        if not await kube.get(f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}"):
            remedy = (
                f"Run `kubectl -n {namespace} create serviceaccount {account}`, then `{grant}`."
            )
            return Finding(check, "failed", f"There is no service account `{account}`.", remedy)
        lacking = await _lacking(kube, DRIVERS_RIGHTS, namespace, subject)
    except KubeError:
        message = "Berth may not ask about others' rights."
        return Finding(check, "warning", message, _AS_ADMINISTRATOR)
    if lacking:
        remedy = f"Set `defaults.serviceAccount` to an account that may, or run `{grant}`."
        return Finding(check, "failed", f"The account `{account}` may not {lacking}.", remedy)
    return Finding(check, "ok", f"The account `{account}` can run executors.")


async def _operator(kube: Kube, plan: Plan) -> AsyncIterator[Finding]:
    """The probe names an account that doesn't exist, so it can be submitted but never run."""
    collection, probe = application.collection(plan.namespace), application.render(plan)
    mark = {"key": "berth.dev/doctor", "operator": "Exists"}
    probe["spec"]["driver"] |= {"serviceAccount": plan.name, "tolerations": [mark]}
    try:
        created = await kube.call("POST", collection, probe)
    except KubeError as error:
        remedy = "Install the Kubeflow Spark operator, or use `backend: direct`."
        if isinstance(parse_refusal(error.message, error.http_status), UnknownResource):
            yield Finding("CRD", "failed", "There is no SparkApplication CRD.", remedy)
        else:
            reason = explain_refusal("a SparkApplication", error.message)
            yield Finding("CRD", "failed", reason.message, reason.remedy)
        return
    try:
        if has_templates := "template" in created["spec"]["driver"]:
            yield Finding("CRD", "ok", "It has `template` (v2.1 or later).")
        else:
            message = "It is older than v2.1 and has no `template`, so pods need the webhook."
            yield Finding("CRD", "warning", message, "Upgrade the operator and its CRD.")
        yield await _operator_acts(kube, plan)
        yield await _webhook_acts(kube, plan, mark, is_needed=not has_templates)
    finally:
        await kube.delete(f"{collection}/{plan.name}")


async def _operator_acts(kube: Kube, plan: Plan) -> Finding:
    answered, check = asyncio.Event(), f"operator in {plan.namespace}"

    def changed(item: Json) -> None:
        if (item.get("status") or {}).get("applicationState", {}).get("state"):
            answered.set()

    path, chosen = application.collection(plan.namespace), f"metadata.name={plan.name}"
    watch = Reflector(kube, path, changed, lambda _: None, fieldSelector=chosen)
    task = asyncio.create_task(watch.run())
    try:
        if await wait_for(answered, OPERATOR_SECONDS):
            return Finding(check, "ok", "It took up a probe.")
    finally:
        await cancel_all(task)
    remedy = f"Add {plan.namespace} to its `spark.jobNamespaces`, or use `backend: direct`."
    return Finding(check, "failed", f"None took up a probe in {OPERATOR_SECONDS} s.", remedy)


async def _webhook_acts(kube: Kube, plan: Plan, mark: Json, *, is_needed: bool) -> Finding:
    check, pod = f"webhook in {plan.namespace}", predict_pod(plan, "driver")
    pod["metadata"]["name"] = f"{plan.name}-probe"
    pod["metadata"]["labels"] |= {
        "sparkoperator.k8s.io/app-name": plan.name,
        "sparkoperator.k8s.io/launched-by-spark-operator": "true",
    }
    try:
        path = f"/api/v1/namespaces/{plan.namespace}/pods"
        admitted = await kube.call("POST", path, pod, dryRun="All")
    except BerthError as error:
        if isinstance(parse_refusal(error.message), RbacDenied):
            message = "Berth may not create pods, which it needs only for this test."
            return Finding(check, "warning", message, _AS_ADMINISTRATOR)
        return Finding(check, "warning", f"A dry run failed: {error.message}", "Mend that first.")
    if mark in admitted["spec"].get("tolerations", ()):
        return Finding(check, "ok", "It changes Spark's pods.")
    if not is_needed:
        return Finding(check, "ok", "It is off. Only `monitoring` and `batchScheduler` need it.")
    remedy = "Enable it (`webhook.enable=true` in the chart), or use `backend: direct`."
    return Finding(check, "failed", "It is off, so pods would lose their tolerations.", remedy)
