import asyncio
import contextlib
import gc
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import pytest_asyncio

from orchestrator import BerthError, BlockingClient, Client, InvalidInput, NotFound
from tests.support.servers import eventually, server_process
from tests.support.specs import MAIN, node, write_snapshot

JOB = {"main": MAIN}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def url(tmp_path_factory):
    """A server in a process of its own, since these tests block. Its jobs run until cancelled."""
    folder = tmp_path_factory.mktemp("server")
    cluster = write_snapshot(folder / "cluster.yaml", node("a", cpu=999, memory="9Ti"))
    flags = "--backend=simulated", "--cluster", cluster, "--data-dir", folder, "--job-seconds=600"
    async with server_process(*flags) as (_, url):
        yield url


def connections(url):
    port = int(url.rpartition(":")[2])
    return [each for each in psutil.Process().net_connections() if each.raddr[1:] == (port,)]


def client_threads():
    return [each for each in threading.enumerate() if each.name == "berth-client"]


@contextlib.contextmanager
def script(url, text):
    prologue = "from orchestrator import BlockingClient\nberth = BlockingClient()\n"
    with subprocess.Popen(
        # Not `-X dev`, under which asyncio warns of any callback that a busy machine slows down.
        [sys.executable, "-Wdefault", "-Wignore::DeprecationWarning", "-c", prologue + text],
        env=os.environ | {"BERTH_SERVER": url},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()  # Or a script that hangs would hang the test run too.


def test_it_has_every_method_of_the_async_client():
    def methods(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert methods(BlockingClient) ^ methods(Client) == {"close", "aclose"}


async def test_every_call_works_from_inside_a_running_event_loop(url):
    with BlockingClient(url) as berth:
        job, states = berth.submit(JOB), []
        for event in berth.events(job.id):
            states.append(event.state)
            if event.state == "running":
                berth.cancel(job.id)
        assert list(dict.fromkeys(states)) == ["queued", "starting", "running", "cancelled"]
        assert berth.wait(job.id).state == "cancelled"
        assert b"".join(berth.logs(job.id)).startswith(b"Simulated")
        assert next(berth.jobs()).id == job.id
        with pytest.raises(InvalidInput, match="mian"):
            berth.submit({"mian": MAIN})
        with pytest.raises(NotFound):
            list(berth.events("none"))
    assert client_threads() == []


def test_threads_can_share_a_client(url):
    with BlockingClient(url) as berth, ThreadPoolExecutor(8) as pool:
        jobs = pool.map(lambda n: berth.cancel(berth.submit(JOB | {"name": n}).id), range(16))
        assert [(job.name, job.state) for job in jobs] == [(str(n), "cancelled") for n in range(16)]
        assert len(client_threads()) == 1


async def test_an_abandoned_stream_closes_its_connection(url):
    with BlockingClient(url) as berth:
        for _ in berth.events(berth.submit(JOB).id):
            assert connections(url)
            break
        await eventually(lambda: not connections(url))


async def test_closing_ends_the_calls_of_other_threads(url):
    berth = BlockingClient(url)
    job = berth.submit(JOB)
    events = berth.events(job.id)
    next(events)
    waiting = asyncio.create_task(asyncio.to_thread(berth.wait, job.id))
    await eventually(lambda: len(connections(url)) == 2)
    berth.close()
    berth.close()
    for call in (waiting, asyncio.to_thread(list, events), asyncio.to_thread(berth.get, job.id)):
        with pytest.raises(BerthError, match="closed"):
            await call


async def test_a_client_closes_when_it_is_garbage_collected(url):
    def is_collected():
        gc.collect()
        return client_threads() == []

    assert list(BlockingClient(url).jobs(name="none")) == []
    await eventually(is_collected)


def test_a_callback_that_calls_its_client_gets_an_error_and_no_deadlock(url):
    with BlockingClient(url) as berth, pytest.raises(BerthError, match="callback"):
        berth.upload(b"new", on_progress=lambda *_: berth.get("j1"))


def test_ctrl_c_ends_a_call_and_leaves_the_client_usable(url):
    text = f"""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
job = berth.submit({JOB})
try:
    for event in berth.events(job.id):
        if event.state == "running":
            print("waiting", flush=True)
except KeyboardInterrupt:
    print(berth.cancel(job.id).state)
"""
    with script(url, text) as process:
        assert process.stdout.readline() == "waiting\n"
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (out.split()[-1], err, process.returncode) == ("cancelled", "", 0)


@pytest.mark.parametrize("call", ["berth.get(job.id)", "list(berth.events(job.id))"])
def test_ctrl_c_may_come_at_any_moment_of_a_call(url, call):
    # Python acts on a signal as a function starts or a built-in returns, so each is tried in turn.
    # It drops one that comes while it frees an object, whatever the program does.
    text = f"""
import gc, itertools, sys
gc.disable()
job = berth.cancel(berth.submit({JOB}).id)

def is_interrupted_at(moment):
    moments = itertools.count()
    def interrupt(frame, event, _):
        is_clean_up = frame.f_globals["__name__"] == "_weakrefset"
        if event in ("call", "c_return") and not is_clean_up and next(moments) == moment:
            raise KeyboardInterrupt
    try:
        sys.setprofile(interrupt)
        {call}
    except KeyboardInterrupt:
        assert berth.get(job.id).state == "cancelled"
        return True
    finally:
        sys.setprofile(None)

print(len(list(itertools.takewhile(is_interrupted_at, itertools.count()))))
"""
    with script(url, text) as process:
        out, err = process.communicate()
    assert (err, process.returncode) == ("", 0)
    assert int(out) > 10


def test_closing_it_with_streams_unfinished_prints_nothing(url):
    text = f"""
job = berth.submit({JOB})
streams = [berth.events(job.id) for _ in range(20)]
print(*{{next(stream).state for stream in streams}})
berth.close()
"""
    with script(url, text) as process:
        assert process.communicate() == ("queued\n", "")


def test_it_works_on_both_sides_of_a_fork(url):
    text = f"""
import multiprocessing
def state(job_id):
    return str(berth.cancel(job_id).state)
job = berth.submit({JOB})
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(state, [job.id]), state(job.id))
"""
    with script(url, text) as process:
        assert process.communicate() == ("cancelled cancelled\n", "")
