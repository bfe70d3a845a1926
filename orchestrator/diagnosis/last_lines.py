"""Keeps the last lines of a log in little memory, since a server keeps those of every driver."""

from __future__ import annotations

import zlib

_LINES_A_BLOCK = 25


class LastLines:
    """All but the newest few are compressed. A line has no newline in it."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._blocks: list[bytes] = []
        self._newest: list[str] = []

    def append(self, line: str) -> None:
        self._newest.append(line)
        if len(self._newest) == _LINES_A_BLOCK:
            self._blocks.append(zlib.compress("\n".join(self._newest).encode(), level=1))
            self._newest.clear()
            if (len(self._blocks) - 1) * _LINES_A_BLOCK >= self._most:
                del self._blocks[0]

    def to_list(self) -> list[str]:
        blocks = (zlib.decompress(each).decode().split("\n") for each in self._blocks)
        return [*(line for block in blocks for line in block), *self._newest][-self._most :]
