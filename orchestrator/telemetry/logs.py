"""The server's own log: a line of JSON an event, or text on a terminal.

Logging never blocks the caller. A thread writes the lines in order, and if nothing reads them they
are dropped and counted.
"""

from __future__ import annotations

import contextlib
import logging
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

import orjson
import structlog
from structlog.typing import EventDict

from orchestrator.errors import InvalidInput
from orchestrator.records import JobRecord

_MOST_HELD = 20_000  # Lines. Past it they are dropped, and the log says how many.
_FLUSH_SECONDS = 2
_STDERR = 2

log = structlog.get_logger()


def log_change(old: JobRecord | None, new: JobRecord) -> None:
    """Log a change of state or cause, and who steers a job. A reason's message may be private."""
    cause = new.reason and new.reason.code
    if old is None or (old.state, old.reason and old.reason.code) != (new.state, cause):
        attempt = new.attempt.number if new.attempts else None
        about = {"name": new.name, "user": new.user, "queue": new.queue, "attempt": attempt}
        about |= {"cluster": new.cluster} if new.cluster else {}
        log.info("job changed", job=new.id, state=new.state.value, cause=cause, **about)
    if new.actions and (old is None or old.actions != new.actions):
        action = new.actions[-1]
        log.info(
            "job steered", job=new.id, action=action.type, by=action.user, detail=action.detail
        )


@contextlib.contextmanager
def logging_to_stderr(environ: Mapping[str, str], *, is_server: bool) -> Iterator[None]:
    levels, usual_level = ("debug", "info", "warning", "error"), "info" if is_server else "error"
    level = _setting(environ, "BERTH_LOG_LEVEL", levels, usual_level)
    usual_format = "json" if is_server and not sys.stderr.isatty() else "text"
    is_json = _setting(environ, "BERTH_LOG_FORMAT", ("json", "text"), usual_format) == "json"
    stamps = structlog.processors.add_log_level, structlog.processors.TimeStamper("iso")
    with contextlib.closing(BackgroundWriter(_STDERR)) as writer:
        structlog.configure(
            processors=[*stamps, _without_error_text, *_renderers(is_json=is_json)],
            wrapper_class=structlog.make_filtering_bound_logger(getattr(logging, level.upper())),
            logger_factory=lambda: writer,
            cache_logger_on_first_use=is_server,
        )
        logging.root.addHandler(forwarder := _Forwarder(logging.WARNING))
        try:
            yield
        finally:
            logging.root.removeHandler(forwarder)
            structlog.reset_defaults()


class _Forwarder(logging.Handler):
    """Passes on what libraries, such as asyncio and aiohttp, log through the standard module."""

    def emit(self, record: logging.LogRecord) -> None:
        level = logging.ERROR if record.levelno >= logging.ERROR else logging.WARNING
        log.log(level, record.getMessage(), logger=record.name, exc_info=record.exc_info)


def _without_error_text(_logger: Any, _level: str, event: EventDict) -> EventDict:
    """Log an error about a job by its type and frames. Its text may quote the job's values."""
    if "job" in event and (given := event.pop("exc_info", None)):
        error = given if isinstance(given, BaseException) else sys.exception()
        frames = traceback.format_tb(error.__traceback__ if error else None)
        event["exception"] = "".join(["Traceback:\n", *frames, type(error).__name__])
    return event


def _setting(environ: Mapping[str, str], name: str, choices: tuple[str, ...], usual: str) -> str:
    if (value := environ.get(name, "").lower() or usual) not in choices:
        raise InvalidInput.of(f"{name} is {value!r}.", f"Set it to one of {', '.join(choices)}.")
    return value


def _renderers(*, is_json: bool) -> list[structlog.typing.Processor]:
    if is_json:
        return [structlog.processors.format_exc_info, structlog.processors.JSONRenderer(_to_json)]
    plain = structlog.dev.plain_traceback
    return [structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty(), exception_formatter=plain)]


def _to_json(event: Any, **_: Any) -> str:
    try:
        return orjson.dumps(event, default=str).decode()
    except orjson.JSONEncodeError:  # Half of a surrogate pair, from a bad request.
        return orjson.dumps({key: ascii(value) for key, value in event.items()}).decode()


class BackgroundWriter:
    """Writes lines from a thread, so that a full pipe never stops the event loop."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._dropped = 0
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def msg(self, line: str) -> None:
        if self._lines.qsize() >= _MOST_HELD:
            self._dropped += 1
            return
        self._lines.put(line)
        if self._dropped and self._lines.qsize() < _MOST_HELD // 2:
            dropped, self._dropped = self._dropped, 0
            log.warning("lines were dropped, as no one read the log", count=dropped)

    debug = info = warning = error = exception = critical = msg

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(_FLUSH_SECONDS)

    def _write(self) -> None:
        lines: list[str | None] = []
        while None not in lines:
            lines = [self._lines.get()]
            lines += [self._lines.get() for _ in range(self._lines.qsize())]
            data = "".join(f"{line}\n" for line in lines if line).encode(errors="replace")
            with contextlib.suppress(OSError):
                while data:
                    data = data[os.write(self._descriptor, data) :]
