import pytest

from orchestrator.check.remedies import budget
from orchestrator.check.remedies.remedy import Remedy
from simulator.interruption import interrupted_by
from tests.orchestrator.check.jobs import check, promised_verdict
from tests.simulator.objects import node

JOB = {"executor": {"instances": 8, "minInstances": 8, "memory": "40g"}}
NODES = [node(f"node-{index}", 4, "48Gi") for index in range(9)]


@pytest.fixture
def tried(monkeypatch):
    calls, place = [], Remedy.of
    monkeypatch.setattr(Remedy, "of", lambda *given: calls.append(1) or place(*given))
    return calls


def test_a_search_within_its_bounds_does_not_speak_of_them():
    assert "ran out" not in check(JOB, NODES).reasons[0].remedy


def test_a_search_of_large_placements_makes_fewer_and_keeps_what_it_found(tried, monkeypatch):
    monkeypatch.setattr(budget, "MAX_PLACEMENTS", 16)
    check(JOB, NODES)
    usual = len(tried)
    tried.clear()
    monkeypatch.setattr(budget, "EXECUTORS_PER_PLACEMENT", 1)
    report = check(JOB, NODES)
    remedy = report.reasons[0].remedy
    assert 2 <= len(tried) < usual
    assert (report.verdict, promised_verdict(remedy)) == ("never", "fits")
    assert remedy.endswith("ran out of placements, so it may have missed a milder one.")


def test_a_search_with_no_time_keeps_the_verdict_and_claims_nothing(tried, monkeypatch):
    monkeypatch.setattr(budget, "MAX_CPU_SECONDS", 0)
    report = check(JOB, NODES)
    remedy = report.reasons[0].remedy
    assert (report.verdict, tried) == ("never", [])
    assert "No small change" not in remedy
    assert remedy.endswith("ran out of time, so it may have missed one.")


def test_a_callers_deadline_ends_the_search_and_not_the_check(tried):
    def once_the_search_has_begun():
        if tried:
            raise budget.OutOfTime

    with interrupted_by(once_the_search_has_begun):
        report = check(JOB, NODES)
    assert (report.verdict, len(tried)) == ("never", 1)
    assert "ran out of time" in report.reasons[0].remedy
