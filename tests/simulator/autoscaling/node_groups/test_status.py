import pytest

from simulator import Cluster
from simulator.autoscaling.node_groups.status import GroupStatus, Status, parse_status
from tests.simulator.autoscaling.clusters import EKS, GKE, as_text, as_yaml, config_map, placed

GROUPS = {EKS.group("spark"): 12, GKE.group("web"): 0}
FORMATS = pytest.mark.parametrize("write", [as_yaml, as_text])


@FORMATS
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_format_gives_the_groups_and_their_maximums(write, newline):
    status = parse_status(config_map(write(GROUPS).replace("\n", newline)))
    assert status == Status(tuple(GroupStatus(name, most) for name, most in GROUPS.items()))


@FORMATS
def test_an_autoscaler_may_have_no_groups(write):
    assert parse_status(config_map(write({}))) == Status()


@FORMATS
@pytest.mark.parametrize(
    ("conditions", "why"),
    [
        ({"scale_up": "Backoff"}, "in backoff"),
        ({"health": "Unhealthy"}, "too many of its nodes"),
        ({"overall": "Unhealthy"}, "too many of the cluster's nodes"),
    ],
)
def test_a_group_that_is_left_alone_says_why(write, conditions, why):
    groups = parse_status(config_map(write(GROUPS, **conditions))).groups
    assert [why in group.unavailable for group in groups] == [True, True]


def test_a_backoff_has_the_cloud_s_error():
    group, _ = parse_status(config_map(as_yaml(GROUPS, scale_up="Backoff"))).groups
    assert group.unavailable.endswith("(OutOfResource: no capacity in the zone)")


UNREADABLE = {
    "nothing": None,
    "empty": "",
    "a number": 5,
    "prose": "all is well",
    "a list": "- 1",
    "bad YAML": "a: [",
    "starting": "autoscalerStatus: Initializing",
    "starting, as text": "Cluster-autoscaler status at 2026-01-05:\nInitializing",
    "a size that is no number": as_yaml(GROUPS).replace("maxSize: 12", "maxSize: many"),
    "a name that is no text": as_yaml({"x": 1}).replace("name: x", "name: [x]"),
    "cut off": as_text(GROUPS).partition("maxSize")[0],
    "nested too deep": "[" * 5_000 + "]" * 5_000,
    "too long": as_yaml(GROUPS) + " " * 2**20,
}


@pytest.mark.parametrize("text", UNREADABLE.values(), ids=UNREADABLE)
def test_a_status_that_cannot_be_read_is_named_and_refuses_nothing(text):
    cluster = Cluster.from_objects([EKS.node("spark"), config_map(text)])
    for cpu, verdict in ((1, "fits"), (64, "unknown")):
        placement = placed(cluster, cpu=cpu)
        (note,) = placement.unmodelled
        assert (placement.verdict, "cluster-autoscaler-status" in note) == (verdict, True)


def test_a_status_that_is_only_written_again_changes_nothing():
    cluster = Cluster.from_objects([config_map(as_yaml(GROUPS))])
    version = cluster.version
    cluster.add(config_map(as_yaml(GROUPS).replace("10:52", "10:53")))
    assert cluster.version is version
    cluster.add(config_map(as_yaml(GROUPS, scale_up="Backoff")))
    assert cluster.version is not version
