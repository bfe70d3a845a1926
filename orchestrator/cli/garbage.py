"""Tunes Python's garbage collector for a command that keeps most of what it makes."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collecting_seldom() -> Iterator[None]:
    """Collect far less often. What is left at the end is never collected: the process ends next."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(*thresholds)
