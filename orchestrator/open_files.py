"""The process's limit on open files: raising it, sharing it out, and saying when it is near."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import resource

import psutil
import structlog

from orchestrator.errors import Reason

# The soft limit that Berth was started with, which its `local` jobs get in turn.
INHERITED_LIMIT = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
REMEDY = (
    "Raise the server's hard limit on open files: `ulimit -Hn`, systemd's LimitNOFILE, or the "
    "container runtime's."
)

_RESERVED = 128  # For the database, watches, calls to Kubernetes, and logs that are polled.
_FEWEST_STREAMS = 32  # Under a very low limit, these come out of the reserve.
_NEAR = 0.9
_CHECK_SECONDS = 5

log = structlog.get_logger()


def raise_limit() -> None:
    """Raise the soft limit to the hard one."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS has no hard limit, yet refuses an infinite one.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def left_for_drivers() -> int:
    """Return how many files running drivers may hold. A quarter stays free for API clients."""
    return max(0, limit() - _RESERVED) * 3 // 4


def left_for_streams() -> int:
    """Return how many streams of events and logs the API's clients may hold."""
    return max(_FEWEST_STREAMS, limit() - _RESERVED - left_for_drivers())


def exhausted(error: BaseException) -> Reason | None:
    """Return the reason for an error that only says that this process can open no more files."""
    if not (isinstance(error, OSError) and error.errno in (errno.EMFILE, errno.ENFILE)):
        return None
    if error.errno == errno.ENFILE:
        message = "Berth's machine has reached its limit on open files."
        return Reason("too_many_open_files", message, "Raise `fs.file-max` there, with sysctl.")
    message = f"Berth has reached its own limit of {limit():,} open files."
    return Reason("too_many_open_files", message, REMEDY)


async def warn_when_near() -> None:
    """Log a warning each time that the open files come near their limit, until cancelled."""
    process, was_near = psutil.Process(), False
    while True:
        try:
            count = await asyncio.to_thread(process.num_fds)
        except OSError:  # Counting takes a file too.
            count = limit()
        is_near = count >= limit() * _NEAR
        if is_near and not was_near:
            log.warning(f"Berth has {count:,} files open, of at most {limit():,}. {REMEDY}")
        was_near = is_near
        await asyncio.sleep(_CHECK_SECONDS)
