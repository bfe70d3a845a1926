"""Pure: turns the errors that the scheduler meets into jobs' reasons."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.errors import BerthError, Forbidden, InvalidInput, Reason
from orchestrator.records import JobRecord

_CONFIG_CHANGED = "config_changed"
_MEND = "Mend the config, or cancel the job and submit it again."
_RESTORE = {
    "unknown_queue": "Put that name back in the config's `queues`, or cancel the job and submit it "
    "to another queue.",
    "unknown_cluster": "Put that name back in the config's `clusters`, or cancel the job and "
    "submit it with another `cluster`.",
}


def internal_error(error: Exception) -> Reason:
    summary = f"Berth failed to handle this job: {type(error).__name__}"
    remedy = "Report this, with the server's log."
    return Reason("internal_error", f"{summary}.", remedy, f"{summary}: {error}")


def waiting_for_config(error: BerthError) -> Reason:
    """Explain that a job waits because an earlier config accepted it, and this one would not.

    The error's own remedy is for a job that has yet to be submitted, so it comes second.
    """
    remedy = _RESTORE.get(error.code) or f"{_MEND}\n{error.remedy}"
    summary = "The config has changed since the job was accepted, and cannot run it."
    return Reason(_code_of(error), summary, remedy, f"{summary}\n{error.message}")


def cannot_launch(error: BerthError) -> Reason:
    """Explain that the config has lost something that an admitted attempt needs."""
    summary = "The config has lost something that the job needs."
    return Reason(_code_of(error), summary, error.remedy, error.message)


def launch_failed(error: BerthError) -> Reason:
    """Explain a failed launch. The error's message is private, as it may name the job's files."""
    if error.private_message:
        return error.reason
    return Reason(error.code, "The driver could not be launched.", error.remedy, error.message)


def spared(job: JobRecord, reason: Reason) -> Reason:
    """Add that the job waits, where one that this config had accepted would fail."""
    # A job from schema 0001 has no record of the config that accepted it.
    change = "The config has changed" if job.config_digest else "Berth was upgraded"
    note = f"{change} since the job was accepted, so the job waits and will not fail."
    return replace(reason.with_text(after=f"\n{note}"), remedy=f"{_MEND}\n{reason.remedy}")


def _code_of(error: BerthError) -> str:
    return _CONFIG_CHANGED if error.code in (InvalidInput.code, Forbidden.code) else error.code
