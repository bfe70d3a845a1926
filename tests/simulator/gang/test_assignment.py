from hypothesis import given, settings
from hypothesis import strategies as st

from simulator import Cluster, Gang, place
from simulator.model.labels import HOSTNAME
from tests.simulator.objects import ZONE, away_from, near, node, pod, spread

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
