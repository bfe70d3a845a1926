from tests.simulator.autoscaling.karpenter.clusters import executor, placed
from tests.simulator.objects import node, pod, priority_class


def test_priority_classes_are_asked_for_only_if_they_were_not_listed():
    full, misspelt = [node("a"), pod("busy", 3, nodeName="a")], executor(priorityClassName="hihg")
    (note,) = placed(full, misspelt).unmodelled
    assert "add the PriorityClasses" in note
    assert not placed([*full, priority_class("high", 10)], misspelt).unmodelled
