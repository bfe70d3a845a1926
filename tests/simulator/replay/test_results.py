import pytest

from simulator import Node
from simulator.replay import Level, NodeResult
from tests.simulator.objects import node

FIRST, SECOND, THIRD = LEVELS = [Level(0, 1, 10), Level(5, 2, 20), Level(9, 3, 30)]


@pytest.mark.parametrize(
    ("levels", "removed", "end", "spans"),
    [
        (LEVELS, None, 12, [(FIRST, 5), (SECOND, 9), (THIRD, 12)]),
        (LEVELS, None, 7, [(FIRST, 5), (SECOND, 7)]),
        (LEVELS, 6, 12, [(FIRST, 5), (SECOND, 6)]),
        (LEVELS, None, 0, []),
        ([], None, 7, []),
    ],
)
def test_a_level_lasts_until_the_next_or_the_end(levels, removed, end, spans):
    record = NodeResult(Node.parse(node("a")), 0, removed, levels)
    assert list(record.spans(end)) == spans
