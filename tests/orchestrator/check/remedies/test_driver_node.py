import pytest

from tests.orchestrator.check.jobs import in_pod, promised_verdict
from tests.orchestrator.check.remedies.following import node_pool, remedy_for
from tests.simulator.objects import near
from tests.simulator.storage import bound, mounting

EXECUTORS = {"instances": 2, "minInstances": 2, "cores": 4}


@pytest.mark.parametrize(
    "job",
    [
        {"executor": EXECUTORS} | in_pod(volumes=mounting("data")),
        {"executor": EXECUTORS | in_pod(affinity=near({"spark-role": "driver"}))},
    ],
    ids=["by a claim", "by an affinity"],
)
def test_a_driver_whose_executors_must_join_it_gets_a_node_that_holds_them(job):
    remedy = remedy_for(job, [node_pool("spark", "m5.large", "m5.4xlarge"), *bound()])
    assert "node.kubernetes.io/instance-type: m5.4xlarge" in remedy
    assert (promised_verdict(remedy), "remove" in remedy) == ("scale-up", False)
