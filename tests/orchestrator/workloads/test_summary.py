import json

from orchestrator.spec import Config
from orchestrator.workloads import read_workload, run_workload, to_json, to_text
from simulator import Cluster
from tests.simulator.objects import node
from tests.simulator.replay.pools import TYPES, node_pool

WORKLOAD = b"""
jobs: [{duration: 1h, job: {main: etl.py, executor: {instances: 1, cores: 8}}}]
delays: {driver: 0s, executors: 0s, node: 0s}
"""


def replayed(objects, workload=WORKLOAD, **settings):
    config, cluster = Config.model_validate(settings), Cluster.from_objects(objects)
    return run_workload(read_workload(workload, "w.yaml", config, cluster), config, cluster, "gang")


def with_types(tmp_path, objects, workload=WORKLOAD):
    (path := tmp_path / "types.json").write_text(json.dumps(TYPES))
    return replayed(objects, workload, instanceTypes=str(path))


def test_the_configs_instance_types_give_the_cost(tmp_path):
    result = with_types(tmp_path, [node_pool(), node("system", 1)])
    figures = to_json(result, "gang")
    assert figures["pools"] == {"spark": {"nodeHours": 1, "cost": 3, "pricedNodeHours": 1}}
    assert (figures["nodeHours"], figures["cost"], figures["pricedNodeHours"]) == (2, 3, 1)
    assert (figures["nodesAdded"], figures["nodesRemoved"], figures["nodesLost"]) == (1, 1, 0)
    assert to_text(result, "gang").splitlines()[-4:] == [
        "  nodes        1 added, 1 removed, 0 lost",
        "  node-hours   2.00",
        "  cost         3.00 (only 1.00 node-hours have a price)",
        "  pool         spark: 1.00 node-hours, cost 3.00",
    ]


def test_with_no_price_there_is_no_cost():
    result = replayed([node("a", 16)])
    figures = to_json(result, "gang")
    assert (figures["nodeHours"], figures["cost"], figures["pools"]) == (1, None, {})
    assert "cost" not in to_text(result, "gang")


def test_a_workload_can_lose_a_node_that_karpenter_adds(tmp_path):
    workload = WORKLOAD + b"events: [{at: 5m, removeNode: spark-new-1}]"
    figures = to_json(with_types(tmp_path, [node_pool(), node("system", 1)], workload), "gang")
    assert (figures["finished"], figures["nodesAdded"], figures["nodesLost"]) == (1, 2, 1)
