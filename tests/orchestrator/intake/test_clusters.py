"""A real server with two simulated clusters. `east` has 8 cores, and `west` has 16."""

import pytest

from orchestrator import BerthError, Client, InvalidInput
from orchestrator.access.identity import Grant
from orchestrator.check import Report
from orchestrator.errors import Conflict
from orchestrator.store import Store
from tests.support.servers import (
    config_of,
    event_where,
    get_json,
    reaches,
    reason_with,
    scrape,
    server_and_client,
)
from tests.support.specs import MAIN, node, write_snapshot

SPOT = {"interruptible": {"nodeSelector": {"capacity": "spot"}}}


def job(cores=1, instances=1, **fields):
    executor = {"cores": cores, "instances": instances, "minInstances": instances}
    return {"main": MAIN, "executor": executor, **fields}


@pytest.fixture
def clusters(tmp_path):
    nodes = {"east": [node("a", 8)], "west": [node("a", 8), node("b", 8)]}
    paths = {name: write_snapshot(tmp_path / f"{name}.yaml", *it) for name, it in nodes.items()}
    return {name: {"snapshot": str(path)} for name, path in paths.items()}


@pytest.fixture
def berth(tmp_path, clusters):
    def start(**config):
        config = {"clusters": clusters, **config}
        return server_and_client(tmp_path / "data", config, job_seconds=10**6)

    return start


async def place_of(client, **fields):
    return (await reaches(client, (await client.submit(job(**fields))).id, "starting")).cluster


async def states(client):
    return {it.name: (it.state, it.running) for it in await client.clusters()}


async def test_a_job_has_a_cluster_only_once_it_starts_and_its_event_says_why(berth, clusters):
    clusters["west"]["defaults"] = {"env": {"REGION": "w"}}
    async with berth() as (_, client):
        submitted = await client.submit(job())
        event = await reaches(client, submitted.id, "starting")
        started = await client.get(submitted.id)
        _, config = await get_json(client, f"/v1/jobs/{submitted.id}/config")
        metrics = await scrape(client)
    assert (submitted.cluster, started.cluster, started.attempts[0].cluster) == (
        None,
        "west",
        "west",
    )
    assert event.action.type == "dispatch"
    assert "which has the most room" in event.action.detail
    assert "clusters.west.defaults" in {it["source"] for it in config["values"]}
    assert [metrics["berth_cluster_jobs", name] for name in clusters] == [0, 1]
    assert [metrics["berth_cluster_nodes", name] for name in clusters] == [1, 2]


async def test_a_waiting_job_hears_from_each_cluster_and_takes_the_first_room(berth):
    async with berth() as (_, client):
        on_east = await client.submit(job(7, cluster="east"))
        await client.submit(job(7, 2, cluster="west"))
        last = await client.submit(job(7))
        event = await event_where(client, last.id, lambda it: it.reason)
        assert (event.cluster, "east" in event.reason.message) == (None, True)
        assert "west" in event.reason.message
        await client.cancel(on_east.id)
        assert (await reaches(client, last.id, "starting")).cluster == "east"


async def test_a_job_is_refused_only_if_every_cluster_refuses_it(berth, clusters):
    async with berth() as (_, client):
        assert await place_of(client, cores=8) == "west"  # Its driver needs the other node.
        with pytest.raises(BerthError) as refusal:
            await client.submit(job(9))
        report = Report.from_json(await client.check(job(9)))
    assert refusal.value.code == "no_place"
    assert all(f"On {name}: No node could ever" in refusal.value.message for name in clusters)
    assert {it.cluster: it.verdict for it in report.clusters} == dict.fromkeys(clusters, "never")


async def test_a_cluster_whose_defaults_cannot_plan_the_job_is_passed_over(berth, clusters):
    clusters["west"]["defaults"] = {"executor": {"coreLimit": "1"}}
    async with berth() as (_, client):
        report = Report.from_json(await client.check(job(2)))
        assert await place_of(client, cores=2) == report.cluster == "east"
        assert "coreLimit" in report.clusters[1].reasons[0].message
        with pytest.raises(BerthError, match=r"(?s)On east: No node.*On west: .*coreLimit"):
            await client.submit(job(9))


async def test_a_remedy_names_the_cluster_whose_setting_it_changes(berth, clusters):
    pool = {"name": "big", "maxNodes": 0, "allocatable": {"cpu": 64, "memory": "64Gi"}}
    clusters["east"]["nodePools"] = [pool | {"labels": {"size": "big"}}]
    wants_big = job(podTemplate={"spec": {"nodeSelector": {"size": "big"}}})
    async with berth() as (_, client):
        east, west = Report.from_json(await client.check(wants_big)).clusters
    assert "clusters:\n    east:\n      nodePools:" in east.reasons[0].remedy
    assert "maxNodes" not in west.reasons[0].remedy


async def test_a_job_a_queue_and_a_token_narrow_the_choice(berth, tmp_path):
    database = f"sqlite:///{tmp_path}/berth.db"
    async with Store.open(database) as store:
        _, anywhere = await store.tokens.create(Grant(user="a", role="submitter"))
        _, east_only = await store.tokens.create(Grant(user="b", role="admin", clusters=("east",)))
    async with (
        berth(database=database, queues={"etl": {"clusters": ["east"]}}) as (_, anyone),
        Client(anyone.server, token=anywhere) as client,
        Client(anyone.server, token=east_only) as narrowed,
    ):
        assert await place_of(client, cluster="east") == "east"
        assert await place_of(client, queue="etl") == "east"
        assert await place_of(narrowed, cluster=["east", "west"]) == "east"
        for sender, fields in [(client, {"queue": "etl"}), (narrowed, {})]:
            with pytest.raises(BerthError) as refusal:
                await sender.submit(job(cluster="west", **fields))
            assert refusal.value.code == "cluster_not_allowed"
        with pytest.raises(InvalidInput, match="no cluster named 'wets'"):
            await client.submit(job(cluster=["east", "wets"]))


async def test_a_drained_cluster_gets_no_job_even_after_a_restart_until_it_is_resumed(berth):
    async with berth() as (_, client):
        first = await client.submit(job())
        await reaches(client, first.id, "running")
        assert (await client.drain("west")).jobs == (first.id,)
    async with berth() as (_, client):
        assert await place_of(client) == "east"
        assert Report.from_json(await client.check(job())).cluster == "east"
        assert await states(client) == {"east": ("ready", 1), "west": ("draining", 1)}
        await client.cancel(first.id)
        assert (await states(client))["west"] == ("drained", 0)
        pinned = await client.submit(job(cluster="west"))
        assert (
            "cluster resume west"
            in (await reason_with(client, pinned.id, "cluster_drained")).remedy
        )
        await client.resume_cluster("west")
        assert (await reaches(client, pinned.id, "starting")).cluster == "west"


async def test_a_reload_adds_a_cluster_and_removes_one_only_once_it_has_no_live_job(
    berth, clusters
):
    east, west = ({name: clusters[name]} for name in clusters)
    async with berth(clusters=east) as (server, client):
        running, waiting = await client.submit(job(7)), await client.submit(job(7))
        pinned = await client.submit(job(7, cluster="east"))
        await event_where(client, waiting.id, lambda it: it.reason)
        await server.replace_config(config_of(clusters=clusters))
        assert (await reaches(client, waiting.id, "starting")).cluster == "west"
        for edited in (west, west | {"east": clusters["west"]}):
            with pytest.raises(Conflict, match=f"east, which has 1 live job: {running.id}"):
                await server.replace_config(config_of(clusters=edited))
        await client.drain("east")
        await client.cancel(running.id)
        await server.replace_config(config_of(clusters=west))
        assert list(await states(client)) == ["west"]
        assert (
            "Put that name back" in (await reason_with(client, pinned.id, "unknown_cluster")).remedy
        )


async def test_a_server_does_not_start_without_the_cluster_of_a_live_job(berth, clusters):
    async with berth() as (_, client):
        assert await place_of(client) == "west"
    with pytest.raises(Conflict, match="cluster west, which the config lacks"):
        async with berth(clusters={"east": clusters["east"]}):
            pass


async def test_a_job_waits_for_any_clusters_spot_nodes_before_it_falls_back(
    berth, clusters, tmp_path
):
    write_snapshot(tmp_path / "east.yaml", node("a", 8), node("s", 2, labels={"capacity": "spot"}))
    async with berth(defaults=SPOT, spotFallbackAfter=0) as (_, client):
        attempts = []
        for _ in range(2):
            submitted = await client.submit(job(2, interruptible=True))
            await reaches(client, submitted.id, "running")
            attempts += (await client.get(submitted.id)).attempts
    assert [(it.cluster, it.on_spot) for it in attempts] == [("east", True), ("west", False)]


async def test_a_config_with_no_clusters_has_one_that_can_be_drained(simulated):
    async with simulated() as client:
        assert (await client.drain("default")).state == "drained"
        submitted = await client.submit(job())
        await reason_with(client, submitted.id, "cluster_drained")
        with pytest.raises(BerthError, match="answers, so it is not lost"):
            await client.declare_lost("default")
        await client.resume_cluster("default")
        ended = await client.wait(submitted.id)
    assert (ended.state, ended.cluster, ended.attempts[0].cluster_choice) == (
        "succeeded",
        None,
        None,
    )


async def test_a_streaming_job_is_stopped_only_for_a_run_that_some_cluster_would_take(berth):
    stream = job(name="stream", replace=True, cluster="west")
    async with berth() as (_, client):
        old = await client.submit(stream)
        await reaches(client, old.id, "running")
        await client.drain("west")
        stuck = await client.submit(stream)
        await reason_with(client, stuck.id, "cluster_drained")
        assert not (await client.get(old.id)).cancel_requested
        assert await place_of(client, name="stream", replace=True) == "east"
        assert {(await client.get(it.id)).state for it in (old, stuck)} == {"cancelled"}


@pytest.mark.parametrize(
    ("defaults", "cores"),
    [({}, 8), ({"executor": {"coreLimit": "1"}}, 2)],
    ids=["never fits", "cannot be planned"],
)
async def test_an_open_cluster_that_could_not_run_a_replacement_does_not_count(
    berth, clusters, defaults, cores
):
    clusters["east"]["defaults"] = defaults
    async with berth() as (_, client):
        old = await client.submit(job(name="stream", cluster="east"))
        await reaches(client, old.id, "running")
        await client.drain("west")
        new = await client.submit(job(cores, name="stream", replace=True))
        await reason_with(client, new.id, "cluster_drained")
        assert not (await client.get(old.id)).cancel_requested
        await client.resume_cluster("west")
        assert (await reaches(client, new.id, "starting")).cluster == "west"
        assert (await client.get(old.id)).state == "cancelled"
