"""Berth's operator for Airflow, with its hook, its trigger and its link. See `docs/airflow.md`."""

from orchestrator.workflows.airflow_provider import missing_airflow

if _problem := missing_airflow():
    raise ImportError(_problem, name=__name__)

from orchestrator.airflow.errors import BerthTaskError
from orchestrator.airflow.hook import BerthHook
from orchestrator.airflow.link import BerthJobLink
from orchestrator.airflow.operator import BerthOperator
from orchestrator.airflow.trigger import BerthTrigger

__all__ = ["BerthHook", "BerthJobLink", "BerthOperator", "BerthTaskError", "BerthTrigger"]
