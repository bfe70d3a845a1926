"""Keeps a dynamic job's executors from nodes with a scheduling gate, until its queue has room.

A pod counts as admitted from the moment it is chosen, before its gate is lifted. So neither a watch
that lags nor a call whose answer is lost lets more pods through than were allowed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from orchestrator.backends.kubernetes.addresses import (
    pod_path,
)
from orchestrator.diagnosis.attempt import REPLACEMENT_TIME
from orchestrator.diagnosis.history import PodHistory
from orchestrator.diagnosis.pod_view import QUEUE_LIMIT_GATE, PodView
from orchestrator.errors import Reason, Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.kube.access_reviews import is_allowed
from orchestrator.plan import Plan
from orchestrator.records import ExecutorPods, Observation, Pause
from orchestrator.timing import all_of

# A strategic merge patch, which leaves the gates of other controllers alone.
_LIFT = {"spec": {"schedulingGates": [{"$patch": "delete", "name": QUEUE_LIMIT_GATE}]}}
_RETRY_AFTER = timedelta(seconds=2)


class ExecutorGates:
    """The gates of one attempt's executors."""

    def __init__(self, kube: Kube, namespace: str) -> None:
        self._kube, self._namespace = kube, namespace
        self._chosen: set[str] = set()  # The uids of admitted pods that still show their gate.
        self._lifted: set[str] = set()  # Those of them whose patch has succeeded.
        self._failure: Reason | None = None
        self._warning: str | None = None

    async def add_to(self, plan: Plan) -> Plan:
        """Return the plan to launch: with the gate, if it needs one and Berth could lift it."""
        if not plan.has_limited_growth:
            return plan
        if plan.executor.template["spec"].get("nodeName"):
            return self.remove_from(plan, "A pod with a `nodeName` can have no scheduling gate")
        if not await self._may_patch_pods():
            return self.remove_from(plan, f"Berth may not patch pods in {self._namespace}")
        return _with_gate(plan, is_present=True)

    def remove_from(self, plan: Plan, cause: str) -> Plan:
        """Return the plan without the gate, and have the job warned of that."""
        self._warning = (
            f"{cause}, so only `maxExecutors` bounds this job's executors. Together with other "
            "jobs it may take its queue past its limits."
        )
        return _with_gate(plan, is_present=False)

    def add_counts(
        self, seen: Observation, history: PodHistory, initial: int, now: datetime
    ) -> Observation:
        """Add the executors' pods to an observation, and anything that is wrong with the gates."""
        seen = replace(seen, warning=self._warning)
        if seen.state.is_final or seen.pause is Pause.OUTAGE:
            return seen
        changed_at = history.executors_changed_at
        has_settled = changed_at is not None and now >= changed_at + REPLACEMENT_TIME
        pods = ExecutorPods(
            total=len(history.active_executors()),
            gated=len(self._waiting(history)),
            has_had_initial=history.executors_created >= initial or has_settled,
        )
        if self._failure:
            recheck_at = min(filter(None, (seen.recheck_at, now + _RETRY_AFTER)))
            seen = replace(seen, reason=seen.reason or self._failure, recheck_at=recheck_at)
        return replace(seen, executor_pods=pods)

    async def lift(
        self, history: PodHistory, allowance: int, check_lease: Callable[[], None]
    ) -> bool:
        """Admit the oldest gated executors, up to `allowance` admitted ones in all.

        Return whether this has begun or ceased to fail. The next call tries again.
        """
        waiting = self._waiting(history)
        room = allowance - (len(history.active_executors()) - len(waiting))
        gated = {pod.uid: pod for pod in history.active_executors() if pod.has_queue_limit_gate}
        self._chosen = (self._chosen & gated.keys()) | {it.uid for it in waiting[: max(room, 0)]}
        self._lifted &= self._chosen
        earlier, self._failure = self._failure, None
        try:
            if due := self._chosen - self._lifted:
                check_lease()
                await all_of(self._lift_one(gated[uid]) for uid in due)
        except Unavailable as outage:
            self._failure = outage.reason
        except KubeError as error:
            self._failure = Reason(
                "scheduling_gated",
                f"Berth cannot lift the scheduling gate {QUEUE_LIMIT_GATE} from an executor.",
                f"Let Berth patch pods in the namespace {self._namespace}. It keeps trying.",
                f"Berth cannot lift the scheduling gate {QUEUE_LIMIT_GATE}: {error.message}",
            )
        return bool(earlier) != bool(self._failure)

    def _waiting(self, history: PodHistory) -> list[PodView]:
        """Return the gated executors that are not admitted yet, in the order of Spark's ids."""
        pods = (it for it in history.active_executors() if it.has_queue_limit_gate)
        waiting = (pod for pod in pods if pod.uid not in self._chosen)
        return sorted(waiting, key=lambda pod: (len(pod.name), pod.name))

    async def _lift_one(self, pod: PodView) -> None:
        try:
            await self._kube.patch(pod_path(self._namespace, pod.name), _LIFT, strategic=True)
        except KubeError as error:
            if error.http_status != 404:
                raise
        self._lifted.add(pod.uid)

    async def _may_patch_pods(self) -> bool:
        try:
            return await is_allowed(self._kube, "patch", "pods", self._namespace)
        except KubeError:  # It may not even ask, and a gate that stays would stop the job.
            return False


def _with_gate(plan: Plan, *, is_present: bool) -> Plan:
    spec = dict(plan.executor.template["spec"])
    gates = [it for it in spec.pop("schedulingGates", ()) if it["name"] != QUEUE_LIMIT_GATE]
    gates += [{"name": QUEUE_LIMIT_GATE}] if is_present else []
    spec |= {"schedulingGates": gates} if gates else {}
    template = plan.executor.template | {"spec": spec}
    return replace(plan, executor=replace(plan.executor, template=template))
