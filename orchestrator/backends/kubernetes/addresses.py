"""Pure: the paths and selectors by which the API server finds an attempt's objects."""

from __future__ import annotations

from orchestrator.plan.model import ATTEMPT_LABEL, JOB_ID_LABEL


def core_path(namespace: str) -> str:
    """Return the path above a namespace's pods, Secrets and other objects of the core group."""
    return f"/api/v1/namespaces/{namespace}"


def pod_path(namespace: str, name: str) -> str:
    return f"{core_path(namespace)}/pods/{name}"


def driver_name(attempt_name: str) -> str:
    return f"{attempt_name}-driver"


def attempt_selector(job_id: str, number: int) -> str:
    """Return the label selector of one attempt's objects."""
    return f"{JOB_ID_LABEL}={job_id},{ATTEMPT_LABEL}={number}"
