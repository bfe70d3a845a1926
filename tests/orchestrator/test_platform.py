"""Edits of the config, and queued jobs. Each is tried by a restart, and on a running server."""

import contextlib

import pytest

from orchestrator import Client, InvalidInput
from orchestrator.access.identity import Grant
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.platform import Platform
from orchestrator.scheduler import queue_front
from orchestrator.store import Store
from tests.support.clocks import SkippingClock
from tests.support.servers import (
    config_of,
    event_where,
    eventually,
    get_json,
    reaches,
    reason_with,
    server,
    server_and_client,
)
from tests.support.specs import MAIN, node, pod_spec, write_snapshot

POOL = {"name": "big", "maxNodes": 1, "allocatable": {"cpu": 32, "memory": "64Gi"}}
VOLUME = pod_spec(volumes=[{"name": "data", "emptyDir": {}}])
HOST_PATH = pod_spec(volumes=[{"name": "data", "hostPath": {"path": "/data"}}])
MOUNT = pod_spec(
    containers=[{"name": "spark", "volumeMounts": [{"name": "data", "mountPath": "/d"}]}]
)


class Berth:
    """A server on the `simulated` backend, on which jobs run until they are cancelled."""

    def __init__(self, folder, snapshot, restarts):
        self.clock, self._stack = SkippingClock(), contextlib.AsyncExitStack()
        self._folder, self._snapshot, self._restarts = folder, snapshot, restarts
        self.server = self.client = None

    async def configure(self, **config):
        config = {"backend": "simulated", **config}
        if self.server and not self._restarts:
            await self.server.replace_config(config_of(**config))
            return
        await self.aclose()
        options = {"clock": self.clock, "snapshot": self._snapshot, "job_seconds": 10**6}
        self.server, self.client = await self._stack.enter_async_context(
            server_and_client(self._folder, config, **options)
        )

    async def submit(self, **fields):
        return (await self.client.submit({"main": MAIN, **fields})).id

    async def start(self, **fields):
        await reaches(self.client, job_id := await self.submit(**fields), "running")
        return job_id

    async def aclose(self):
        await self._stack.aclose()


@pytest.fixture(params=["restart", "replace"])
async def berth(request, tmp_path, snapshot):
    async with contextlib.aclosing(Berth(tmp_path, snapshot, request.param == "restart")) as berth:
        yield berth


@pytest.mark.parametrize(
    ("fields", "before", "after", "code"),
    [
        ({"queue": "etl"}, {"queues": {"etl": {}}}, {"queues": {"load": {}}}, "unknown_queue"),
        ({}, {"queues": {"etl": {}}, "defaults": {"queue": "etl"}}, {}, "unknown_queue"),
        (
            {"queue": "etl"},
            {"queues": {"etl": {"limits": {"cpu": 9}}}},
            {"queues": {"etl": {"limits": {"cpu": 1}}}},
            "queue_limit",
        ),
        (MOUNT, {"defaults": VOLUME}, {}, "config_changed"),
        ({"executor": {"cores": 12}}, {"nodePools": [POOL]}, {}, "insufficient_resources"),
        (
            {"queue": "etl"},
            {"queues": {"etl": {}}},
            {"queues": {"etl": {"defaults": pod_spec(nodeSelector={"pool": "typo"})}}},
            "node_label_mismatch",
        ),
    ],
    ids=["renamed", "default queue", "lower limit", "no volume", "no pool", "selector"],
)
async def test_a_job_that_an_edit_leaves_out_waits_says_why_and_runs_once_it_is_undone(
    berth, fields, before, after, code
):
    await berth.configure(maxRunning=1, **before)
    blocker, job_id = await berth.start(), await berth.submit(**fields)

    await berth.configure(**after)
    reason = await reason_with(berth.client, job_id, code)
    assert "config has changed" in reason.message
    assert ("back in the config's `queues`" in reason.remedy) == (code == "unknown_queue")
    berth.clock.skip(days=1)
    await berth.start()  # A whole cycle has passed since then, and it has held up no one.
    job = await berth.client.get(job_id)
    assert (job.state, job.reason.code) == ("queued", code)
    assert (await berth.client.get(blocker)).state == "running"

    await berth.configure(**before)
    assert (await reaches(berth.client, job_id, "running")).attempt == 1


@pytest.mark.parametrize(
    ("grant", "fields", "before", "after", "said"),
    [
        ({}, {}, {}, {"backend": "local"}, "only admins submit"),
        ({"namespaces": ["a"]}, {}, {"namespace": "a"}, {"namespace": "b"}, "namespace b"),
        ({}, HOST_PATH, {"allow": ["hostPath"]}, {}, "the hostPath /data"),
    ],
    ids=["local", "namespace", "hostPath"],
)
async def test_an_edit_gives_a_queued_job_no_right_that_its_token_lacks(
    tmp_path, snapshot, grant, fields, before, after, said
):
    async with Store.open(f"sqlite:///{tmp_path / 'berth.db'}") as store:
        _, token = await store.tokens.create(Grant(user="etl", role="submitter", **grant))

    @contextlib.asynccontextmanager
    async def serving(**config):
        options = {"snapshot": snapshot, "job_seconds": 10**6}
        async with (
            server(tmp_path, {"backend": "simulated", **config}, **options) as anyone,
            Client(anyone.server, token=token) as client,
        ):
            yield client

    async with serving(maxRunning=1, **before) as client:
        await reaches(client, (await client.submit({"main": MAIN})).id, "running")
        job_id = (await client.submit({"main": MAIN, **fields})).id
    async with serving(**after) as client:
        assert said in (await reason_with(client, job_id, "config_changed")).message
    async with serving(**before) as client:
        await reaches(client, job_id, "running")


async def test_every_queued_job_has_a_true_reason_though_none_can_start(berth, monkeypatch):
    monkeypatch.setattr(queue_front, "_RECHECKED_AT_ONCE", 2)

    async def codes_are(expected):
        jobs = [job async for job in berth.client.jobs(states=["queued"])]
        return [job.reason and job.reason.code for job in jobs] == [expected] * 5

    await berth.configure(maxRunning=1, queues={"etl": {}})
    await berth.start()
    for _ in range(5):
        await berth.submit(queue="etl")
    await berth.configure(maxRunning=1)
    await eventually(lambda: codes_are("unknown_queue"))
    await berth.configure(maxRunning=1, queues={"etl": {}})
    await eventually(lambda: codes_are(None))


async def test_jobs_that_wait_for_the_config_fill_no_window_and_can_be_cancelled(
    berth, monkeypatch
):
    monkeypatch.setattr(queue_front, "NEW_JOBS_A_CYCLE", 2)
    await berth.configure(maxRunning=1)
    await berth.start()
    large = [await berth.submit(executor={"cores": 4}) for _ in range(5)]
    small = await berth.submit()
    await berth.configure(queues={"default": {"limits": {"cpu": 6}}})
    await reaches(berth.client, small, "running")
    assert (await berth.client.cancel(large[0])).state == "cancelled"


async def test_jobs_that_no_node_takes_after_an_edit_make_way_and_return_when_it_is_undone(
    berth, monkeypatch
):
    monkeypatch.setattr(queue_front, "NEW_JOBS_A_CYCLE", 2)
    await berth.configure(maxRunning=1, nodePools=[POOL])
    await berth.start()
    large = [await berth.submit(executor={"cores": 12}) for _ in range(5)]
    small = await berth.submit()
    await berth.configure()
    await reaches(berth.client, small, "running")
    assert await reason_with(berth.client, large[0], "insufficient_resources")
    await berth.configure(nodePools=[POOL])
    await reaches(berth.client, large[0], "running")


async def test_a_reason_that_blames_an_edit_goes_with_it_though_the_job_cannot_start(berth):
    async def has_no_reason():
        return (await berth.client.get(job_id)).reason is None

    await berth.configure(maxRunning=1, nodePools=[POOL])
    await berth.start()
    job_id = await berth.submit(executor={"cores": 12})
    await berth.configure(maxRunning=2)
    await reason_with(berth.client, job_id, "insufficient_resources")
    await berth.configure(maxRunning=1, nodePools=[POOL])
    assert await eventually(has_no_reason)


async def test_a_job_stays_in_its_queue_when_the_default_queue_changes(berth):
    queues = {"etl": {"defaults": {"namespace": "etl"}}}
    await berth.configure(maxRunning=1, queues=queues)
    await berth.start()
    job_id = await berth.submit()
    await berth.configure(queues=queues, defaults={"queue": "etl"})
    await reaches(berth.client, job_id, "running")
    job = await berth.client.get(job_id)
    assert (job.queue, job.attempts[0].namespace) == ("default", "default")


async def test_a_retry_sees_the_new_config_and_the_attempt_before_it_does_not(berth):
    await berth.configure(namespace="old")
    job_id = await berth.start(retries=1, retryDelay=0, timeout="1h")
    await berth.configure(namespace="new")
    berth.clock.skip(hours=2)
    await event_where(berth.client, job_id, lambda event: event.attempt == 2)
    assert [each.namespace for each in (await berth.client.get(job_id)).attempts] == ["old", "new"]


async def test_a_live_job_counts_against_its_queue_as_it_was_launched(berth):
    def etl(cores):
        return {"etl": {"limits": {"cpu": 10}, "defaults": {"executor": {"cores": cores}}}}

    await berth.configure(queues=etl(4))
    await berth.start(queue="etl")  # It takes 9 cores, and would now take 3.
    await berth.configure(queues=etl(1))
    assert await reason_with(berth.client, await berth.submit(queue="etl"), "queue_limit")


async def test_max_priority_binds_new_jobs_and_queued_ones_keep_theirs(berth):
    await berth.configure(maxRunning=1, defaults={"priority": 7})
    blocker, queued = await berth.start(), await berth.submit(priority=100)
    await berth.configure(
        maxRunning=1, defaults={"priority": 7}, queues={"default": {"maxPriority": 5}}
    )
    for send in (berth.client.submit, berth.client.check):
        with pytest.raises(InvalidInput, match="6 is above the `maxPriority`"):
            await send({"main": MAIN, "priority": 6})
    ids = queued, await berth.submit(), await berth.submit(priority=5)
    assert [(await berth.client.get(each)).priority for each in ids] == [100, 5, 5]
    await berth.client.cancel(blocker)
    await reaches(berth.client, queued, "running")


async def test_what_a_queue_overrides_is_a_warning_on_the_job_and_in_its_check(berth):
    await berth.configure(queues={"default": {"labels": {"team": "data"}, "limits": {"cpu": 6}}})
    dynamic = {"enabled": True, "maxExecutors": 500}
    job = {"main": MAIN, "labels": {"team": "mine"}, "dynamicAllocation": dynamic}
    label, cap = warnings = (await berth.client.submit(job)).warnings
    assert "`team`" in label
    assert "from 500 to 5" in cap
    assert (await berth.client.check(job))["warnings"] == list(warnings)


async def test_a_job_that_can_never_launch_still_fails_if_the_config_is_not_to_blame(
    tmp_path, snapshot
):
    async with contextlib.aclosing(Berth(tmp_path, snapshot, restarts=True)) as berth:
        await berth.configure(maxRunning=1)
        blocker = await berth.start()
        job_id = await berth.submit(**pod_spec(nodeSelector={"kubernetes.io/hostname": "b"}))
        write_snapshot(snapshot, node("a", cpu=8))
        await berth.configure(maxRunning=1)
        await berth.client.cancel(blocker)
        await reason_with(berth.client, job_id, "node_label_mismatch")
        berth.clock.skip(minutes=11)
        assert (await berth.client.wait(job_id)).state == "failed"


async def test_a_config_is_replaced_whole_or_not_at_all(tmp_path):
    async with server_and_client(tmp_path, {"queues": {"old": {}}}) as (running, client):

        async def known_queues():
            found = []
            for queue in ("old", "new"):
                with contextlib.suppress(InvalidInput):
                    found.append(
                        (await client.submit({"main": MAIN, "queue": queue}, dry_run=True)).queue
                    )
            return found

        with pytest.raises(InvalidInput, match="needs a cluster"):
            await running.replace_config(config_of(backend="simulated", queues={"new": {}}))
        assert await known_queues() == ["old"]
        await running.replace_config(config_of(queues={"new": {}}))
        assert await known_queues() == ["new"]


async def test_retention_follows_a_new_config_at_once(berth):
    await berth.configure()
    await berth.client.cancel(job_id := await berth.start())
    await berth.configure(retention="1s")

    async def is_gone():
        return (await get_json(berth.client, f"/v1/jobs/{job_id}"))[0] == 404

    assert await eventually(is_gone)


def test_a_job_from_before_clusters_belongs_to_the_one_at_its_address_whatever_its_name():
    config = config_of(clusters={"default": {"context": "new"}, "old": {"context": "old"}})
    targets = [
        Target(config.for_cluster(it), None, ClusterView(), address=it) for it in config.clusters
    ]
    platform = Platform.of(config, targets, None)
    assert platform.find_target(None, "old").name == "old"
    assert platform.find_target(None, "another") is None
