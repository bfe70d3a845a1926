"""Lets pods share their strings, such as the labels of a job, so that each does not keep a copy."""

from __future__ import annotations

import functools
from typing import TypeVar

Text = TypeVar("Text", str, str | None)


# Not `sys.intern`, whose strings Python 3.12 never frees.
@functools.lru_cache(maxsize=8192, typed=True)
def shared(text: Text) -> Text:
    """Return an equal string that was seen lately, or else this one."""
    return text
