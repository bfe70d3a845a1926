"""Follows an attempt's log for as long as the attempt lasts, through broken streams and refusals.

One task follows at a time. It ends without an error only if it has read all that there was.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

from orchestrator.backends.kubernetes.log_streams import LogStreams
from orchestrator.backends.kubernetes.pod_logs import read_log
from orchestrator.backends.kubernetes.tracker import ObservedAttempt
from orchestrator.diagnosis.pod_view import PodView
from orchestrator.diagnosis.refusals import RbacDenied, parse_refusal
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.timing import SmallEvent, backoff, wait_for

# Between tries at a log that can't be read. Any change to a pod cuts it short.
_LONGEST_PAUSE = 120
_NEVER_READ = "Its pod went before it could be read."
_STOPPED = "Its stream stopped before the end."
_REMEDY = "Check that the API server can reach the node's kubelet, as `kubectl logs` needs to."


class LogFollower:
    def __init__(
        self,
        kube: Kube,
        streams: LogStreams,
        pod_path: str,
        observed: Callable[[], ObservedAttempt],
        *,
        was_running: bool,
    ) -> None:
        """`was_running` says that an earlier server saw the driver run, and so it has a log."""
        self._was_running = was_running
        self._streams = streams
        self._kube, self._pod_path, self._observed = kube, pod_path, observed
        self._has_changed = SmallEvent()
        self._is_over = False
        self._gap: str | None = _NEVER_READ  # Why output may be missing.
        self._may_retry = False
        self._read_to_end: str | None = None  # The uid of a driver whose whole log was read.
        self._reached = ""  # The cursor after the last piece that was yielded.

    def wake(self) -> None:
        self._has_changed.set()

    def expect_end(self) -> None:
        """Have `follow` end after one more read, since the attempt has."""
        self._is_over = True
        self.wake()

    async def follow(self, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        """Yield the output after the cursor. At the end, raise if some of it is missing."""
        if cursor != self._reached:  # What was read before could not all be saved.
            self._gap, self._read_to_end = self._gap or _STOPPED, None
        delays = backoff(longest=_LONGEST_PAUSE)
        while True:
            self._has_changed.clear()
            is_last_pass, driver, pause = self._is_over, self._driver_with_log(), None
            if driver and driver.uid != self._read_to_end and not self._is_gone(driver):
                pieces, began_at = self._read(driver, cursor), cursor
                async for data, cursor in pieces:
                    self._reached = cursor
                    yield data, cursor
                if cursor != began_at:
                    delays = backoff(longest=_LONGEST_PAUSE)
                pause = next(delays)
            if is_last_pass:
                break
            await wait_for(self._has_changed, pause)
        if self._gap and (driver or self._was_running):
            may_retry = driver and self._may_retry and not self._is_gone(driver)
            raise (Unavailable if may_retry else BerthError)(self._gap, remedy=_REMEDY)

    async def _read(self, driver: PodView, cursor: str) -> AsyncIterator[tuple[bytes, str]]:
        """Yield what one request gives, and note how it ended."""
        was_whole, self._gap = self._gap is None, _STOPPED
        try:
            async with self._streams.turn(is_last=self._is_over or driver.has_ended) as may_follow:
                follow = may_follow and not driver.has_ended
                pieces = read_log(
                    self._kube, self._pod_path, driver.container, cursor, follow=follow
                )
                async for piece in pieces:
                    yield piece
        except (KubeError, Unavailable) as error:
            self._may_retry = not _is_permanent(error)
            # After a stream that ended well, "not found" only says that the pod has since gone.
            is_whole = was_whole and _http_status(error) == HTTPStatus.NOT_FOUND
            self._gap = None if is_whole else error.message
        else:
            self._gap = None
            self._read_to_end = driver.uid if driver.has_ended else None

    def _driver_with_log(self) -> PodView | None:
        driver = self._observed().history.driver
        return driver if driver and driver.has_started and driver.node else None

    def _is_gone(self, driver: PodView) -> bool:
        return driver.uid in self._observed().gone


def _is_permanent(error: BerthError) -> bool:
    """Tell whether the container, its node or Berth's right to read it is missing."""
    return (
        _http_status(error) in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND)
        or isinstance(parse_refusal(error.message), RbacDenied)
        or "no preferred addresses" in error.message
    )


def _http_status(error: BerthError) -> int | None:
    return error.http_status if isinstance(error, KubeError) else None
