"""The `operator` backend: Berth creates a SparkApplication, and the Kubeflow operator runs it."""

from __future__ import annotations

import asyncio
import re
import time
from dataclasses import replace

from orchestrator.backends.kubernetes.backend import KubernetesBackend
from orchestrator.backends.kubernetes.rules import cluster_faults
from orchestrator.backends.kubernetes.run import KubernetesRun
from orchestrator.backends.operator.application import collection, render
from orchestrator.backends.operator.plain_fields import render_plain, without_working_dir
from orchestrator.diagnosis.refusals import (
    ApiRefusal,
    UnknownFields,
    UnknownResource,
    explain_refusal,
    find_refusal,
    parse_refusal,
)
from orchestrator.errors import BerthError, Fault, Reason
from orchestrator.kube import KubeError
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord, Observation
from orchestrator.spec.fields import Json, RoleName
from orchestrator.status import Links, State

_SILENCE_SECONDS = 15  # An idle operator's spark-submit takes about half of this.
_POD_LAG_SECONDS = 2
_OLD_CRD_SECONDS = 300  # For so long, Berth assumes that the CRD has not been upgraded.
_RUNNING = ("RUNNING", "SUCCEEDING", "UNKNOWN")
_FAILED = ("FAILED", "SUBMISSION_FAILED")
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
        self._due: dict[str, float] = {}

    async def _create_all(self, plan: Plan) -> None:
        owned = await self._fetch_secrets(plan)
        application = await self._create_application(plan)
        self._tracker.record_creation(application)
        for each in owned:
            await self._create_owned(application, plan, each)

    async def _create_application(self, plan: Plan) -> Json:
        subject = "the SparkApplication"
        if time.monotonic() > self._backend.crd_is_old_until:
            try:
                return await self._create(self._collection, render(plan), subject)
            except BerthError as error:
                refusal = _refusal_behind(error)
                if isinstance(refusal, UnknownResource):
                    message = "This cluster has no SparkApplication CRD."
                    remedy = "Install the Kubeflow Spark operator, or use `backend: direct`."
                    raise BerthError(message, remedy=remedy, code="no_operator") from None
                if not (isinstance(refusal, UnknownFields) and refusal.paths & _TEMPLATE_FIELDS):
                    raise
                self._backend.crd_is_old_until = time.monotonic() + _OLD_CRD_SECONDS
        return await self._create(self._collection, render_plain(plan), subject)

    async def _exists(self) -> bool:
        if self._observed.application is None and (found := await self._kube.get(self._path)):
            self._tracker.record_answer(found)
        return self._observed.application is not None

    async def _complete(self, seen: Observation, plan: Plan) -> Observation:
        await self._exists()
        application, has_driver = self._observed.application, bool(self._observed.history.driver)
        was_deleted = application is None or application["uid"] in self._observed.gone
        if seen.state.is_final:
            took_pod_along = was_deleted and seen.reason and seen.reason.code == "pod_deleted"
            return replace(seen, reason=_DELETED) if took_pod_along else seen

        state, error = self._state()
        # A pod says more about an end than the operator does, and its watch may be a moment behind.
        if state in ("COMPLETED", *_FAILED) and (not has_driver or self._waited(_POD_LAG_SECONDS)):
            if state == "COMPLETED":
                return replace(seen, state=State.SUCCEEDED, reason=None)
            return replace(seen, state=State.FAILED, reason=_failure(state, error))
        if application is None or (was_deleted and state not in ("COMPLETED", *_FAILED)):
            return replace(seen, state=State.FAILED, reason=_DELETED)
        if state in _RUNNING:
            seen = replace(seen, state=State.RUNNING, links=self._links(application["driverInfo"]))
        if state in ("SUSPENDING", "SUSPENDED"):
            remedy = "Resume it, or wait for whatever suspended it, such as Kueue."
            return replace(
                seen, reason=Reason("suspended", "The application is suspended.", remedy)
            )
        age = (self._context.clock.now() - self._attempt.created_at).total_seconds()
        if not state and not has_driver and self._waited(_SILENCE_SECONDS - age, "silence"):
            return replace(seen, reason=self._no_operator())
        return seen

    def _state(self) -> tuple[str, str]:
        status = (self._observed.application or {}).get("applicationState", {})
        return status.get("state", ""), status.get("errorMessage", "")

    def _waited(self, seconds: float, topic: str = "pod") -> bool:
        """Start a timer when first asked, and tell whether it has run out."""
        if topic not in self._due:
            self._due[topic] = time.monotonic() + seconds
            asyncio.get_running_loop().call_later(max(0, seconds) + 0.01, self._changed)
        return time.monotonic() >= self._due[topic]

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
        return (plan if self._has_templates() else without_working_dir(plan)).role(role).template

    def _why_lost(self) -> tuple[str, str]:
        if self._has_templates():
            return (
                "They were in its `template`, so the operator is probably older than its CRD, "
                "or a mutating webhook has removed them.",
                "Upgrade the operator to v2.1 or later, or use `backend: direct`.",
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


def _refusal_behind(error: BerthError) -> ApiRefusal | None:
    cause = error.__cause__
    return parse_refusal(cause.message, cause.http_status) if isinstance(cause, KubeError) else None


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
