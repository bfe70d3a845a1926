"""Decides whether a failed attempt is followed by another, when, and on which kind of node."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from types import MappingProxyType


class Blame(StrEnum):
    """Why an attempt failed, which decides the budget that its retry is taken from."""

    JOB = "job"  # Its code, image or size. Costs one of its `retries`.
    DISRUPTION = "disruption"  # An eviction, a lost node or reclaimed spot capacity.
    NO_ROOM = "no_room"  # No executor got a place.
    NO_SPOT = "no_spot"  # No executor got a spot node, and on demand may do better.
    PLATFORM = "platform"  # Another attempt would fail in the same way.
    CONFIG = "config"  # It was not launched, and an edit of the config may be why. Has no limit.
    SIZE = "size"  # `sizing: auto` has chosen another size, within limits of its own.
    CLUSTER = "cluster"  # Its cluster went before it was sent, or was declared lost. Has no limit.
    REFUSED = "refused"  # Its cluster refused the launch, and the job has another to try.


_BUDGETS: Mapping[str, int] = MappingProxyType(
    {Blame.DISRUPTION: 5, Blame.NO_ROOM: 3, Blame.NO_SPOT: 1, Blame.PLATFORM: 0}
)
_OF_THE_CLUSTER = (Blame.CLUSTER, Blame.REFUSED)
_UNLIMITED = (Blame.CONFIG, Blame.SIZE, *_OF_THE_CLUSTER)
_AFTER_RUNNING = (Blame.JOB, Blame.DISRUPTION)  # Waiting for executors is not running.
_LEAST_CONFIG_DELAY = 10  # These retries have no limit, so `retryDelay: 0` must not make them spin.
_MOST_DOUBLINGS = 20  # Keeps the power small for a job that has failed for years.


@dataclass(frozen=True)
class RetryRules:
    """The limits on retries that a job cannot set. The defaults are the live scheduler's."""

    budgets: Mapping[str, int] = field(default_factory=lambda: _BUDGETS)
    """Further attempts, by blame, after failures that are not the job's own."""
    reclaims_before_fallback: int = 3
    """After losing so many executors on spot nodes, a job runs on demand."""
    longest_delay: float = 300
    healthy_run: float = 600
    """After an attempt this long, the backoff starts afresh."""


@dataclass(frozen=True)
class FailureHistory:
    """What a job's earlier attempts have used up."""

    by_blame: Mapping[Blame, int] = field(default_factory=dict)
    in_a_row: int = 0
    reclaimed: int = 0
    """Executors that were lost on spot nodes."""


@dataclass(frozen=True)
class FailedAttempt:
    blame: Blame
    ran_for: float = 0
    on_spot: bool = False
    reclaimed: int = 0
    has_spot_elsewhere: bool = False
    """The job may use another cluster's spot nodes, and has not tried them."""


@dataclass(frozen=True)
class Retry:
    delay: float
    falls_back: bool
    """The next attempt runs on demand, instead of on spot nodes."""
    history: FailureHistory
    """With the failed attempt counted."""
    leaves_cluster: bool = False
    """The next attempt stays on spot nodes, but not on this cluster's."""


def next_retry(
    failed: FailedAttempt,
    history: FailureHistory,
    rules: RetryRules,
    *,
    retries: int | None,
    retry_delay: float,
) -> Retry | None:
    """Return the retry that follows the failure, or None if its budget is spent.

    `retries` and `retry_delay` are the job's own. None is unlimited.
    """
    blame, spent = failed.blame, history.by_blame.get(failed.blame, 0)
    is_unlimited = blame in _UNLIMITED or (retries is None and blame in _AFTER_RUNNING)
    if not is_unlimited and spent >= rules.budgets.get(blame, retries or 0):
        return None
    if blame in _OF_THE_CLUSTER:  # Admission passes over that cluster, so this cannot spin.
        return Retry(0, False, history)
    if blame is Blame.CONFIG:
        retry_delay = max(retry_delay, _LEAST_CONFIG_DELAY)
    ran_well = failed.ran_for > rules.healthy_run and blame in _AFTER_RUNNING
    in_a_row = 0 if ran_well else history.in_a_row
    backoff = retry_delay * 2.0 ** min(in_a_row, _MOST_DOUBLINGS)
    reclaimed = history.reclaimed + (failed.reclaimed if failed.on_spot else 0)
    is_spent = blame is Blame.NO_SPOT or reclaimed >= rules.reclaims_before_fallback
    gives_up_spot = failed.on_spot and is_spent
    delay = min(backoff, max(rules.longest_delay, retry_delay))
    by_blame = {**history.by_blame, blame: spent + 1}
    if gives_up_spot and failed.has_spot_elsewhere:  # The next cluster gets the same chances.
        by_blame.pop(Blame.NO_SPOT, None)
        return Retry(delay, False, FailureHistory(by_blame, in_a_row + 1), leaves_cluster=True)
    return Retry(delay, gives_up_spot, FailureHistory(by_blame, in_a_row + 1, reclaimed))
