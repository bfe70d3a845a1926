from orchestrator.leader.strays import namespaces_of
from tests.support.servers import config_of


def test_a_cluster_is_not_watched_for_a_queue_that_may_not_use_it():
    config = config_of(
        clusters={"east": {"context": "e", "namespace": "eastern"}, "west": {"context": "w"}},
        queues={"etl": {"clusters": ["west"], "defaults": {"namespace": "etl"}}},
    )
    assert namespaces_of(config.for_cluster("east")) == {"eastern"}
    assert namespaces_of(config.for_cluster("west")) == {"default", "etl"}
