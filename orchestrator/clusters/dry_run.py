"""Asks the API server what it would make of a plan's pods, without creating them."""

from __future__ import annotations

import asyncio
import re

from orchestrator.check.references import Reference, needed_by
from orchestrator.clusters.view import DryRunAnswers
from orchestrator.diagnosis.refusals import NotEvaluated, parse_refusal
from orchestrator.errors import Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan, predict_pod
from orchestrator.plan.operator_features.batch_scheduling import VOLCANO_GROUP
from orchestrator.plan.operator_features.labels import LAUNCHED_BY_OPERATOR
from orchestrator.spec.fields import ROLES, Json

MAX_LOOKUPS = 50
# Only such a name is put in a URL's path. Kubernetes stores no object under any other.
_OBJECT_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")


async def dry_run(kube: Kube, plan: Plan) -> DryRunAnswers:
    admitted = {role: await dry_run_pod(kube, predict_pod(plan, role)) for role in ROLES}
    exists = {}
    for reference in list(await asyncio.to_thread(needed_by, plan))[:MAX_LOOKUPS]:
        if (answer := await _exists(kube, plan.namespace, reference)) is not None:
            exists[reference] = answer
    return DryRunAnswers(admitted, exists)


async def dry_run_pod(kube: Kube, pod: Json) -> Json | str:
    """Return the pod as the API server would store it, or the message that it is refused with."""
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods"
    for container in (pod["spec"]["containers"][-1], *pod["spec"].get("initContainers", ())):
        container.setdefault("image", "spark")  # Placement can be checked before there is one.
    # With these, the operator's and Volcano's webhooks look for objects that don't exist yet.
    labels = pod["metadata"]["labels"]
    held_back = {key: labels.pop(key) for key in labels.keys() & {LAUNCHED_BY_OPERATOR}}
    pod["metadata"].get("annotations", {}).pop(VOLCANO_GROUP, None)
    try:
        admitted = await kube.call("POST", path, pod, dryRun="All")
    except KubeError as error:
        return error.message
    except Unavailable as error:
        if not isinstance(parse_refusal(error.message), NotEvaluated):  # A webhook that is down.
            raise
        return error.message
    admitted["metadata"].setdefault("labels", {}).update(held_back)  # Affinities may select it.
    return admitted


async def _exists(kube: Kube, namespace: str, reference: Reference) -> bool | None:
    """Return None if Berth may not look."""
    kind, name = reference
    if not _OBJECT_NAME.fullmatch(name):
        return False
    try:
        path = f"/api/v1/namespaces/{namespace}/{kind.lower()}s/{name}"
        return await kube.exists(path)
    except KubeError:
        return None
