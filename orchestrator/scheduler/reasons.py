"""Pure: turns the errors that the scheduler meets into jobs' reasons."""

from __future__ import annotations

from orchestrator.errors import BerthError, InvalidInput, Reason

_CONFIG_CHANGED = "config_changed"
# A job from schema 0001 has no record of the config that accepted it.
SPARED = (
    "The config has changed since the job was accepted, or Berth was upgraded, so the job waits "
    "and will not fail."
)


def internal_error(error: Exception) -> Reason:
    message = f"Berth failed to handle this job: {type(error).__name__}: {error}"
    return Reason("internal_error", message, "Report this, with the server's log.")


def waiting_for_config(error: BerthError) -> Reason:
    """Explain that a job waits because an earlier config accepted it, and this one would not.

    The error's own remedy is for a job that has yet to be submitted, so it comes second.
    """
    return Reason(
        _CONFIG_CHANGED if error.code == InvalidInput.code else error.code,
        f"The config has changed since the job was accepted, and cannot run it. {error.message}",
        "Mend the config, and the job starts by itself. Or cancel the job and submit it again. "
        f"{error.remedy}",
    )
