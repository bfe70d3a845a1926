"""Pure: turns the errors that the scheduler meets into jobs' reasons."""

from __future__ import annotations

from dataclasses import replace

from orchestrator.errors import BerthError, Forbidden, InvalidInput, Reason

_CONFIG_CHANGED = "config_changed"
_MEND = "Mend the config and restart the server, or cancel the job and submit it again."


def internal_error(error: Exception) -> Reason:
    message = f"Berth failed to handle this job: {type(error).__name__}: {error}"
    return Reason("internal_error", message, "Report this, with the server's log.")


def waiting_for_config(error: BerthError) -> Reason:
    """Explain that a job waits because an earlier config accepted it, and this one would not.

    The error's own remedy is for a job that has yet to be submitted, so it comes second.
    """
    return Reason(
        _code_of(error),
        f"The config has changed since the job was accepted, and cannot run it.\n{error.message}",
        f"{_MEND}\n{error.remedy}",
    )


def cannot_launch(error: BerthError) -> Reason:
    """Explain that the config has lost something that an admitted attempt needs."""
    return replace(error.reason, code=_code_of(error))


def spared(reason: Reason) -> Reason:
    """Add that the job waits, where one that this config had accepted would fail."""
    # A job from schema 0001 has no record of the config that accepted it.
    note = (
        "The config has changed since the job was accepted, or Berth was upgraded, so the job "
        "waits and will not fail."
    )
    return replace(reason, message=f"{reason.message}\n{note}", remedy=f"{_MEND}\n{reason.remedy}")


def _code_of(error: BerthError) -> str:
    return _CONFIG_CHANGED if error.code in (InvalidInput.code, Forbidden.code) else error.code
