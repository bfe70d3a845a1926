import datetime
import functools
import random
import uuid
from pathlib import PurePosixPath
from types import MappingProxyType

import pytest

from orchestrator import Client, Conflict, InvalidInput, Unavailable
from orchestrator.store import Store
from orchestrator.store.logs import LogChunk
from tests.support.ports import reserve_port
from tests.support.servers import reaches
from tests.support.specs import MAIN, record_of


async def test_an_upload_reports_its_progress_unless_the_server_has_it(simulated, tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "job.py").touch()
    (folder / "model").write_bytes(random.randbytes(2**20))
    first, second = [], []
    async with simulated() as client:
        await client.submit({"main": "job.py"}, base=folder, on_progress=lambda *p: first.append(p))
        await client.submit(
            {"main": "job.py"}, base=folder, on_progress=lambda *p: second.append(p)
        )
    sent, (total,) = [each[0] for each in first], {each[1] for each in first}
    assert (sent == sorted(set(sent)), len(sent) > 2, sent[-1], second) == (True, True, total, [])


async def test_a_job_may_hold_dates_paths_and_any_mapping(simulated):
    args = [datetime.date(2026, 1, 31), PurePosixPath("/data")]
    job = MappingProxyType({"main": MAIN, "args": args})
    async with simulated(job_seconds=600) as served:
        client = Client(served.server)
        assert (await client.check(job))["verdict"] == "fits"
        await client.cancel((await client.submit(job)).id)
        assert [job.state async for job in client.jobs(states="cancelled")] == ["cancelled"]
        await client.aclose()


async def test_a_wait_that_times_out_leaves_the_job_running(simulated):
    async with simulated(job_seconds=600) as client:
        job = await client.submit({"main": MAIN})
        with pytest.raises(TimeoutError):
            await client.wait(job.id, timeout=0.05)
        assert not (await client.get(job.id)).state.is_final


async def test_an_idempotency_key_may_be_a_uuid(simulated):
    key = uuid.uuid4()
    async with simulated() as client:
        first = await client.submit({"main": MAIN}, idempotency_key=key)
        assert (await client.submit({"main": MAIN}, idempotency_key=str(key))).id == first.id


async def test_a_reused_key_says_what_differs(simulated, tmp_path):
    (folder := tmp_path / "code").mkdir()
    (folder / "job.py").touch()
    async with simulated() as client:
        submit = functools.partial(client.submit, base=folder, idempotency_key="k")
        await submit({"main": "job.py"})
        with pytest.raises(Conflict, match=r"differs in `args`\."):
            await submit({"main": "job.py", "args": ["b"]})
        (folder / "run.log").touch()
        with pytest.raises(Conflict, match=r"differs in its shipped files\."):
            await submit({"main": "job.py"})


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda client: client.submit({"main": MAIN}, idempotency_key="a\nb"), "not ASCII"),
        (lambda client: client.submit({"main": MAIN}, idempotency_key="é"), "not ASCII"),
        (lambda client: client.submit({"main": MAIN}, idempotency_key="k" * 256), "not a key"),
        (lambda client: anext(client.jobs(states=["done"])), "state"),
    ],
    ids=["two lines", "accent", "long", "state"],
)
async def test_a_wrong_argument_is_invalid_input(simulated, call, said):
    async with simulated() as client:
        with pytest.raises(InvalidInput, match=said):
            await call(client)


async def test_a_reader_that_the_limit_on_a_log_overtakes_is_told_of_the_gap(simulated, tmp_path):
    size, count, gaps = 2**18, 256, []  # Far more than the sockets' buffers hold.
    async with Store.open(database := f"sqlite:///{tmp_path}/berth.db") as store:
        job = await store.enqueue_job(record_of(state="succeeded"), "{}")
        for number in range(1, count + 1):
            data = (b"z" if number == count else b"a") * size
            await store.logs.append(job, LogChunk(number * size, 1, "", data))
    async with simulated(database=database) as client:
        log = client.logs(job.id, on_gap=gaps.append)
        read = await anext(log)
        async with Store.open(database, as_server=False) as store:
            await store.logs.delete_before(job, (count - 1) * size)
        read += b"".join([data async for data in log])
    (gap,) = gaps
    assert (len(read) + gap, read.count(b"z"), read[-1:]) == (count * size, size, b"z")


async def test_half_a_surrogate_pair_is_refused_before_anything_is_sent():
    async with Client(f"http://127.0.0.1:{reserve_port()}") as client:
        with pytest.raises(InvalidInput, match=r"cannot be sent.*surrogates"):
            await client.submit({"main": MAIN, "args": ["\ud800"]})


async def test_an_executor_s_log_that_the_server_breaks_off_is_an_error(simulated, tmp_path):
    async with simulated(job_seconds=600) as served:
        job = await served.submit({"main": MAIN})
        await reaches(served, job.id, "running")
        async with Store.open(f"sqlite:///{tmp_path}/data/berth.db", as_server=False) as store:
            await store.executor_logs.save(await store.get_job(job.id), 3, "It died.", b"last\n")
        client = Client(served.server)
        pieces = client.logs(job.id, executor=3, follow=True)
        assert await anext(pieces) == b"last\n"
    async with client:
        with pytest.raises(Unavailable, match="broke off the executor's log"):
            await anext(pieces)
