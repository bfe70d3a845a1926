import pytest

from orchestrator.check.remedies.budget import OutOfTime
from orchestrator.clusters import placement
from orchestrator.clusters.check_pool import CheckTimedOut
from orchestrator.clusters.placement import NoPlace, PlacementChecker
from orchestrator.clusters.view import ClusterView
from orchestrator.plan import make_plan
from simulator import Cluster
from tests.simulator.objects import pod, quota
from tests.support.servers import config_of
from tests.support.specs import job_of, node

LARGE = job_of(executor={"cores": 6, "instances": 1})


def checker_of(view, **config):
    return PlacementChecker(config_of(**config), view)


@pytest.mark.parametrize("change", [node("new"), pod(nodeName="a"), quota({"pods": "9"})])
async def test_an_answer_lasts_until_the_cluster_changes(change, monkeypatch):
    view, placed, place = ClusterView(Cluster.from_objects([node("a", 16)])), [], placement.place
    monkeypatch.setattr(placement, "place", lambda *given: placed.append(1) or place(*given))
    checker = checker_of(view)

    async def placements_so_far():
        await checker.check_submission(LARGE, make_plan(config_of(), LARGE))
        return len(placed)

    assert [await placements_so_far(), await placements_so_far()] == [1, 1]
    view.cluster.add(change)
    assert [await placements_so_far(), await placements_so_far()] == [2, 2]
    view.cluster.remove(change)
    assert await placements_so_far() == 3


async def test_a_refusal_ends_the_moment_that_its_cause_does():
    view = ClusterView(Cluster.from_objects([node("small")]))
    checker, plan = checker_of(view), make_plan(config_of(), LARGE)
    with pytest.raises(NoPlace):
        await checker.check_submission(LARGE, plan)
    view.cluster.add(node("large", 8))
    assert await checker.check_submission(LARGE, plan) == []


async def test_a_stall_gets_no_remedy_that_is_for_another_configs_pods():
    view, plan = ClusterView(Cluster.from_objects([node("small")])), make_plan(config_of(), LARGE)
    assert "cpu" in (await checker_of(view).why_unschedulable(LARGE, plan)).message
    for edit in (
        {"defaults": {"executor": {"memory": "900g"}}},
        {"queues": {"default": {"limits": {"cpu": 1}}}},
    ):
        assert await checker_of(view, **edit).why_unschedulable(LARGE, plan) is None


async def test_nothing_is_said_to_grow_once_the_autoscaler_has_refused():
    pool = {"name": "big", "maxNodes": 2, "allocatable": {"cpu": 32, "memory": "64Gi"}}
    view, plan = ClusterView(Cluster.from_objects([node("small")])), make_plan(config_of(), LARGE)
    hopeful, plain = checker_of(view, nodePools=[pool]), checker_of(view)
    assert "big" in (await hopeful.why_unschedulable(LARGE, plan)).remedy
    assert await hopeful.why_unschedulable(LARGE, plan, will_not_grow=True) is None
    assert "cores" in (await plain.why_unschedulable(LARGE, plan, will_not_grow=True)).remedy


def too_slow(*_):
    raise OutOfTime


async def test_a_verdict_that_takes_too_long_is_never_taken_for_a_refusal(monkeypatch):
    monkeypatch.setattr(placement, "place", too_slow)
    view, plan = ClusterView(Cluster.from_objects([node("small")])), make_plan(config_of(), LARGE)
    with pytest.raises(CheckTimedOut):
        await checker_of(view).check_submission(LARGE, plan)
    (warning,) = await checker_of(view, placement="warn").check_submission(LARGE, plan)
    assert warning.startswith("Placement was not checked.")
    assert await checker_of(view).why_never(LARGE, plan) is None


async def test_a_verdict_stands_when_only_its_report_takes_too_long(monkeypatch):
    monkeypatch.setattr(placement, "check_job", too_slow)
    view, plan = ClusterView(Cluster.from_objects([node("small")])), make_plan(config_of(), LARGE)
    with pytest.raises(NoPlace, match="cannot say why"):
        await checker_of(view).check_submission(LARGE, plan)
    (warning,) = await checker_of(view, placement="warn").check_submission(LARGE, plan)
    assert warning.startswith("Placement is `never`")
