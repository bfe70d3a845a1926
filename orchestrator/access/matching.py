"""Finds any of many secrets in a job's output, at a fixed cost for each byte of either.

A long secret is looked for in overlapping pieces. So no comparison is longer than a piece, a stream
never holds back more than one, and a secret that is printed only in part is hidden too.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable, Iterator

from orchestrator.access.secret_values import SHORTEST

PIECE_BYTES = 64
_STRIDE = 48
# A secret that is a short word or number counts only where it is no part of a longer one.
_WORD, _NUMBER = re.compile(rb"[A-Za-z][a-z]{0,11}"), re.compile(rb"\d{1,12}")
# The letter that ends an escape, such as `\n` or a colour's, is not part of the word after it.
_AMID_LETTERS = re.compile(rb"(?<=[a-z])(?<![\\\d][a-z])[a-z]")
_AMID_DIGITS = re.compile(rb"(?<=\d)\d")


class Matcher:
    """A set of secrets, each of at least `SHORTEST` bytes. It is never changed once built."""

    def __init__(self, secrets: Iterable[bytes]) -> None:
        self._pieces = frozenset(piece for secret in secrets for piece in _pieces_of(secret))
        self._sorted = sorted(self._pieces)
        lengths: dict[bytes, set[int]] = {}
        for piece in self._pieces:
            lengths.setdefault(piece[:SHORTEST], set()).add(len(piece))
        self._lengths = {head: sorted(each, reverse=True) for head, each in lengths.items()}
        self._candidates = _any_like(lengths) if lengths else None

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each stretch of secrets, in order."""
        first, last = 0, -1
        for candidate in self._candidates.finditer(data) if self._candidates else ():
            start = candidate.start()
            if (end := self._longest_at(data, start)) is None:
                continue
            if start > last:
                if last > 0:
                    yield first, last
                first = start
            last = max(last, end)
        if last > 0:
            yield first, last

    def undecided_from(self, data: bytes) -> int:
        """Return where the data's end could be the start of a secret, or else its length."""
        for start in range(max(0, len(data) - PIECE_BYTES), len(data)):
            tail = data[start:]
            following = bisect.bisect_right(self._sorted, tail)
            may_go_on = following < len(self._sorted) and self._sorted[following].startswith(tail)
            if may_go_on or (tail in self._pieces and _within_word_pattern(tail)):
                return start
        return len(data)

    def _longest_at(self, data: bytes, start: int) -> int | None:
        for length in self._lengths.get(data[start : start + SHORTEST], ()):
            if (piece := data[start : start + length]) in self._pieces:
                end, within = start + len(piece), _within_word_pattern(piece)
                if not (within and (within.match(data, start) or within.match(data, end))):
                    return end
        return None


def _pieces_of(secret: bytes) -> Iterator[bytes]:
    if len(secret) <= PIECE_BYTES:
        yield secret
        return
    last = len(secret) - PIECE_BYTES
    for start in (*range(0, last, _STRIDE), last):
        # If a piece began with a newline, the end of every line would be held back.
        if len(piece := secret[start : start + PIECE_BYTES].lstrip()) >= PIECE_BYTES // 2:
            yield piece


def _within_word_pattern(piece: bytes) -> re.Pattern[bytes] | None:
    """Return the pattern that shows this piece to be within a longer word or number, if any."""
    if _WORD.fullmatch(piece):
        return _AMID_LETTERS
    return _AMID_DIGITS if _NUMBER.fullmatch(piece) else None


def _any_like(heads: Iterable[bytes]) -> re.Pattern[bytes]:
    """Return a pattern that skips most text at C's speed, and whose size no secret can grow."""
    columns = (re.escape(bytes(sorted(set(column)))) for column in zip(*heads, strict=True))
    first, *rest = (b"[" + column + b"]" for column in columns)
    return re.compile(first + b"(?=" + b"".join(rest) + b")")
