import pytest

from orchestrator.spec import Config
from orchestrator.spec.validation import FaultCollector
from orchestrator.workloads.events import read_events
from tests.simulator.workloads import nodes

POOL = {"name": "spot", "maxNodes": 1, "allocatable": {"cpu": "4"}}
TWO = (
    Config.model_validate({"clusters": {"east": {"nodePools": [POOL]}, "west": {}}}),
    {"east": nodes(4), "west": nodes(4, 4)},
)
ONE = Config(), nodes(4)


def read(clusters, node, cluster):
    event, collector = {"at": 0, "removeNode": node, "cluster": cluster}, FaultCollector()
    losses = [it.cluster for it in read_events([event], *clusters, collector)]
    return losses, " ".join(map(str, collector.faults))


@pytest.mark.parametrize(
    ("node", "cluster", "found"),
    [("n0", "west", "west"), ("n1", None, "west"), ("spot-new-1", None, "east")],
)
def test_a_loss_finds_its_cluster(node, cluster, found):
    assert read(TWO, node, cluster) == ([found], "")


@pytest.mark.parametrize(
    ("clusters", "node", "cluster", "words"),
    [
        (TWO, "n0", None, "in each of east, west. Say which"),
        (TWO, "n1", "east", "events[0].removeNode: The snapshot of east has no node"),
        (TWO, "east/n0", None, "Write `cluster: east, removeNode: n0`."),
        (TWO, "n0", "wset", "events[0].cluster: The config has no cluster named 'wset'"),
        (ONE, "n0", "east", "a file that has `clusters`"),
    ],
)
def test_a_loss_of_no_one_node_is_refused(clusters, node, cluster, words):
    losses, faults = read(clusters, node, cluster)
    assert (losses, words in faults) == ([], True)
