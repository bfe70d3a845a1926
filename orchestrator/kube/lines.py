"""Splits a stream into lines."""

from __future__ import annotations

from collections.abc import AsyncIterator


async def line_batches(pieces: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """Yield batches of lines. Unlike aiohttp's `readline`, this takes lines of any length."""
    pending: list[bytes] = []  # Joined once, so that a long line costs linear time.
    async for data in pieces:
        *lines, rest = data.split(b"\n")
        if lines:
            lines[0], pending = b"".join([*pending, lines[0]]), []
            yield lines
        pending.append(rest)
    if last := b"".join(pending):
        yield [last]
