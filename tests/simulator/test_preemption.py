"""Preemption against the real kube-scheduler, and in the corners that its cases lack."""

import gzip
import json
import os
from pathlib import Path

import pytest

from simulator import Cluster
from tests.simulator.objects import budget, node, pod, priority_class
from tests.simulator.oracle.contention import Contention
from tests.simulator.oracle.contention_recorder import ContentionRecorder
from tests.support.control_plane import control_plane

RECORDING = Path(__file__).parents[1] / "data" / "volumes.jsonl.gz"
SEED = int(os.environ.get("BERTH_ORACLE_SEED", "7"))
CASES = int(os.environ.get("BERTH_ORACLE_CASES", "15"))


def outcome(objects, incoming):
    preemption = Cluster.from_objects(objects).preemption(incoming)
    return preemption and (preemption.node, preemption.victims)


def assert_agrees(case):
    cluster = Cluster.from_objects(case["objects"])
    for probe in case["probes"]:
        result, preemption = cluster.evaluate(probe["pod"]), cluster.preemption(probe["pod"])
        ours = result.feasible, result.message, preemption and (preemption.node, preemption.victims)
        nominated = (probe["nominated"], probe["victims"]) if "nominated" in probe else None
        assert ours == (probe["feasible"], probe["message"], nominated), json.dumps(probe["pod"])


def count_preempting(cases):
    return sum("nominated" in probe for case in cases for probe in case["probes"])


def test_every_recorded_node_and_victim_is_reproduced():
    with gzip.open(RECORDING) as lines:
        cases = [case for case in map(json.loads, lines) if case["family"] == "preemption"]
    assert count_preempting(cases) > 100
    for case in cases:
        assert_agrees(case)


@pytest.mark.long
async def test_the_real_scheduler_agrees_on_fresh_volumes_and_victims():
    async with control_plane() as plane:
        wanted = [Contention(SEED, index) for index in range(CASES)]
        cases = await ContentionRecorder(plane).record_all(wanted)

    assert count_preempting(cases) >= CASES
    for case in cases:
        assert_agrees(case)


def running(name, on, priority=0, cpu=4, *, started=None, **fields):
    status = {"startTime": f"2025-01-01T{started}:00Z"} if started else {}
    return pod(name, cpu, nodeName=on, priority=priority, **fields) | {"status": status}


A, B, URGENT = node("a"), node("b"), pod(cpu=4, priority=100)
DB = {"app": "db"}
CHOICES = {
    "of equal sums, the fewest victims": (
        [running("x", "a", 5, 2), running("y", "a", -(2**31), 2), running("z", "b", 5)],
        ("b", ["z"]),
    ),
    "a pod that has not started goes before one that has": (
        [running("old", "a", started="10:00"), running("new", "b")],
        ("b", ["new"]),
    ),
    "an unreadable start time counts as none": (
        [running("old", "a", started="10:00"), running("odd", "b", started="noon")],
        ("b", ["odd"]),
    ),
    "a budget is broken if nothing else helps": (
        [running("x", "a", labels=DB), running("top", "b", 100), budget(DB, 0)],
        ("a", ["x"]),
    ),
    "a pod that its budget already counts breaks nothing": (
        [running("x", "a", labels=DB), running("y", "b", 1), budget(DB, 0, disrupted=["x"])],
        ("a", ["x"]),
    ),
    "a budget covers only its own namespace": (
        [
            running("x", "a", labels=DB, metadata={"namespace": "other"}),
            running("y", "b", 1),
            budget(DB, 0),
        ],
        ("a", ["x"]),
    ),
    "a node that is nominated for an equal pod is taken": (
        [
            running("x", "a"),
            running("y", "b", 1),
            pod("first", 4, priority=100) | {"status": {"nominatedNodeName": "a"}},
        ],
        ("b", ["y"]),
    ),
    "a node that is nominated for a lower pod is not": (
        [
            running("x", "a"),
            running("y", "b", 1),
            pod("first", 4, priority=99) | {"status": {"nominatedNodeName": "a"}},
        ],
        ("a", ["x"]),
    ),
    "a pod that fits preempts none": ([running("x", "a")], None),
}


@pytest.mark.parametrize(("objects", "expected"), CHOICES.values(), ids=CHOICES)
def test_the_choice_of_victims(objects, expected):
    assert outcome([A, B, *objects], URGENT) == expected


def elsewhere(name, value, **spec):
    return pod(name, priorityClassName=name, priority=value, **spec)


PRIORITIES = {
    "a listed class": ([priority_class("high", 11)], "high", True),
    "an equal class": ([priority_class("high", 10)], "high", False),
    "one that never preempts": ([priority_class("p", 11, preemptionPolicy="Never")], "p", False),
    "a system class": ([], "system-cluster-critical", True),
    "a class that is learnt from a pod": ([elsewhere("high", 11)], "high", True),
    "a policy that is learnt too": ([elsewhere("p", 11, preemptionPolicy="Never")], "p", False),
    "a class that nothing shows": ([], "high", False),
    "the global default": ([priority_class("usual", 11, globalDefault=True)], None, True),
    "the lowest of two defaults": (
        [priority_class(name, n, globalDefault=True) for name, n in (("x", 9), ("y", 11))],
        None,
        False,
    ),
    "a default that never preempts": (
        [priority_class("usual", 11, globalDefault=True, preemptionPolicy="Never")],
        None,
        False,
    ),
}


@pytest.mark.parametrize(("objects", "name", "preempts"), PRIORITIES.values(), ids=PRIORITIES)
def test_a_pod_has_the_priority_and_policy_of_its_class(objects, name, preempts):
    found = outcome([A, running("x", "a", 10), *objects], pod(priorityClassName=name))
    assert found == (("a", ["x"]) if preempts else None)


def test_a_budget_that_is_removed_protects_no_pod():
    pods = [running("x", "a", labels=DB), running("y", "b", 1)]
    cluster = Cluster.from_objects([A, B, *pods, budget(DB, 0)])
    assert cluster.preemption(URGENT).victims == ["y"]
    cluster.remove(budget(DB, 0))
    assert cluster.preemption(URGENT).victims == ["x"]
