"""What a backend does on any cluster, whatever creates its drivers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager

from orchestrator.backends.kubernetes.run import Cluster, ClusterRun
from orchestrator.errors import Fault, InvalidInput
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord


class ClusterBackend(ABC):
    max_running = None

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster

    @abstractmethod
    def _faults(self, plan: Plan) -> list[Fault]: ...

    @abstractmethod
    def _run(self, job_id: str, attempt: AttemptRecord) -> ClusterRun: ...

    async def validate(self, plan: Plan) -> None:
        if faults := self._faults(plan):
            raise InvalidInput(faults)
        await self.cluster.shipper.validate(plan)

    def report_strays(self, namespaces: Iterable[str], to: Callable[[str, int], None]) -> None:
        self.cluster.tracker.report_strays(namespaces, to)

    def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AbstractAsyncContextManager[ClusterRun]:
        return self._run(job_id, attempt).attached(changed)
