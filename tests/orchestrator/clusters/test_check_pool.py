import asyncio
import itertools
import sys
import threading

import pytest

from orchestrator.clusters import check_pool, yielding
from orchestrator.clusters.check_pool import CheckPool, CheckTimedOut, TooManyChecks
from orchestrator.timing import cancel_all
from simulator import Cluster
from simulator.interruption import allow_interruption
from tests.simulator.objects import node
from tests.support.checks import LARGE, Gate, occupied
from tests.support.servers import eventually


async def ask(pool, key, question, cluster=None, executors=LARGE, **options):
    """Return the task of a check, once the pool has it."""
    run = pool.run(key, question, cluster or Cluster(), executors=executors, **options)
    task = asyncio.create_task(run)
    await asyncio.sleep(0)
    return task


def lane_name(_):
    return threading.current_thread().name.removeprefix("checks-").partition("_")[0]


async def test_a_check_waits_only_behind_its_own_kind():
    pool = CheckPool()
    async with occupied(pool):
        large = await ask(pool, "large", lane_name, is_verdict=True)
        assert await pool.run("small", lane_name, Cluster(), executors=100) == "small"
        async with occupied(pool, 1):
            verdict = pool.run("verdict", lane_name, Cluster(), executors=100, is_verdict=True)
            assert await verdict == "verdicts"
        assert not large.done()
    assert await large == "large"


async def test_a_small_check_that_proves_costly_moves_on(monkeypatch):
    monkeypatch.setitem(check_pool.LANES, "verdicts", (1, 0.001))
    monkeypatch.setitem(check_pool.LANES, "small", (1, 0.001))
    lanes = []

    def costly(cluster):
        lanes.append(lane_name(cluster))
        while lanes[-1] != "large":
            allow_interruption()

    await CheckPool().run("key", costly, Cluster(), executors=1, is_verdict=True)
    assert lanes == ["verdicts", "small", "large"]


async def test_a_full_queue_takes_only_equal_checks_and_those_that_go_first():
    pool, turns = CheckPool(), itertools.count()

    def turn(_):
        return next(turns)

    async with occupied(pool):
        waiting = [await ask(pool, index, turn) for index in range(32)]
        with pytest.raises(TooManyChecks, match="32 already wait"):
            await pool.run("another", turn, Cluster(), executors=LARGE)
        equal, first = await ask(pool, 5, turn), await ask(pool, "first", turn, goes_first=True)
    assert await asyncio.gather(first, *waiting, equal) == [*range(33), 6]


async def test_a_check_that_gets_no_turn_is_refused_and_never_runs(monkeypatch):
    pool, gate = CheckPool(), Gate()
    async with occupied(pool):
        monkeypatch.setattr(check_pool, "MAX_WAIT_SECONDS", 0.01)
        with pytest.raises(TooManyChecks, match="no turn"):
            await pool.run("key", gate, Cluster(), executors=LARGE)
        monkeypatch.undo()
    await pool.run("next", lane_name, Cluster(), executors=LARGE)
    assert not gate.asked_of


async def test_a_check_that_runs_too_long_gives_its_thread_back(monkeypatch):
    monkeypatch.setattr(check_pool, "MAX_RUN_SECONDS", 0.01)
    pool = CheckPool()
    with pytest.raises(CheckTimedOut):
        await pool.run("key", Gate(), Cluster(), executors=LARGE)
    assert await pool.run("key", lane_name, Cluster(), executors=LARGE) == "large"


async def test_equal_checks_share_a_run_but_never_one_on_an_older_cluster():
    pool, gate, cluster = CheckPool(), Gate(), Cluster()
    before = [await ask(pool, "key", gate, cluster.copy())]
    await eventually(lambda: gate.asked_of)
    before.append(await ask(pool, "key", gate, cluster.copy()))
    after = []
    for index in range(50):
        cluster.add(node(f"node-{index}"))
        after.append(await ask(pool, "key", gate, cluster.copy()))
    gate.open()
    assert {len(it.nodes) for it in await asyncio.gather(*before)} == {0}
    assert {len(it.nodes) for it in await asyncio.gather(*after)} == {50}
    assert len(gate.asked_of) == 2


async def test_a_check_is_dropped_only_when_its_last_caller_leaves():
    pool, running, waiting, cluster = CheckPool(), Gate(), Gate(), Cluster()
    first, second = [await ask(pool, "running", running, cluster) for _ in range(2)]
    await eventually(lambda: running.asked_of)
    await cancel_all(first, await ask(pool, "waiting", waiting))
    running.open()
    assert await second is cluster

    abandoned = Gate()
    task = await ask(pool, "abandoned", abandoned, cluster)
    await eventually(lambda: abandoned.asked_of)
    await cancel_all(task)
    assert await pool.run("abandoned", lane_name, cluster, executors=LARGE) == "large"
    assert (abandoned.ended, waiting.asked_of) == (1, [])


async def test_a_failure_reaches_every_caller_and_is_not_kept():
    pool, cluster = CheckPool(), Cluster()
    async with occupied(pool):
        both = [await ask(pool, "key", lambda _: 1 / 0, cluster) for _ in range(2)]
    errors = await asyncio.gather(*both, return_exceptions=True)
    assert list(map(type, errors)) == [ZeroDivisionError] * 2
    assert await pool.run("key", lane_name, cluster, executors=LARGE) == "large"


async def test_threads_switch_sooner_only_while_a_check_runs():
    pool, short = CheckPool(), pytest.approx(yielding.SHORT_SECONDS, rel=0.1)
    await eventually(lambda: sys.getswitchinterval() != short)
    async with occupied(pool):
        await pool.run("small", lane_name, Cluster(), executors=1)
        assert sys.getswitchinterval() == short
    await eventually(lambda: sys.getswitchinterval() != short)
