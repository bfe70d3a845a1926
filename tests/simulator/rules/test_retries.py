from dataclasses import replace

import pytest

from simulator.rules.retries import Blame, FailedAttempt, FailureHistory, RetryRules, next_retry

MANY = 40


def retries_after(failures, *, retries=0, retry_delay=2, rules=None):
    """Return the retry after each failure in turn, up to the first that has none."""
    found, history = [], FailureHistory()
    for failed in failures:
        retry = next_retry(
            failed, history, rules or RetryRules(), retries=retries, retry_delay=retry_delay
        )
        if retry is None:
            break
        found.append(retry)
        history = retry.history
    return found


@pytest.mark.parametrize(
    ("blame", "retries", "count"),
    [
        (Blame.JOB, 0, 0),
        (Blame.JOB, 2, 2),
        (Blame.JOB, None, MANY),
        (Blame.DISRUPTION, 0, 5),
        (Blame.DISRUPTION, 9, 5),
        (Blame.DISRUPTION, None, MANY),
        (Blame.NO_ROOM, 0, 3),
        (Blame.NO_ROOM, None, 3),
        (Blame.NO_SPOT, None, 1),
        (Blame.PLATFORM, 9, 0),
        (Blame.PLATFORM, None, 0),
        (Blame.CONFIG, 0, MANY),
    ],
)
def test_each_blame_has_its_budget(blame, retries, count):
    assert len(retries_after([FailedAttempt(blame)] * MANY, retries=retries)) == count


def test_retries_that_an_edit_caused_never_spin():
    retries = retries_after([FailedAttempt(Blame.CONFIG)] * 7, retry_delay=0)
    assert [retry.delay for retry in retries] == [10, 20, 40, 80, 160, 300, 300]


def test_budgets_are_spent_apart():
    blames = [*[Blame.DISRUPTION] * 5, Blame.JOB, Blame.NO_ROOM, Blame.JOB]
    last = retries_after(map(FailedAttempt, blames), retries=1)[-1]
    assert last.history.by_blame == {Blame.DISRUPTION: 5, Blame.JOB: 1, Blame.NO_ROOM: 1}


def test_budgets_may_be_given_by_plain_names():
    rules = RetryRules({"disruption": 2})
    assert len(retries_after([FailedAttempt(Blame.DISRUPTION)] * MANY, rules=rules)) == 2


DELAYS = {
    "it doubles up to the longest": (Blame.JOB, 100, [0, 0, 0, 0], [100, 200, 300, 300]),
    "a longer delay of the job's own stays": (Blame.JOB, 900, [0, 0], [900, 900]),
    "a healthy run starts it afresh": (Blame.DISRUPTION, 2, [0, 600, 601, 0], [2, 4, 2, 4]),
    "a long wait for executors does not": (Blame.NO_ROOM, 2, [700, 700, 700], [2, 4, 8]),
}


@pytest.mark.parametrize(("blame", "first", "runs", "delays"), DELAYS.values(), ids=DELAYS)
def test_the_delay(blame, first, runs, delays):
    failures = [FailedAttempt(blame, ran_for) for ran_for in runs]
    assert [it.delay for it in retries_after(failures, retries=None, retry_delay=first)] == delays


def test_the_delay_does_not_overflow_after_years_of_failures():
    failures = [FailedAttempt(Blame.JOB)] * 1100
    assert retries_after(failures, retries=None)[-1].delay == 300


def lost(executors, on_spot=True):
    return FailedAttempt(Blame.DISRUPTION, on_spot=on_spot, reclaimed=executors)


FALLBACKS = {
    "no spot node was to be had": ([FailedAttempt(Blame.NO_SPOT, on_spot=True)], [True]),
    "reclaims add up over attempts": ([lost(2), lost(0), lost(1)], [False, False, True]),
    "losses on demand do not count": ([lost(9, on_spot=False), lost(2)], [False, False]),
    "a job that is on demand stays there": ([lost(3), lost(1, on_spot=False)], [True, False]),
}


@pytest.mark.parametrize(("failures", "falls_back"), FALLBACKS.values(), ids=FALLBACKS)
def test_falling_back_to_on_demand(failures, falls_back):
    assert [it.falls_back for it in retries_after(failures)] == falls_back


@pytest.mark.parametrize("failed", [FailedAttempt(Blame.NO_SPOT, on_spot=True), lost(3)])
def test_every_clusters_spot_nodes_get_their_chance_before_on_demand(failed):
    elsewhere = replace(failed, has_spot_elsewhere=True)
    retries = retries_after([elsewhere, elsewhere, lost(2), failed])
    assert [it.leaves_cluster for it in retries] == [True, True, False, False]
    assert [it.falls_back for it in retries] == [False, False, False, True]


def test_leaving_a_cluster_costs_no_retry_and_no_time():
    retries = retries_after([FailedAttempt(Blame.CLUSTER)] * MANY)
    assert [(it.delay, it.history) for it in retries] == [(0, FailureHistory())] * MANY
