import asyncio

import pytest

from orchestrator import NotFound
from orchestrator.store import Store
from orchestrator.store.logs import LogChunk
from orchestrator.timing import cancel_all
from orchestrator.workflows.following import MAX_LINE_BYTES, Follower, Progress
from tests.orchestrator.api.requests import JOB
from tests.support.servers import eventually


class Watched:
    """A queued job whose output the test writes, and the log that its followers make."""

    def __init__(self, client, store, job):
        self.client, self.store, self.job = client, store, job
        self.size, self.lines, self.saved = 0, [], Progress()

    async def print(self, data):
        self.size += len(data)
        await self.store.logs.append(self.job, LogChunk(self.size, 1, "", data))

    def follow(self):
        async def save(progress):
            self.saved = progress

        follower = Follower(self.client, self.job.id, self.saved, self.lines.append, pytest.fail)
        return asyncio.create_task(follower.follow(0.01, save))

    async def finish(self, following):
        await self.client.cancel(self.job.id)
        assert (await following).state == "cancelled"
        assert self.lines[0].startswith(f"Job {self.job.id}: queued. queue_paused: ")
        assert (self.lines[-1], self.saved.offset) == (f"Job {self.job.id}: cancelled.", self.size)
        return self.lines[1:-1]


@pytest.fixture
async def watched(team):
    await team["ops"].pause("default")
    job = await team["ann"].submit(JOB)
    async with Store.open(team.database, as_server=False) as store:
        yield Watched(team["ann"], store, await store.get_job(job.id))


async def test_a_second_follower_repeats_nothing_and_splits_no_line(watched):
    await watched.print(b"one\r\n\ncaf\xc3")
    first = watched.follow()
    await eventually(lambda: watched.saved.offset)
    await cancel_all(first)
    second = watched.follow()
    await watched.print(b"\xa9\nbad \xff\nno newline")
    await eventually(lambda: "café" in watched.lines)
    assert await watched.finish(second) == ["one", "", "café", "bad \ufffd", "no newline"]


async def test_a_very_long_line_is_written_in_parts_between_characters(watched):
    text = "长" * MAX_LINE_BYTES
    await watched.print(text.encode()[:-1])
    following = watched.follow()
    await eventually(lambda: watched.saved.offset)
    await watched.print(text.encode()[-1:])
    assert "".join(await watched.finish(following)) == text


async def test_output_that_is_gone_is_counted(watched):
    await watched.print(b"x" * 1500)
    await watched.print(b"kept\n")
    await watched.store.logs.delete_before(watched.job, 1500)
    following = watched.follow()
    await eventually(lambda: watched.saved.offset)
    note = "The server no longer has 1,500 bytes of the job's output."
    assert await watched.finish(following) == [note, "kept"]


async def test_an_error_that_is_no_outage_is_raised(team):
    with pytest.raises(NotFound):
        await Follower(team["ann"], "none", Progress(), pytest.fail, pytest.fail).follow(0.01)
