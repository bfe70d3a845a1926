"""Asks the API server what RBAC allows."""

from __future__ import annotations

from typing import Any

from orchestrator.kube.client import Kube


async def is_allowed(
    kube: Kube,
    verb: str,
    target: str,
    namespace: str,
    subject: dict[str, Any] | None = None,
    name: str = "",
) -> bool:
    """Tell whether `subject`, or else Berth, has a right. An empty namespace means all.

    `target` is a resource as kubectl writes it, such as `pods/log` or `jobs.batch`.
    """
    kind = "subjectaccessreviews" if subject else "selfsubjectaccessreviews"
    qualified, _, subresource = target.partition("/")
    resource, _, group = qualified.partition(".")
    asked = {"resource": resource, "subresource": subresource, "group": group, "verb": verb}
    asked |= {"namespace": namespace, "name": name}
    spec = {"resourceAttributes": asked, **(subject or {})}
    review = await kube.call("POST", f"/apis/authorization.k8s.io/v1/{kind}", {"spec": spec})
    return bool(review["status"]["allowed"])
