import pytest

from orchestrator.sizing.growth import going_back, raises
from orchestrator.usage import OutOfMemory
from tests.orchestrator.sizing.runs import auto, size, sizes


def proposals(given, memory, task_cpus=1):
    found = raises(auto(given, given), OutOfMemory(role="executor", memory=memory), task_cpus)
    return [(it.current["executor"].mib_of(memory), it.current["executor"].cores) for it in found]


@pytest.mark.parametrize(
    ("given", "memory", "expected"),
    [
        (size(1024), "heap", [(2048, 1), (1536, 1), (1280, 1)]),
        (size(1024, cores=4), "heap", [(2048, 4), (1536, 4), (1024, 2), (1280, 4)]),
        (size(1024, python_mib=256), "python", [(512, 1), (384, 1), (320, 1)]),
        (size(15360, 1024), "overhead", [(5120, 1), (3072, 1), (2048, 1)]),
    ],
)
def test_the_memory_that_ran_out_grows_by_less_and_less(given, memory, expected):
    assert proposals(given, memory) == expected


def test_an_executor_keeps_the_cores_for_a_whole_number_of_tasks():
    assert (1024, 2) in proposals(size(1024, cores=6), "heap", task_cpus=2)
    assert {cores for _, cores in proposals(size(1024, cores=2), "heap", task_cpus=2)} == {2}


def test_a_job_that_was_shrunk_long_ago_and_runs_out_gets_what_it_asked_for():
    shrunk, shortage = auto(size(8192), size(1024)), OutOfMemory(role="executor", memory="heap")
    assert going_back(shrunk, shortage).current == sizes(size(8192))
    assert going_back(shrunk, None) is None
