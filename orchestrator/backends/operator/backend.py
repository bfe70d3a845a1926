"""The `operator` backend: Berth creates a SparkApplication, and the Kubeflow operator runs it."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.backends.kubernetes.backend import KubernetesBackend
from orchestrator.backends.kubernetes.creation import refusal_behind
from orchestrator.backends.kubernetes.rules import cluster_faults
from orchestrator.backends.kubernetes.run import KubernetesRun
from orchestrator.backends.operator.application import collection, render
from orchestrator.backends.operator.plain_fields import render_plain, without_working_dir
from orchestrator.diagnosis.refusals import (
    UnknownFields,
    UnknownResource,
    explain_refusal,
    find_refusal,
)
from orchestrator.errors import BerthError, Fault, Reason
from orchestrator.kube import KubeError
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord, Observation, Pause
from orchestrator.spec.fields import Json, RoleName
from orchestrator.status import Links, State

_SILENCE_SECONDS = 15  # An idle operator's spark-submit takes about half of this.
_POD_LAG = timedelta(seconds=2)
_OLD_CRD_SECONDS = 300  # For so long, Berth assumes that the CRD has not been upgraded.
_RUNNING = ("RUNNING", "SUCCEEDING", "UNKNOWN")
_FAILED = ("FAILED", "SUBMISSION_FAILED")
_SUSPENDED = ("SUSPENDING", "SUSPENDED")
_TEMPLATE_FIELDS = frozenset({"spec.driver.template", "spec.executor.template"})

_DELETED = Reason(
    "application_deleted",
    "The job's SparkApplication was deleted.",
    "Use `berth cancel` to stop a job. The cluster's audit log shows who deleted it.",
)


class OperatorBackend(KubernetesBackend):
    name = "operator"
    crd_is_old_until = 0.0

    def _faults(self, plan: Plan) -> list[Fault]:
        return cluster_faults(plan)

    def _run(self, job_id: str, attempt: AttemptRecord) -> KubernetesRun:
        return OperatorRun(self, job_id, attempt)


class OperatorRun(KubernetesRun):
    def __init__(self, backend: OperatorBackend, job_id: str, attempt: AttemptRecord) -> None:
        super().__init__(backend.context, job_id, attempt)
        self._backend = backend
        self._collection = collection(attempt.namespace)
        self._path = f"{self._collection}/{attempt.name}"
        self._reported_end_at: datetime | None = None

    async def _create_all(self, plan: Plan) -> None:
        owned = await self._fetch_secrets(plan)
        application = await self._create_application(plan)
        self._tracker.record_creation(application)
        for each in owned:
            await self._creator.create_owned(application, plan, each)

    def _owner_path(self) -> str:
        return self._path

    async def _create_application(self, plan: Plan) -> Json:
        subject = "the SparkApplication"
        if time.monotonic() > self._backend.crd_is_old_until:
            try:
                return await self._creator.create(self._collection, render(plan), subject)
            except BerthError as error:
                refusal = refusal_behind(error)
                if isinstance(refusal, UnknownResource):
                    message = "This cluster has no SparkApplication CRD."
                    remedy = "Install the Kubeflow Spark operator, or use `backend: direct`."
                    raise BerthError(message, remedy=remedy, code="no_operator") from None
                if not (isinstance(refusal, UnknownFields) and refusal.paths & _TEMPLATE_FIELDS):
                    raise
                self._backend.crd_is_old_until = time.monotonic() + _OLD_CRD_SECONDS
        if plan.has_limited_growth:
            cause = "This cluster's SparkApplication CRD has no field for a scheduling gate"
            plan = self._gates.remove_from(plan, cause)
        return await self._creator.create(self._collection, render_plain(plan), subject)

    async def _exists(self) -> bool:
        if self._observed.application is None and (found := await self._kube.get(self._path)):
            self._tracker.record_answer(found)
        return self._observed.application is not None

    async def _complete(self, seen: Observation, plan: Plan) -> Observation:
        await self._exists()
        application, history = self._observed.application, self._observed.history
        was_deleted = application is None or application["uid"] in self._observed.gone
        (state, error), now = self._state(), self._context.clock.now()
        if application and not was_deleted and self._is_suspended(application):
            # The operator deletes the driver, and starts another when the application is resumed.
            history.expect_another_driver()
            return Observation(State.STARTING, _suspended(application), pause=Pause.HELD)
        if seen.state.is_final or (history.driver_departure and not was_deleted):
            took_pod_along = was_deleted and seen.reason and seen.reason.code == "pod_deleted"
            return replace(seen, reason=_DELETED) if took_pod_along else seen

        if state in ("COMPLETED", *_FAILED):
            return await self._reported_end(seen, state, error, now)
        if application is None or was_deleted:
            return replace(seen, state=State.FAILED, reason=_DELETED)
        if state in _RUNNING:
            seen = replace(seen, state=State.RUNNING, links=self._links(application["driverInfo"]))
        if state or history.driver:
            return seen
        overdue_at = self._attempt.created_at + timedelta(seconds=_SILENCE_SECONDS)
        if now < overdue_at:
            return replace(seen, recheck_at=overdue_at)
        return replace(seen, reason=self._no_operator())

    async def _reported_end(
        self, seen: Observation, state: str, error: str, now: datetime
    ) -> Observation:
        """Take the operator's word for an end, once the driver's pod has had time to say more."""
        has_driver = self._observed.history.driver is not None
        self._reported_end_at = self._reported_end_at or now
        if has_driver and now < (due := self._reported_end_at + _POD_LAG):
            return replace(seen, pause=Pause.OUTAGE, recheck_at=due)
        if state == "COMPLETED":
            return replace(seen, state=State.SUCCEEDED, reason=None)
        if not has_driver:
            return await self._explain_vanished(_failure(state, error))
        return replace(seen, state=State.FAILED, reason=_failure(state, error))

    def _is_suspended(self, application: Json) -> bool:
        """Tell whether the application is suspended, or about to be, and has work left."""
        state, history = self._state()[0], self._observed.history
        has_ended = state in ("COMPLETED", *_FAILED) or history.driver_ended_by_itself
        return (application["is_suspended"] or state in _SUSPENDED) and not has_ended

    def _state(self) -> tuple[str, str]:
        status = (self._observed.application or {}).get("applicationState", {})
        return status.get("state", ""), status.get("errorMessage", "")

    def _no_operator(self) -> Reason:
        namespace = self._attempt.namespace
        return Reason(
            "no_operator",
            f"No operator has taken up the SparkApplication: none is watching the namespace "
            f"{namespace}, or it has a backlog.",
            f"Add {namespace} to the operator's `spark.jobNamespaces`, or use `backend: direct`.",
        )

    def _links(self, driver: Json) -> Links | None:
        if address := driver.get("webUIIngressAddress"):
            return Links(spark_ui=address if "://" in address else f"http://{address}")
        if service := driver.get("webUIServiceName"):
            host = f"{service}.{self._attempt.namespace}.svc"
            return Links(spark_ui=f"http://{host}:{driver.get('webUIPort', 4040)}")
        return None

    def _has_ended(self) -> bool:
        return super()._has_ended() or self._state()[0] in ("COMPLETED", "FAILED")

    def _has_templates(self) -> bool:
        return bool((self._observed.application or {}).get("has_templates", True))

    def _template(self, plan: Plan, role: RoleName) -> Json:
        return super()._template(plan if self._has_templates() else without_working_dir(plan), role)

    def _why_lost(self) -> tuple[str, str]:
        if self._has_templates():
            return (
                "If they come from `monitoring` or `sparkConfigMap`, the operator's webhook is "
                "probably off. All else was in its `template`, so the operator is probably older "
                "than its CRD, or a mutating webhook has removed them.",
                "Upgrade the operator to v2.1 or later, with its webhook on, or use "
                "`backend: direct`.",
            )
        return (
            "This cluster's CRD has no `template`, and the plain fields reach pods only through "
            "the operator's webhook, which is probably off.",
            "Enable the webhook (`webhook.enable=true` in the chart), or use `backend: direct`.",
        )

    async def _delete_own_objects(self) -> None:
        try:
            await self._kube.delete(self._path)
        except KubeError:
            if self._observed.application:
                raise


def _suspended(application: Json) -> Reason:
    if queue := application["kueue_queue"]:
        message = f"The application is suspended until Kueue admits it to the queue {queue}."
        return Reason("suspended", message, "Wait, or see why with `kubectl describe workloads`.")
    remedy = "Set its `spec.suspend` to false, or wait for whatever suspended it, such as Kueue."
    return Reason("suspended", "The application is suspended.", remedy)


def _failure(state: str, error: str) -> Reason:
    if refusal := find_refusal(error):
        return explain_refusal("the driver", refusal)
    if state == "SUBMISSION_FAILED" or "spark-submit" in error:
        gist = re.search(r'(?:Exception in thread "main"|Error:) (.*)', error)
        message = f"The operator's spark-submit failed: {gist[1] if gist else error[-1500:]}"
        remedy = (
            "Mend what it names. It runs in the operator's pod, which `backend: direct` avoids."
        )
        return Reason("submission_failed", "The operator's spark-submit failed.", remedy, message)
    message = f"The operator reports a failure: {error[:1500] or 'it gives no cause'}"
    remedy = "`berth logs` has the driver's output."
    return Reason("driver_failed", "The operator reports a failure.", remedy, message)
