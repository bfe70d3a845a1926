"""The link from a task to its job on Berth's web page."""

from __future__ import annotations

from typing import TYPE_CHECKING

from airflow.sdk import BaseOperator, BaseOperatorLink
from airflow.sdk.execution_time.xcom import XCom

if TYPE_CHECKING:
    from airflow.sdk.types import TaskInstanceKey


class BerthJobLink(BaseOperatorLink):
    """Reads the job's URL from an XCom, which the operator pushes as soon as it has a job.

    Airflow itself would store a link only when the worker is done.
    """

    @property
    def name(self) -> str:
        return "Berth job"

    @property
    def xcom_key(self) -> str:
        return "job_url"

    def get_link(self, operator: BaseOperator, *, ti_key: TaskInstanceKey) -> str:
        return str(XCom.get_value(ti_key=ti_key, key=self.xcom_key) or "")
