from simulator.model import journal
from simulator.model.journal import Journal


def test_checkpoints_tell_exactly_what_lies_between_them_or_that_they_cannot(monkeypatch):
    monkeypatch.setattr(journal, "_MAX_ENTRIES", 8)
    log, checkpoints = Journal(), []
    for entry in range(30):
        checkpoints.append(log.checkpoint())
        log.append(entry)

    for start, earlier in enumerate(checkpoints):
        for end, later in enumerate(checkpoints):
            between = later.since(earlier)
            if between is None:
                assert not 0 <= end - start <= 4
            else:
                assert start <= end
                assert between == list(range(start, end))
    assert checkpoints[0].since(Journal().checkpoint()) is None
