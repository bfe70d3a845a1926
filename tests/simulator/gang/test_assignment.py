from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import Cluster, Gang, place
from simulator.gang.assignment import assign, assign_with_preemption
from simulator.model.labels import HOSTNAME
from tests.simulator.objects import ZONE, away_from, budget, near, node, pod, spread

DRIVER, EXECUTOR = {"role": "driver"}, {"role": "executor"}
RULES = [
    {},
    {"nodeSelector": {ZONE: "x"}},
    {"topologySpreadConstraints": spread(EXECUTOR)},
    {"topologySpreadConstraints": spread(EXECUTOR, HOSTNAME)},
    *(
        {"affinity": rule(labels, key)}
        for rule in (near, away_from)
        for labels in (DRIVER, EXECUTOR)
        for key in (HOSTNAME, ZONE)
    ),
]


def test_the_driver_gives_way_on_the_only_node_that_an_executor_can_use():
    cluster = Cluster.from_objects([node("big", 16, "64Gi"), node("small", 2, "4Gi")])
    driver = pod("driver", 1)
    assert cluster.copy().schedule(driver) == "big"

    placement = place(cluster, Gang(driver, pod("executor", 16), 1))

    assert (placement.verdict, placement.driver_node) == ("fits", "small")
    assert placement.tempting_node == "big"


@settings(max_examples=300, deadline=None)
@given(
    st.lists(st.tuples(st.integers(1, 8), st.sampled_from("xyz")), min_size=1, max_size=6),
    st.integers(1, 4),
    st.integers(1, 4),
    st.sampled_from(RULES),
    st.integers(1, 8),
)
def test_no_other_node_for_the_driver_would_fit_more_executors(
    sizes, driver_cpu, cpu, rules, wanted
):
    nodes = [node(f"n{i}", size, labels={ZONE: zone}) for i, (size, zone) in enumerate(sizes)]
    cluster = Cluster.from_objects(nodes)
    driver = pod("driver", driver_cpu, labels=DRIVER)
    executor = pod("executor", cpu, labels=EXECUTOR, **rules)

    def executor_counts(driver_node):
        """Yield how many executors fit, for each node of the first if the rest must follow it."""
        trial = cluster.copy()
        trial.bind(driver, driver_node)
        follows = "podAffinity" in rules.get("affinity", {})
        for first in trial.evaluate(executor).feasible if follows else [None]:
            rest = trial.copy()
            if first:
                rest.bind(executor, first)
            others = range(wanted - follows)
            yield follows + sum(rest.schedule(executor) is not None for _ in others)

    counts = [count for it in cluster.evaluate(driver).feasible for count in executor_counts(it)]
    assert place(cluster, Gang(driver, executor, wanted)).placed == max(counts, default=0)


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
    cluster = Cluster.from_objects([node("a"), pod("low", 4, nodeName="a")])
    guessed = pod(priorityClassName="unseen")
    pods = Gang(guessed, guessed, 1).pods(cluster)
    unaided = assign(cluster, pods, 1)
    assert assign_with_preemption(cluster, pods, 1, unaided) is unaided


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
