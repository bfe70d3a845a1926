"""A remedy that changes a job's size says what that costs."""

import pytest

from tests.orchestrator.check.remedies.following import remedy_for
from tests.simulator.objects import limit_range, node, quota

ONE = [node("a", 8, "32Gi", room={"nvidia.com/gpu": "2"})]

# The executor's fields, more objects, and what the remedy must say.
COSTS = {
    "cores": (
        {"cores": 14},
        [],
        "slots fall from 14 to 7, on 1 executor, so a stage can take up to 2 times",
    ),
    "cpu request": ({"cores": 8, "coreRequest": "8"}, [], "cpu falls from 8 to 7"),
    "heap": (
        {"cores": 3, "memory": "30g"},
        [],
        "each task falls from 10Gi to 7Gi, so tasks may spill",
    ),
    "both": ({"cores": 28, "memory": "42g"}, [], "Each task still has 3Gi of heap"),
    "overhead": ({"memoryOverhead": "40g"}, [], "outside the heap falls by 11Gi"),
    "GPUs": ({"gpu": {"quantity": 4}}, [], "fewer than its 4 GPUs"),
    "executors": ({"instances": 90}, [], "Task slots fall from 90 to 7, on 7 executors"),
    "minimum": ({"instances": 90, "minInstances": 90}, [], "7 task slots rather than 90"),
    "more memory": ({}, [limit_range(min={"memory": "2Gi"})], "pod grows from 1.4Gi to 2."),
    "a limit": ({"cores": 2}, [quota({"limits.cpu": "9"})], "throttled at 2 cpu"),
}


@pytest.mark.parametrize(("fields", "objects", "cost"), COSTS.values(), ids=COSTS)
def test_a_smaller_or_larger_executor_has_its_cost(fields, objects, cost):
    assert cost in remedy_for({"executor": {"instances": 1} | fields}, ONE + objects)


def test_a_smaller_driver_has_its_cost():
    assert "driver's heap falls from 30Gi to 20Gi" in remedy_for({"driver": {"memory": "30g"}}, ONE)


def test_task_slots_count_the_cores_of_a_task():
    job = {"sparkConf": {"spark.task.cpus": "2"}, "executor": {"instances": 1, "cores": 12}}
    assert "Task slots fall from 6 to 3" in remedy_for(job, ONE)


@pytest.mark.parametrize("cpus", ["two", "inf", "-1e12"])
def test_a_task_whose_cores_are_no_positive_number_counts_as_one(cpus):
    job = {"sparkConf": {"spark.task.cpus": cpus}, "executor": {"instances": 1, "cores": 12}}
    assert "Task slots fall from 12 to 7" in remedy_for(job, ONE)
