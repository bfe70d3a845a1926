"""Says how long each stage of an attempt may take, and what is blamed when it takes longer."""

from dataclasses import dataclass

from simulator.rules.retries import Blame

PROVISIONING_SECONDS = 20 * 60
"""The most that waiting for nodes on their way adds to a limit on starting.

Karpenter gives a node 5 minutes to launch and 15 to register, and cluster-autoscaler 15 in all.
"""


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    blame: Blame


@dataclass(frozen=True)
class Timeouts:
    """The config's `startTimeout` and `spotFallbackAfter`, and the job's `timeout`."""

    start: float
    spot_fallback: float
    run: float | None = None

    def for_driver(self, cause: Blame = Blame.JOB) -> TimeLimit:
        """Return the limit from the launch until the driver runs."""
        return TimeLimit(self.start, cause)

    def for_run(self) -> TimeLimit | None:
        """Return the limit from when the driver runs until it ends."""
        return TimeLimit(self.run, Blame.JOB) if self.run else None

    def for_executors(self, cause: Blame, *, on_spot: bool) -> TimeLimit:
        """Return the limit on having fewer executors than the job's `minInstances`.

        `cause` is NO_ROOM if no node takes them, NO_SPOT if the cloud has no spot node for them,
        JOB if they are refused or cannot start, and DISRUPTION if their node has failed them.
        """
        if cause is Blame.NO_SPOT:
            return TimeLimit(0, cause)
        if on_spot and cause is Blame.NO_ROOM:
            return TimeLimit(min(self.start, self.spot_fallback), Blame.NO_SPOT)
        return TimeLimit(self.start, cause)
