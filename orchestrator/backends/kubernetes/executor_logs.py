"""Reads executors' output from their pods, which it finds by their labels."""

from __future__ import annotations

from collections.abc import AsyncIterator
from dataclasses import dataclass
from http import HTTPStatus

from orchestrator.backends.executor_logs import no_such_executor
from orchestrator.backends.kubernetes.addresses import (
    attempt_selector,
    core_path,
    pod_path,
)
from orchestrator.backends.kubernetes.pod_logs import read_log
from orchestrator.diagnosis.pod_view import EXECUTOR_ID_LABEL, PodView
from orchestrator.kube import Kube, KubeError


@dataclass(frozen=True)
class ExecutorPodLogs:
    kube: Kube
    job_id: str
    attempt: int
    namespace: str

    async def list_running(self) -> list[int]:
        pods = await self._list(EXECUTOR_ID_LABEL)
        return sorted(it.executor_id for it in pods if it.is_running and it.executor_id is not None)

    async def read(
        self, executor: int, cursor: str = "", *, follow: bool = False, lines: int | None = None
    ) -> AsyncIterator[tuple[bytes, str]]:
        found = await self._list(f"{EXECUTOR_ID_LABEL}={executor}")
        if (pod := next((each for each in found if each.has_started), None)) is None:
            raise no_such_executor(executor)
        path = pod_path(self.namespace, pod.name)
        try:
            async for piece in read_log(
                self.kube, path, pod.container, cursor, follow=follow, lines=lines
            ):
                yield piece
        except KubeError as error:
            if error.http_status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                raise no_such_executor(executor) from None
            raise

    async def _list(self, selector: str) -> list[PodView]:
        own = attempt_selector(self.job_id, self.attempt)
        pages = self.kube.pages(
            f"{core_path(self.namespace)}/pods", labelSelector=f"{own},{selector}"
        )
        return [PodView.of(pod) async for page in pages for pod in page["items"]]
