"""What the scheduler asks of a backend."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Protocol

from orchestrator.backends.driver_ui import NO_HEADERS, UiResponse
from orchestrator.backends.executor_logs import ExecutorLogs
from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.errors import Unavailable
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord, Observation

# Called with a job's id, an attempt's number, and its driver as NAMESPACE/NAME once that is seen.
OnStray = Callable[[str, int, str | None], None]


class AttemptBlocked(Unavailable):
    """An attempt needs something that this server's config or options lack. It waits for that."""


class Run(Protocol):
    """One attempt. Every method is safe to call again, from this process or the next.

    `Unavailable` means "try again"; any other BerthError is the attempt's reason for failing.
    """

    async def launch(self, plan: Plan, check_lease: Callable[[], None]) -> None:
        """Create what doesn't exist yet, and adopt what does.

        `check_lease` is called before each creation, and raises if this server may no longer lead.
        """

    async def observe(self, log: DriverLog, plan: Plan) -> Observation:
        """Return the attempt's state now."""

    async def lift_gates(self, allowance: int, check_lease: Callable[[], None]) -> None:
        """Let executors that wait for room in their queue start, up to `allowance` in all.

        It is called only after an observation that has `executor_pods`.
        """

    async def delete_executors(self, plan: Plan, ids: Collection[int]) -> None:
        """Delete the pods of these `spent_executors`, unless the job has asked to keep them."""

    async def is_current(self) -> bool:
        """Confirm at the source that `observe` has missed no pod's start or end."""

    def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        """Yield the driver's output until it ends, each piece with the cursor that follows it.

        At the end, raise Unavailable if the rest may be had later, or BerthError if it is lost.
        """

    async def shut_down(self, plan: Plan) -> None:
        """Give the driver its grace period to end by itself, before `stop`."""

    async def stop(self) -> None:
        """Return once nothing of the attempt is running."""

    async def remove(self) -> None:
        """Return once nothing of the attempt exists."""

    async def confirm_removal(self) -> bool:
        """Confirm at the source that `remove` missed no pod, as it can while a watch is down."""


class Backend(Protocol):
    """A way to run plans."""

    @property
    def name(self) -> str: ...

    @property
    def max_running(self) -> int | None:
        """How many jobs it runs at once, unless the config says."""

    @property
    def api_server(self) -> str | None:
        """The address of its cluster, if it has one and that has ever answered."""

    async def validate(self, plan: Plan) -> None:
        """Raise InvalidInput for a plan that this backend could never run."""

    def watching_strays(
        self, namespaces: Iterable[str], on_stray: OnStray
    ) -> AbstractContextManager[None]:
        """Report each attempt that is seen to have objects, though no run is attached to it."""

    def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AbstractAsyncContextManager[Run]:
        """Follow an attempt. `changed` is called whenever `observe` may have a new answer."""

    def executor_logs(self, job_id: str, attempt: AttemptRecord) -> ExecutorLogs: ...

    async def fetch_ui(
        self,
        job_id: str,
        attempt: AttemptRecord,
        target: str,
        headers: Mapping[str, str] = NO_HEADERS,
    ) -> UiResponse:
        """GET a raw path and query from the driver's Spark UI, and follow no redirect.

        Raise Unavailable while the UI is not up or out of reach, and NoUi if it never will be.
        `driver_ui` has the limits on the target, the answer and the time. Callers bound how many
        of these they make at once.
        """


class BundleSource(Protocol):
    """Where backends get uploaded bundles, by digest."""

    async def size(self, digest: str) -> int | None: ...

    def chunks(self, digest: str) -> AsyncIterator[bytes]: ...
