"""One attempt on a cluster, whatever creates its driver.

A run reads what the tracker has seen, and never polls for it. Its log may be followed in one task
while another observes or removes it.
"""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import orjson

from orchestrator.backends.base import AttemptBlocked
from orchestrator.backends.kubernetes.addresses import (
    attempt_selector,
    core_path,
    driver_name,
    pod_path,
)
from orchestrator.backends.kubernetes.creation import ObjectCreator
from orchestrator.backends.kubernetes.deletion import ObjectDeleter
from orchestrator.backends.kubernetes.executor_gates import ExecutorGates
from orchestrator.backends.kubernetes.fetch_secret import FetchSecretBuilder
from orchestrator.backends.kubernetes.log_follower import LogFollower
from orchestrator.backends.kubernetes.log_streams import LogStreams
from orchestrator.backends.kubernetes.rules import leaves_executors_to_berth
from orchestrator.backends.kubernetes.tracker import ObservedAttempt, Tracker
from orchestrator.backends.kubernetes.url_renewal import UrlRenewal
from orchestrator.clock import Clock
from orchestrator.diagnosis import pod_causes
from orchestrator.diagnosis.attempt import Demand, diagnose
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.diagnosis.lost_settings import lost_settings
from orchestrator.diagnosis.pod_events import EventKind, PodEvent
from orchestrator.diagnosis.pod_view import Disruption, PodView
from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.errors import Reason
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.plan.operator_features import operator_template
from orchestrator.plan.staging import fetch_secret_name
from orchestrator.records import AttemptRecord, Observation, Pause
from orchestrator.spec.fields import ROLES, Json, RoleName
from orchestrator.status import Links, State
from orchestrator.timing import all_of
from simulator.rules.retries import Blame


@dataclass(frozen=True)
class KubernetesContext:
    """What all runs of one backend share."""

    kube: Kube
    tracker: Tracker
    fetch_secrets: FetchSecretBuilder
    history_server: str | None
    clock: Clock
    log_streams: LogStreams


class _Attempt(NamedTuple):
    """What a run needs of its attempt's record, as that was when it was attached."""

    number: int
    name: str
    namespace: str
    api_server: str | None
    plan_digest: str
    instances: int
    on_spot: bool
    cleanup_after: float
    created_at: datetime
    launched_at: datetime | None
    driver_node: str | None


class KubernetesRun(ABC):
    def __init__(self, context: KubernetesContext, job_id: str, attempt: AttemptRecord) -> None:
        self._context, self._kube, self._tracker = context, context.kube, context.tracker
        self._job_id = job_id
        self._attempt = _Attempt._make(getattr(attempt, name) for name in _Attempt._fields)
        self._key = job_id, str(attempt.number)
        self._core = core_path(attempt.namespace)
        self._driver_path = pod_path(attempt.namespace, driver_name(attempt.name))
        self._observed = ObservedAttempt(attempt.namespace)
        self._log = LogFollower(
            context.kube,
            context.log_streams,
            self._driver_path,
            lambda: self._observed,
            was_running=attempt.state is State.RUNNING,
        )
        self._secret_path = f"{self._core}/secrets/{fetch_secret_name(attempt.name)}"
        self._renewal = UrlRenewal(context.kube, context.clock, self._secret_path, self._renew_urls)
        self._creator = ObjectCreator(context.kube, job_id, attempt.namespace)
        self._deleter = ObjectDeleter(
            context.kube, context.tracker, context.clock, attempt.namespace, lambda: self._observed
        )
        self._gates = ExecutorGates(context.kube, attempt.namespace)
        self._changed: Callable[[], None] = lambda: None
        self._claims_followed = contextlib.ExitStack()
        self._lost: Reason | None = None
        self._is_removed = False

    @abstractmethod
    async def _create_all(self, plan: Plan) -> None:
        """Create the attempt's objects, or adopt those that exist."""

    @abstractmethod
    async def _exists(self) -> bool:
        """Tell whether the cluster has, or has had, the object that owns all the others."""

    @abstractmethod
    async def _complete(self, seen: Observation, plan: Plan) -> Observation:
        """Add what the pods alone can't show."""

    @abstractmethod
    def _why_lost(self) -> tuple[str, str]:
        """Return the likely cause of a pod that lacks its settings, and the remedy."""

    @abstractmethod
    async def _delete_own_objects(self) -> None:
        """Delete what this backend creates beside the driver's pod and the Secret."""

    def _owner_path(self) -> str:
        """Return the path of the object that owns all the others."""
        return self._driver_path

    def _template(self, plan: Plan, role: RoleName) -> Json:
        return operator_template(plan, role)

    @contextlib.asynccontextmanager
    async def attached(self, changed: Callable[[], None]) -> AsyncIterator[KubernetesRun]:
        def listener() -> None:
            self._deleter.wake()
            self._log.wake()
            changed()

        async with self._tracker.track(self._key, self._attempt.namespace, listener) as seen:
            self._observed, self._changed = seen, changed
            try:
                yield self
            finally:
                self._claims_followed.close()
                await self._renewal.stop()

    async def launch(self, plan: Plan, check_lease: Callable[[], None]) -> None:
        self._creator.check_lease = check_lease
        await self._require_own_cluster()  # A server may have created it there, and then died.
        # After a lost answer, the watch may have seen it come and go.
        if not self._observed.gone:
            plan = await self._context.fetch_secrets.expand_patterns(plan)
            await self._create_all(await self._gates.add_to(plan))

    async def observe(self, log: DriverLog, plan: Plan) -> Observation:
        await self._require_own_cluster()
        seen = await self._observe(log, plan)
        if seen.state is State.STARTING and self._context.fetch_secrets.may_sign_urls(plan):
            self._renewal.start(plan)
        else:
            await self._renewal.stop()
        if seen.state.is_final:
            self._log.expect_end()
        if plan.has_dynamic_allocation:
            history, now = self._observed.history, self._context.clock.now()
            seen = self._gates.add_counts(seen, history, self._attempt.instances, now)
        return replace(seen, api_server=self._kube.url)

    async def lift_gates(self, allowance: int, check_lease: Callable[[], None]) -> None:
        if await self._gates.lift(self._observed.history, allowance, check_lease):
            self._changed()

    async def delete_executors(self, plan: Plan, ids: Collection[int]) -> None:
        if leaves_executors_to_berth(plan):
            pods = self._observed.history.pods.values()
            await all_of([self._deleter.delete_pod(pod) for pod in pods if pod.executor_id in ids])

    async def is_current(self) -> bool:
        # A watch whose connection has died looks for a while like one with no news.
        for pod in await self._list_pods():
            known = self._observed.history.pods.get(pod.uid)
            is_ahead = pod.progress > (known.progress if known else 0)
            if is_ahead and pod.uid not in self._observed.gone:
                return False
        return True

    async def confirm_removal(self) -> bool:
        return not await self._list_pods()

    async def _list_pods(self) -> list[PodView]:
        selector = attempt_selector(self._job_id, self._attempt.number)
        pages = self._kube.pages(f"{self._core}/pods", labelSelector=selector)
        return [PodView.of(item) async for page in pages for item in page["items"]]

    async def _require_own_cluster(self) -> None:
        """Raise AttemptBlocked if the attempt is missing from a cluster at another address.

        One cluster may have several addresses, so the address alone proves nothing.
        """
        own_address, here = self._attempt.api_server, self._kube.url
        if own_address not in (None, here) and not await self._exists():
            raise AttemptBlocked(
                f"The attempt belongs to the cluster at {own_address}, and is not on the one that "
                f"this server uses, at {here}.",
                remedy="Serve with the earlier kubeconfig until the job ends. Or cancel the job, "
                f"and delete what has the label {JOB_ID_LABEL}={self._job_id} there.",
                code="cluster_changed",
            )

    async def _observe(self, log: DriverLog, plan: Plan) -> Observation:
        if self._attempt.launched_at and (watch := self._observed.watch):
            await watch.events_settled()  # An adopted attempt's reason may rest on an event.
        self._follow_claims()
        history, seen = self._observed.history, self._diagnose(log, plan)
        if seen.reason is pod_causes.DELETED:  # The watch of events may be behind.
            for event in await self._driver_events():
                self._tracker.record_event(event)
            seen = self._diagnose(log, plan)
        if lost := self._verify(plan):
            return Observation(State.FAILED, lost, Blame.PLATFORM, driver_node=seen.driver_node)
        seen = await self._complete(seen, plan)
        if not seen.state.is_final and (error := self._observed.watch_error):
            is_denied = isinstance(error, KubeError)
            reason = explain_refusal("Berth's watch", error.message) if is_denied else error.reason
            seen = replace(seen, reason=reason, pause=Pause.OUTAGE)
        if (driver := history.driver) and driver.app_id and (url := self._context.history_server):
            link = {"history": f"{url.rstrip('/')}/history/{driver.app_id}"}
            seen = replace(seen, links=(seen.links or Links()).model_copy(update=link))
        return seen

    def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        return self._log.follow(cursor)

    async def shut_down(self, plan: Plan) -> None:
        """Delete the driver first, so that it keeps its executors and its Service as it ends."""
        if (driver := self._observed.history.driver) and not driver.has_ended:
            await self._deleter.delete_pods(lambda pod: pod.uid == driver.uid)

    async def stop(self) -> None:
        driver = self._observed.history.driver
        if not self._has_ended() or (driver and (driver.deletion_deadline or driver.disruption)):
            await self.remove()
        elif driver and driver.has_running_sidecar:
            await self._deleter.delete(self._driver_path)
        elif self._attempt.cleanup_after:  # The others exit once they have lost their driver.
            await self._deleter.delete_pods(lambda pod: pod.role == "executor" and not pod.progress)
        self._log.expect_end()

    async def remove(self) -> None:
        if self._is_removed:
            return
        await self._renewal.stop()
        await self._delete_own_objects()  # First, so that a driver that arrives late can't start.
        await self._deleter.delete(self._secret_path)
        if driver := await self._deleter.delete(self._driver_path):
            self._tracker.record_answer(driver)
        await self._deleter.delete_pods(lambda _: True)
        self._is_removed = True
        self._log.expect_end()

    def _has_ended(self) -> bool:
        driver = self._observed.history.driver
        return driver is not None and (driver.has_ended or driver.uid in self._observed.gone)

    def _diagnose(self, log: DriverLog, plan: Plan) -> Observation:
        attempt, now = self._attempt, self._context.clock.now()
        demand = Demand(
            attempt.instances, plan.min_instances, plan.has_dynamic_allocation, attempt.on_spot
        )
        return diagnose(self._observed.history, log, demand, attempt.namespace, now)

    def _follow_claims(self) -> None:
        """Take in the failures of the NodeClaims that pods wait for, and listen for more."""
        history, claims = self._observed.history, self._tracker.failed_claims
        self._claims_followed.close()  # The watch outlasts its last listener by a while.
        if nominated := history.nominated_claims():
            self._claims_followed.enter_context(claims.followed(self._changed))
        for uid, claim in nominated.items():
            if failure := claims.failure_of(claim):
                history.record_event(uid, failure)

    async def _explain_vanished(self, otherwise: Reason) -> Observation:
        """Fail an attempt whose driver went while no server watched, by the events that it left."""
        for event in filter(None, map(PodEvent.of, await self._driver_events())):
            if event.kind is EventKind.DISRUPTION:
                cause = Disruption(event.reason, event.message)
                node = self._attempt.driver_node
                return Observation(
                    State.FAILED, *pod_causes.explain_disruption("driver", node, cause)
                )
        return Observation(State.FAILED, otherwise)

    async def _driver_events(self) -> list[Json]:
        selector = f"involvedObject.kind=Pod,involvedObject.name={driver_name(self._attempt.name)}"
        try:
            page = await self._kube.call("GET", f"{self._core}/events", fieldSelector=selector)
        except KubeError:  # Berth may lack the right to read them.
            return []
        return list(page["items"])

    def _verify(self, plan: Plan) -> Reason | None:
        """Compare each role's first pod with the plan, and say what it lacks."""
        if plan.digest != self._attempt.plan_digest:  # Only an attempt with no stored plan.
            return None
        for role in ROLES:
            if pod := self._observed.unverified.get(role):
                self._observed.unverified[role] = None
                if lost := lost_settings(self._template(plan, role), orjson.loads(pod), role):
                    cause, remedy = self._why_lost()
                    message = f"The {role} pod was created without {', '.join(lost[:8])}. {cause}"
                    public = f"The {role} pod was created without some of its settings. {cause}"
                    self._lost = self._lost or Reason("settings_lost", public, remedy, message)
        return self._lost

    async def _fetch_secrets(self, plan: Plan) -> list[Json]:
        return await self._context.fetch_secrets.manifests(plan, self._context.clock)

    async def _renew_urls(self, plan: Plan) -> None:
        """Replace the Secret with one whose URLs are newly signed."""
        plan = await self._context.fetch_secrets.expand_patterns(plan)
        (secret,) = await self._fetch_secrets(plan)
        if owner := await self._kube.get(self._owner_path()):
            await self._deleter.delete(self._secret_path)
            await self._creator.create_owned(owner, plan, secret)
