import re

import pytest

from simulator import Cluster, Verdict
from simulator.autoscaling.karpenter.catalogue import Catalogue
from simulator.autoscaling.karpenter.instance_types import MAX_TYPES
from tests.simulator.autoscaling.karpenter.clusters import AZURE, executor, node_pool, placed
from tests.simulator.objects import ZONE

SMALL = {"name": "small", "capacity": {"cpu": 4, "memory": "16Gi"}}
POOL = node_pool(template={"nodeClassRef": AZURE})


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"small": {}}, "expected a list of instance types"),
        ([], "expected a list of instance types"),
        ([SMALL] * (MAX_TYPES + 1), f"and the limit is {MAX_TYPES}"),
        ([SMALL, "large"], "instance type 2: the entry must be a mapping, not 'large'"),
        ([SMALL, SMALL], "instance type 2 (small): an earlier entry has the same name"),
        ([{"capacity": {}}], "instance type 1: name is missing"),
        ([SMALL | {"offering": []}], "can't have the key 'offering'; its fields are name, labels"),
        ([SMALL | {"capacity": {"cpu": 4}}], "(small): capacity.memory is missing or zero"),
        ([SMALL | {"capacity": {"memory": "16GB"}}], "capacity.memory: '16GB' is not a Kubernetes"),
        ([SMALL | {"capacity": {"cpu": -4}}], "capacity.cpu is negative"),
        ([SMALL | {"allocatable": {"cpu": 5, "memory": 1}}], "allocatable.cpu is more than"),
        ([SMALL | {"labels": {"a": []}}], "labels.a is missing, or is not text"),
        ([SMALL | {"offerings": [{"capacityType": "Spot"}]}], "offerings[0].capacityType must be"),
        (
            [SMALL | {"offerings": [{"capacityType": "spot", "price": "$1"}]}],
            "offerings[0].price must be a number",
        ),
    ],
)
def test_an_error_names_the_entry_and_the_fault(types, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Catalogue.parse(types)


def test_a_name_and_a_capacity_are_enough_and_what_is_left_out_gives_no_refusal():
    anywhere = executor(nodeSelector={ZONE: "any", "kubernetes.io/os": "linux"})
    assert placed([POOL], anywhere, 3, types=[SMALL]).verdict is Verdict.SCALE_UP
    with_disk = executor(limits={"ephemeral-storage": "1Gi"})
    assert placed([POOL], with_disk, types=[SMALL]).verdict is Verdict.UNKNOWN
    assert placed([POOL], executor(5), types=[SMALL]).verdict is Verdict.NEVER


def test_the_keys_of_the_labels_are_well_known_unless_others_are_given():
    types, manifest = [SMALL | {"labels": {"cores": 4}}], executor(nodeSelector={"cores": "4"})
    assert Cluster.from_objects([POOL], instance_types=types).new_node_for(manifest)
    strict = Cluster.from_objects([POOL], instance_types=types, well_known_labels=[])
    assert strict.new_node_for(manifest) is None
