"""How a cluster follows its storage objects."""

import copy

import pytest

from simulator import Cluster, Gang, place
from tests.simulator.objects import ZONE, node, pod
from tests.simulator.storage import (
    attach_limit,
    attachment,
    bound,
    capacity,
    claim,
    ephemeral,
    listed,
    mounting,
    storage_class,
)

READER = pod(volumes=mounting("data"))


def test_a_copy_does_not_see_later_changes():
    cluster = Cluster.from_objects([node("a"), *bound()])
    clone = cluster.copy()
    cluster.remove({"kind": "PersistentVolumeClaim", "metadata": {"name": "data"}})
    assert (cluster.evaluate(READER).feasible, clone.evaluate(READER).feasible) == ([], ["a"])


def test_an_object_that_says_nothing_new_changes_no_version():
    cluster = Cluster.from_objects(bound())
    version = cluster.version
    for obj in bound():
        cluster.add(obj)
    assert cluster.version is version


def test_executors_own_claims_come_and_go_within_one_layout():
    cluster = Cluster.from_objects([node("a"), *bound("other"), attachment("other", "a")])
    layout, own = cluster.layout, [*bound(owner="Pod"), attachment("data", "a")]
    for change, feasible in ((cluster.add, ["a"]), (cluster.remove, [])):
        cluster.at_rest()
        for obj in own:
            change(obj)
        assert cluster.at_rest().evaluate(READER).feasible == feasible
        assert cluster.layout is layout
    cluster.add(claim())
    assert cluster.layout is not layout


def test_an_object_that_cant_be_read_counts_again_once_it_is_mended():
    cluster = Cluster.from_objects([node("a"), listed(), claim(size="lots")])
    assert cluster.evaluate(READER).feasible == ["a"]
    cluster.add(claim())
    assert "unbound immediate" in cluster.evaluate(READER).message


def _paths(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from _paths(child, (*path, key))


@pytest.mark.parametrize("junk", [None, 7, "junk", [["x"]], {"x": {}}], ids=repr)
def test_no_field_of_a_storage_object_can_crash_placement(junk):
    objects = [
        *bound(at={ZONE: "a"}),
        storage_class(zones="a", default=True),
        *capacity("1Ti", {ZONE: "a"}),
        attach_limit("a", 2),
        attachment("data", "a"),
    ]
    whole = Cluster.from_objects([node("a", labels={ZONE: "a"}), *objects])
    gang, verdicts = Gang(READER, pod(volumes=ephemeral()), 1), set()
    for obj in objects:
        for *parents, last in _paths(obj):
            if (*parents, last) in (("kind",), ("metadata",), ("metadata", "name")):
                continue
            broken = holder = copy.deepcopy(obj)
            for step in parents:
                holder = holder[step]
            holder[last], cluster = junk, whole.copy()
            cluster.add(broken)
            verdict = place(cluster, gang).verdict
            verdicts.add(verdict)
            assert verdict == "fits" or not cluster.state.storage.unreadable
    assert "fits" in verdicts
