"""What a backend does on any cluster, whatever creates its drivers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager

from orchestrator.backends.base import OnStray
from orchestrator.backends.driver_ui import NO_HEADERS, UiResponse
from orchestrator.backends.kubernetes.executor_logs import ExecutorPodLogs
from orchestrator.backends.kubernetes.pod_ui import PodUi
from orchestrator.backends.kubernetes.run import KubernetesContext, KubernetesRun
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord


class KubernetesBackend(ABC):
    max_running = None

    def __init__(self, context: KubernetesContext) -> None:
        self.context = context
        self._ui = PodUi(context.kube)

    @property
    def api_server(self) -> str | None:
        return self.context.kube.confirmed_url

    @abstractmethod
    def _faults(self, plan: Plan) -> list[Fault]:
        """Return what stops this backend from running the plan."""

    @abstractmethod
    def _run(self, job_id: str, attempt: AttemptRecord) -> KubernetesRun: ...

    async def validate(self, plan: Plan) -> None:
        if faults := self._faults(plan):
            raise InvalidInput(faults)
        await self.context.fetch_secrets.validate(plan)

    def watching_strays(
        self, namespaces: Iterable[str], on_stray: OnStray
    ) -> AbstractContextManager[None]:
        return self.context.tracker.watching_strays(namespaces, on_stray)

    def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AbstractAsyncContextManager[KubernetesRun]:
        return self._run(job_id, attempt).attached(changed)

    def executor_logs(self, job_id: str, attempt: AttemptRecord) -> ExecutorPodLogs:
        return ExecutorPodLogs(self.context.kube, job_id, attempt.number, attempt.namespace)

    async def fetch_ui(
        self,
        job_id: str,
        attempt: AttemptRecord,
        target: str,
        headers: Mapping[str, str] = NO_HEADERS,
    ) -> UiResponse:
        return await self._ui.fetch(attempt, target, headers)
