from simulator.model import journal
from simulator.model.journal import Journal


def test_marks_tell_exactly_what_lies_between_them_or_that_they_cannot(monkeypatch):
    monkeypatch.setattr(journal, "_MOST_ENTRIES", 8)
    book, marks = Journal(), []
    for entry in range(30):
        marks.append(book.mark())
        book.note(entry)

    for start, earlier in enumerate(marks):
        for end, later in enumerate(marks):
            between = later.since(earlier)
            if between is None:
                assert not 0 <= end - start <= 4
            else:
                assert start <= end
                assert between == list(range(start, end))
    assert marks[0].since(Journal().mark()) is None
