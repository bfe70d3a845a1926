import itertools

import pytest

from simulator import Cluster, Gang, place
from simulator.interruption import interrupted_by
from tests.simulator.objects import HOSTNAME, node, pod, spread


@pytest.mark.parametrize("rules", [{}, {"topologySpreadConstraints": spread({"a": "b"}, HOSTNAME)}])
def test_an_interrupted_placement_leaves_nothing_behind(rules):
    def cluster():
        return Cluster.from_objects(node(f"node-{index}", 40, "99Gi") for index in range(10))

    gang, calls = Gang(pod(), pod(labels={"a": "b"}, **rules), 500, 500), itertools.count()

    def on_the_second_call():
        if next(calls):
            raise TimeoutError

    used = cluster()
    with pytest.raises(TimeoutError), interrupted_by(on_the_second_call):
        place(used, gang)
    assert place(used, gang) == place(cluster(), gang)
