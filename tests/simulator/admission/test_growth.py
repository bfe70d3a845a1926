import pytest

from simulator.admission import Ledger, QueueRules, decide
from simulator.admission.growth import Growing, grow
from simulator.admission.member import Member
from simulator.admission.policy import OVERDUE_AFTER
from tests.simulator.workloads import blueprint, live, nodes, waiting

TEN_CORES = {"default": QueueRules(limits={"cpu": "10"})}


def wants(name, executors, priority=0):
    return Growing(name, "default", priority, executors)


def sizes(running, growing, *, queues=TEN_CORES, now=0, **options):
    growths = grow([Member("", None, Ledger(running))], growing, queues=queues, now=now, **options)
    return {name: it.executors for name, it in growths.items()}


def test_a_job_grows_to_the_limit_beside_fixed_jobs_and_is_told_the_figures():
    ledger = Ledger([live("a"), live("fixed", blueprint(3))])
    growth = grow([Member("", None, ledger)], [wants("a", 500)], queues=TEN_CORES, now=0)["a"]
    assert growth == (5, "One more asks for 1 cpu, and the queue uses 10 of its limit of 10.")


@pytest.mark.parametrize(("queues", "wanted"), [(TEN_CORES, 9), ({}, 500)])
def test_a_job_that_gets_all_it_wants_has_no_detail(queues, wanted):
    only = Member("", None, Ledger([live("a")]))
    growths = grow([only], [wants("a", wanted)], queues=queues, now=0)
    assert growths == {"a": (wanted, "")}


def test_the_job_with_the_fewest_executors_gets_the_next_unless_another_has_priority():
    running = [live("a", blueprint(3)), live("b")]
    assert sizes(running, [wants("a", 9), wants("b", 9)]) == {"a": 4, "b": 4}
    assert sizes(running, [wants("a", 9, priority=1), wants("b", 9)]) == {"a": 7, "b": 1}


def test_an_executor_that_is_too_large_leaves_the_room_to_a_smaller_one():
    running = [live("large", blueprint(1, 4)), live("small")]
    assert sizes(running, [wants("large", 9), wants("small", 9)]) == {"large": 1, "small": 4}


def test_a_lowered_limit_takes_nothing_away_and_an_ended_job_gets_no_answer():
    assert sizes([live("a", blueprint(20))], [wants("a", 30), wants("gone", 2)]) == {"a": 20}


@pytest.mark.parametrize(
    ("now", "endless", "executors"),
    [(0, False, 9), (OVERDUE_AFTER, False, 1), (OVERDUE_AFTER, True, 9)],
)
def test_growth_does_not_starve_a_job_that_has_waited_for_the_limit(now, endless, executors):
    running, held = [live("a", endless=endless)], [waiting(1, blueprint(8))]
    assert sizes(running, [wants("a", 9)], held=held, now=now) == {"a": executors}


def test_room_that_came_free_since_a_job_was_held_waits_for_that_jobs_next_turn():
    assert sizes([live("a")], [wants("a", 9)], held=[waiting(1)]) == {}


def test_a_resized_job_counts_for_its_new_size_in_reservations_and_shares():
    ledger = Ledger([live("a", blueprint(6), queue="x"), live("b", blueprint(2), queue="y")])
    queued = [waiting(1, blueprint(2), queue="x"), waiting(2, blueprint(2), queue="y")]

    def causes():
        decisions = decide(nodes(10), queued, ledger, queues={}, slots=9, now=0)
        return [(it.id, it.cause) for it in decisions]

    assert causes() == [("job-2", "reserved"), ("job-1", "reserved")]
    ledger.resize("a", 1)
    assert causes() == [("job-1", "fits"), ("job-2", "reserved")]
