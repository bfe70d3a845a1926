"""What the scheduler asks of a backend."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from orchestrator.diagnosis.driver_log import DriverLog
from orchestrator.plan import Plan
from orchestrator.records import AttemptRecord, Observation

# Plans an attempt again, or gives None if the config has changed since its launch.
PlanSource = Callable[[], Plan | None]


class Run(Protocol):
    """One attempt. Every method is safe to call again, from this process or the next.

    `Unavailable` means "try again"; any other BerthError is the attempt's reason for failing.
    """

    async def launch(self, plan: Plan, may_act: Callable[[], None]) -> None:
        """Create what doesn't exist yet, and adopt what does.

        `may_act` is called before each creation, and raises if this server may no longer lead.
        """

    async def observe(self, log: DriverLog, plan: PlanSource) -> Observation:
        """Say how things stand now."""

    def logs(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        """Yield the driver's output until it ends, each piece with the cursor that follows it."""

    async def stop(self) -> None:
        """Return once nothing of the attempt is running."""

    async def remove(self) -> None:
        """Return once nothing of the attempt exists."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def max_running(self) -> int | None:
        """How many jobs it runs at once, unless the config says."""

    async def validate(self, plan: Plan) -> None:
        """Raise InvalidInput for a plan that this backend could never run."""

    def report_strays(self, namespaces: Iterable[str], to: Callable[[str, int], None]) -> None:
        """Name, by job and attempt, whatever is seen to exist with no run attached to it."""

    def attach(
        self, job_id: str, attempt: AttemptRecord, changed: Callable[[], None]
    ) -> AbstractAsyncContextManager[Run]:
        """`changed` is called whenever `observe` may have something new to say."""


class BundleSource(Protocol):
    async def size(self, digest: str) -> int | None: ...

    def chunks(self, digest: str) -> AsyncIterator[bytes]: ...
