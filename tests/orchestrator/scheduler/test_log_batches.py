import asyncio
import contextlib

import pytest

from orchestrator.clock import SYSTEM_CLOCK
from orchestrator.errors import Unavailable
from orchestrator.scheduler.log_batches import FULL_BYTES, LONGEST_WAIT, BatchRate, LogBatches


class NoTurns(BatchRate):
    def seconds_to_wait(self):
        return 3600


def batches_of(pieces, rate=None, is_awaited=False):
    batches = LogBatches(rate or NoTurns(), SYSTEM_CLOCK, lambda: is_awaited)
    return contextlib.aclosing(batches.of(pieces))


async def two_lines(then=None):
    for data in (b"a\n", b"b\n"):
        yield data, data.decode().strip()
        await asyncio.sleep(0)
    if then:
        raise then
    await asyncio.Event().wait()


async def test_pieces_wait_for_their_turn_together_with_the_last_cursor():
    class SoonAfter(BatchRate):
        def seconds_to_wait(self):
            return 0.05

    async def at_once():
        yield b"a\n", "a"
        yield b"b\n", "b"
        await asyncio.Event().wait()

    async with batches_of(at_once(), SoonAfter()) as batches:
        batch = await anext(batches)
    assert (batch.data, batch.cursor) == (b"a\nb\n", "b")


async def test_output_that_someone_waits_for_needs_no_turn():
    async with batches_of(two_lines(), is_awaited=True) as batches:
        assert (await anext(batches)).data.startswith(b"a\n")


async def test_what_came_before_a_failure_is_given_first():
    async with batches_of(two_lines(then=Unavailable("Gone.", remedy=""))) as batches:
        assert (await anext(batches)).data == b"a\nb\n"
        with pytest.raises(Unavailable):
            await anext(batches)


async def test_reading_keeps_only_one_full_batch_ahead_and_loses_nothing():
    read, taken = [], []

    async def flood():
        for number in range(41):
            read.append(bytes([number]) * (FULL_BYTES // 4))
            yield read[-1], str(number)

    async with batches_of(flood()) as batches:
        async for batch in batches:
            taken.append(batch.data)
            await asyncio.sleep(0)
            assert len(b"".join(read)) - len(b"".join(taken)) <= FULL_BYTES
    assert (len(taken), b"".join(taken)) == (11, b"".join(read))


def test_the_wait_grows_with_the_batches_that_wait_up_to_a_limit():
    rate = BatchRate()
    waits = [rate.seconds_to_wait() for _ in range(50_000)]
    assert waits[0] <= 0.11
    assert max(waits) == pytest.approx(LONGEST_WAIT, abs=0.11)
