"""Asks the API server what it would make of a plan's pods, without creating them."""

from __future__ import annotations

from orchestrator.clusters.view import DryRunAnswers
from orchestrator.diagnosis.refusals import NotEvaluated, parse_refusal
from orchestrator.errors import Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan, predict_pod
from orchestrator.spec.fields import ROLES, Json


async def dry_run(kube: Kube, plan: Plan) -> DryRunAnswers:
    return {role: await _create(kube, predict_pod(plan, role)) for role in ROLES}


async def _create(kube: Kube, pod: Json) -> Json | str:
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods"
    for container in (pod["spec"]["containers"][-1], *pod["spec"].get("initContainers", ())):
        container.setdefault("image", "spark")  # Placement can be checked before there is one.
    try:
        return await kube.call("POST", path, pod, dryRun="All")
    except KubeError as error:
        return error.message
    except Unavailable as error:
        if not isinstance(parse_refusal(error.message), NotEvaluated):  # A webhook that is down.
            raise
        return error.message
