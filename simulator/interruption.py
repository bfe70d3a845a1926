"""Lets a caller end a long placement early, which Python offers no way to do from outside a thread.

The simulator reads no clock. Its long loops call `allow_interruption`, and the caller's own
function decides whether to raise. A placement works on copies, and caches only what it has
finished, so one that is interrupted leaves nothing behind.
"""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_interrupters: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("interrupters", default=())


@contextlib.contextmanager
def interrupted_by(interrupter: Callable[[], None]) -> Iterator[None]:
    """Have this thread's placements call a function often, which ends them by raising.

    Blocks may nest, and the outermost function is called first.
    """
    token = _interrupters.set((*_interrupters.get(), interrupter))
    try:
        yield
    finally:
        _interrupters.reset(token)


def allow_interruption() -> None:
    """Call this in each turn of a loop that grows with a job's size."""
    for interrupter in _interrupters.get():
        interrupter()
