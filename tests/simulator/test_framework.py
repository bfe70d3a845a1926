"""The simulator against the real kube-scheduler: a recording of it, and the program itself."""

import gzip
import json
import os
from pathlib import Path

import pytest

from simulator import Cluster
from tests.simulator.oracle.generator import random_case
from tests.simulator.oracle.recorder import Recorder
from tests.support.control_plane import control_plane

RECORDING = Path(__file__).parents[1] / "data" / "scheduler.jsonl.gz"
SEED = int(os.environ.get("BERTH_ORACLE_SEED", "7"))
CASES = int(os.environ.get("BERTH_ORACLE_CASES", "40"))


def recorded_cases():
    with gzip.open(RECORDING) as lines:
        return [json.loads(line) for line in lines]


def assert_agrees(cluster, case):
    for probe in case["probes"]:
        result = cluster.evaluate(probe["pod"])
        assert (result.feasible, result.message, result.scores) == (
            probe["feasible"],
            probe["message"],
            probe["scores"] or {},
        ), json.dumps(probe["pod"])


def test_every_recorded_answer_is_reproduced():
    cases = recorded_cases()
    assert sum(len(case["probes"]) for case in cases) == 3041
    for case in cases:
        assert_agrees(Cluster.from_objects(case["objects"]), case)


def test_a_cluster_fed_by_a_watch_agrees_too():
    """Each case replaces the last in one cluster, pods first, so no running total may go stale."""
    cluster, previous = Cluster(), []
    for case in recorded_cases()[:140]:
        for obj in previous:
            cluster.remove(obj)
        for obj in reversed(case["objects"]):
            cluster.add(obj)
        assert_agrees(cluster, case)
        previous = case["objects"]


def test_schedule_takes_a_node_with_the_top_score():
    for case in recorded_cases()[:70]:
        cluster = Cluster.from_objects(case["objects"])
        for probe in case["probes"]:
            scores = probe["scores"] or dict.fromkeys(probe["feasible"] or [None], 0)
            assert scores[cluster.copy().schedule(probe["pod"])] == max(scores.values())


@pytest.mark.long
async def test_the_real_scheduler_agrees_on_fresh_clusters():
    async with control_plane() as plane:
        recorder = Recorder(plane)
        async with recorder.running():
            cases = [await recorder.record(random_case(SEED, index)) for index in range(CASES)]

    assert sum(len(case["probes"]) for case in cases) >= 5 * CASES
    for case in cases:
        assert_agrees(Cluster.from_objects(case["objects"]), case)
