from simulator.gang.unmodelled import caveats
from tests.simulator.autoscaling.karpenter.clusters import executor, placed
from tests.simulator.objects import node, pod, priority_class


def test_priority_classes_are_asked_for_only_if_they_were_not_listed():
    full, misspelt = [node("a"), pod("busy", 3, nodeName="a")], executor(priorityClassName="hihg")
    (note,) = placed(full, misspelt).unmodelled
    assert "add the PriorityClasses" in note
    assert not placed([*full, priority_class("high", 10)], misspelt).unmodelled


def test_a_gang_of_yunikorn_s_is_said_to_wait_for_all_its_pods():
    driver = {"metadata": {"annotations": {"yunikorn.apache.org/task-groups": "[]"}}, "spec": {}}
    (note,) = caveats({"driver": driver})
    assert "until all of its first executors have room" in note
