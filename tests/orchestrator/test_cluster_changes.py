from structlog.testing import capture_logs

from orchestrator.cluster_changes import warn_about_clusters
from orchestrator.clusters.target import Target
from orchestrator.clusters.view import ClusterView
from orchestrator.platform import Platform
from tests.support.servers import config_of
from tests.support.specs import launched_job


async def warnings_with(store, **addresses):
    config = config_of(clusters={name: {"context": name} for name in addresses})
    targets = [
        Target(config.for_cluster(name), None, ClusterView(), address=address)
        for name, address in addresses.items()
    ]
    with capture_logs() as logged:
        await warn_about_clusters(store, Platform.of(config, targets, None))
    return [each["event"] for each in logged]


async def test_it_warns_of_one_cluster_under_two_names_and_of_leftovers_out_of_sight(store):
    await store.clusters.add_leftover("east", await launched_job(store))
    assert await warnings_with(store, east="https://e", west="https://w") == []
    twice, left = await warnings_with(store, west="https://w", copy="https://w")
    assert "west and copy are both at https://w" in twice
    assert "lost cluster east, where these jobs may still run: j1" in left
