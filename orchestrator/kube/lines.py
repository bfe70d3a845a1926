"""Splits a stream into lines."""

from __future__ import annotations

from collections.abc import AsyncIterator


async def line_batches(pieces: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """Yield batches of lines. Unlike aiohttp's `readline`, this takes lines of any length."""
    pending = b""
    async for data in pieces:
        *lines, pending = (pending + data).split(b"\n")
        if lines:
            yield lines
    if pending:
        yield [pending]
