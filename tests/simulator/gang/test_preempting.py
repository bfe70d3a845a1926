from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import Cluster, Gang
from simulator.gang.preempting import assign_with_preemption
from tests.simulator.gang.test_assignment import DRIVER, EXECUTOR, RULES
from tests.simulator.objects import ZONE, budget, node, pod


def preempting(objects, driver, executor, wanted):
    cluster = Cluster.from_objects(objects)
    assignment = assign_with_preemption(cluster, Gang(driver, executor, 1).pods(cluster), wanted)
    assert len(cluster.state.pods) == sum(it["kind"] == "Pod" for it in objects)
    return assignment.size, sorted(it.name for it in assignment.victims)


def test_an_executor_does_not_count_on_preempting_its_own_driver():
    objects = [node("a"), pod("low", 2, nodeName="a", priority=0)]
    assert preempting(objects, pod(cpu=2, priority=1), pod(cpu=2, priority=9), 2) == (1, ["low"])


def test_a_static_pod_is_no_victim():
    static = pod("proxy", 3, nodeName="a", metadata={"ownerReferences": [{"kind": "Node"}]})
    assert preempting([node("a"), static], pod(priority=9), pod(priority=9), 1) == (0, [])


def test_executors_use_the_room_that_their_drivers_victim_leaves():
    objects = [node("a"), pod("low", 4, nodeName="a", priority=0)]
    assert preempting(objects, pod(priority=9), pod(priority=0), 5) == (3, ["low"])


def test_earlier_victims_use_up_a_budget():
    db = {"app": "db"}
    objects = [*map(node, "abc"), budget(db, 1), pod("dear", 4, nodeName="c", priority=5)]
    objects += [pod(f"db-{it}", 4, labels=db, nodeName=it) for it in "ab"]
    urgent = pod(cpu=4, priority=9)
    assert preempting(objects, urgent, urgent, 1) == (1, ["db-a", "dear"])


def test_a_priority_that_is_a_guess_preempts_none():
    guessed = pod(priorityClassName="unseen")
    assert preempting([node("a"), pod("low", 4, nodeName="a")], guessed, guessed, 1) == (-1, [])


@settings(max_examples=150, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("xyz"),
            st.lists(st.tuples(st.integers(1, 4), st.integers(0, 5)), min_size=1, max_size=4),
        ),
        min_size=1,
        max_size=6,
    ),
    st.integers(1, 4),
    st.sampled_from([it for it in RULES if "podAffinity" not in it.get("affinity", {})]),
    st.integers(1, 10),
)
def test_remembered_victims_are_those_of_preempting_afresh(full_nodes, cpu, rules, wanted):
    objects = []
    for i, (zone, pods) in enumerate(full_nodes):
        objects.append(node(f"n{i}", sum(size for size, _ in pods), labels={ZONE: zone}))
        for j, (size, priority) in enumerate(pods):
            objects.append(pod(f"p{i}-{j}", size, nodeName=f"n{i}", priority=priority))
    driver = pod("driver", labels=DRIVER, priority=4)
    executor = pod("executor", cpu, labels=EXECUTOR, priority=4, **rules)

    cluster, size, victims = Cluster.from_objects(objects), -1, []
    for each in (driver, *[executor] * wanted):
        if preemption := cluster.preemption(each):
            victims += preemption.victims
            for name in preemption.victims:
                cluster.remove_pod("default", name)
            cluster.bind(each, preemption.node)
        elif not cluster.schedule(each):
            break
        size += 1

    assert preempting(objects, driver, executor, wanted) == (size, sorted(victims))
