"""The rights that Berth and its drivers need, and the checks that they have them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import AsyncIterator, Mapping

from orchestrator.backends.kubernetes.creation import qualified_resource
from orchestrator.diagnosis.refusals import grant_command
from orchestrator.doctor.results import AS_ADMINISTRATOR, CheckResult
from orchestrator.errors import BerthError
from orchestrator.kube import Kube, KubeError
from orchestrator.kube.access_reviews import is_allowed
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.claims import driver_claims
from orchestrator.plan.operator_features import operator_objects
from orchestrator.snapshots.discovery import served_versions
from orchestrator.snapshots.kinds import COLLECTIONS, Collection
from orchestrator.spec.fields import Json

_APPLICATIONS = "sparkapplications.sparkoperator.k8s.io"
_OPTIONAL = "optional rights"
_BIND = "Bind a ClusterRole with these rights."
_WATCH, _MANAGE = ("list", "watch"), ("create", "get", "delete")
Rights = Mapping[str, tuple[str, ...]]  # RBAC verbs, by resource.

_COMMON_RIGHTS: Rights = {"pods/log": ("get",), "secrets": _MANAGE, "events": _WATCH}
SERVER_RIGHTS: Mapping[str, Rights] = {
    "direct": {
        **_COMMON_RIGHTS,
        "pods": (*_MANAGE, *_WATCH),
        "services": _MANAGE,
        "configmaps": _MANAGE,
    },
    "operator": {**_COMMON_RIGHTS, "pods": ("delete", *_WATCH), _APPLICATIONS: (*_MANAGE, *_WATCH)},
}
# What `direct` needs besides for some jobs, by the name of the chart's value that grants it.
FEATURE_RIGHTS: Mapping[str, Rights] = {
    "podGroups": {
        f"podgroups.{group}": (*_MANAGE, "patch")
        for group in ("scheduling.volcano.sh", "scheduling.x-k8s.io")
    },
    "ingresses": {"ingresses.networking.k8s.io": _MANAGE},
    "driverClaims": {"persistentvolumeclaims": ("create", "get")},
}
# To lift the scheduling gates of dynamic jobs' executors, in a queue that has limits.
QUEUE_LIMIT_RIGHTS: Rights = {"pods": ("patch",)}
# To reach drivers' Spark UIs, where their use of resources is read too.
UI_RIGHTS: Rights = {"pods/proxy": ("get",)}
PLACEMENT_RIGHTS: Rights = {each.qualified_resource: _WATCH for each in COLLECTIONS}
# In `default`, where Kubernetes files the events of objects that have no namespace.
NODE_CLAIM_RIGHTS: Rights = {"events": _WATCH}
DRIVER_RIGHTS: Rights = {
    "pods": (*_MANAGE, *_WATCH, "patch", "deletecollection"),
    "configmaps": ("create", "deletecollection"),
    "services": ("deletecollection",),
    "persistentvolumeclaims": ("create", "list", "deletecollection"),
}


async def check_server_rights(kube: Kube, backend: str, namespace: str) -> CheckResult:
    check = f"Berth's RBAC in {namespace}"
    if missing := await _missing_rights(kube, SERVER_RIGHTS[backend], namespace):
        remedy = f"Bind a Role with these rights in {namespace} to Berth's user."
        return CheckResult(check, "failed", f"Berth may not {missing}.", remedy)
    return CheckResult(check, "ok", f"It has what the `{backend}` backend needs.")


async def check_queue_limit_rights(kube: Kube, namespace: str) -> AsyncIterator[CheckResult]:
    if missing := await _missing_rights(kube, QUEUE_LIMIT_RIGHTS, namespace):
        message = (
            f"Berth may not {missing} in {namespace}, so jobs with dynamic allocation can together "
            "take a queue past its limits."
        )
        yield _missing_optional_right(message, namespace)


async def check_ui_rights(kube: Kube, namespace: str) -> AsyncIterator[CheckResult]:
    if missing := await _missing_rights(kube, UI_RIGHTS, namespace):
        message = (
            f"Berth may not {missing} in {namespace}, so it can neither show jobs' Spark UIs nor "
            "measure what they use."
        )
        yield _missing_optional_right(message, namespace)


def _missing_optional_right(message: str, namespace: str) -> CheckResult:
    remedy = f"Bind a Role with this right in {namespace} to Berth's user."
    return CheckResult(_OPTIONAL, "warning", message, remedy)


async def check_feature_rights(kube: Kube, plan: Plan) -> AsyncIterator[CheckResult]:
    """Report the kinds and rights that `direct` lacks for what the config gives every job."""
    objects = (*operator_objects(plan), *driver_claims(plan, predict_pod(plan, "driver")))
    for version in (each["apiVersion"] for each in objects if each["kind"] == "PodGroup"):
        if not await kube.get(f"/apis/{version}"):
            message = f"It needs a PodGroup of {version}, and the cluster has no such kind."
            remedy = "Install that scheduler, or remove `batchScheduler` from the config."
            yield CheckResult("batchScheduler", "failed", message, remedy)
    used = set(map(qualified_resource, objects))
    for value, rights in FEATURE_RIGHTS.items():
        needed = {resource: verbs for resource, verbs in rights.items() if resource in used}
        if missing := await _missing_rights(kube, needed, plan.namespace):
            remedy = f"Bind a Role with these rights. In the chart, set `rbac.{value}: true`."
            check = f"Berth's RBAC in {plan.namespace}"
            yield CheckResult(check, "failed", f"Berth may not {missing}.", remedy)


async def check_placement_rights(kube: Kube) -> AsyncIterator[CheckResult]:
    """Say what verdicts lose by each missing right. A kind that the cluster lacks needs none."""
    versions = {each.kind: await _versions(kube, each) for each in COLLECTIONS}
    missing = defaultdict(list)  # By what the rights are needed for.
    for each in COLLECTIONS:
        if each.api_version in versions[each.kind] and (lack := await _missing_for(kube, each)):
            missing[each.needed_for].append(lack)
    if None in missing:
        lacks = "; ".join(lack for group in missing.values() for lack in group)
        message = f"Berth may not {lacks} across the cluster, so it can't check placement in full."
        yield CheckResult("placement", "warning", message, _BIND)
        return
    yield CheckResult("placement", "ok", "Berth can read the nodes and what runs on them.")
    for purpose, group in missing.items():
        message = f"Berth may not {'; '.join(group)}, so its verdicts leave out {purpose}."
        yield CheckResult(_OPTIONAL, "warning", message, _BIND)
    if versions["NodePool"] and "karpenter.sh/v1" not in versions["NodePool"]:
        message = f"Berth reads `karpenter.sh/v1`, and the cluster has {versions['NodePool'][0]}."
        yield CheckResult("Karpenter", "warning", message, "Upgrade it, or declare `nodePools`.")
    elif versions["NodePool"] and (
        lack := await _missing_rights(kube, NODE_CLAIM_RIGHTS, "default")
    ):
        message = (
            f"Berth may not {lack} in default, so it learns later that the cloud had no capacity "
            "for one of Karpenter's nodes."
        )
        remedy = "Bind a Role with these rights in default to Berth's user."
        yield CheckResult(_OPTIONAL, "warning", message, remedy)


async def _versions(kube: Kube, collection: Collection) -> list[str]:
    try:
        return await served_versions(kube, collection)
    except BerthError:  # So the kind may be there.
        return [collection.api_version]


async def _missing_for(kube: Kube, collection: Collection) -> str:
    namespace, name = collection.namespace or "", collection.name or ""
    rights = {collection.qualified_resource: _WATCH}
    missing = await _missing_rights(kube, rights, namespace, name=name)
    return f"{missing} named {name} in {namespace}" if missing and name else missing


async def _missing_rights(
    kube: Kube, rights: Rights, namespace: str, subject: Json | None = None, *, name: str = ""
) -> str:
    """List the rights that `subject`, or else Berth, lacks. An empty namespace means all."""
    missing = []
    for target, verbs in rights.items():
        asked = target, namespace, subject, name
        if denied := [verb for verb in verbs if not await is_allowed(kube, verb, *asked)]:
            missing.append(f"{', '.join(denied)} {target}")
    return "; ".join(missing)


async def check_driver_rights(kube: Kube, plan: Plan) -> CheckResult:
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
            return CheckResult(check, "failed", f"There is no service account `{account}`.", remedy)
        missing = await _missing_rights(kube, DRIVER_RIGHTS, namespace, subject)
    except KubeError:
        message = "Berth may not ask about others' rights."
        return CheckResult(check, "warning", message, AS_ADMINISTRATOR)
    if missing:
        remedy = f"Set `defaults.serviceAccount` to an account that may, or run `{grant}`."
        return CheckResult(check, "failed", f"The account `{account}` may not {missing}.", remedy)
    return CheckResult(check, "ok", f"The account `{account}` can run executors.")
