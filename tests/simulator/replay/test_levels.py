import pytest

from simulator.replay.levels import Level, Levels

THREE = [Level(0, 1, 10), Level(5, 2, 20), Level(9, 3, 30)]


def test_they_read_as_a_list_does():
    levels = Levels(THREE)
    assert (len(levels), levels[1], levels[-1], levels[1:]) == (3, THREE[1], THREE[2], THREE[1:])
    assert levels == THREE
    assert levels != Levels(THREE[:2])
    with pytest.raises(IndexError):
        levels[3]


def test_only_the_last_level_of_a_moment_is_kept():
    levels = Levels()
    for level in (Level(0, 7, 70), *THREE[:2], Level(9, 8, 80), THREE[2]):
        levels.record(*level)
    assert levels == THREE


@pytest.mark.parametrize(
    ("given", "end", "spans"),
    [
        (THREE, 12, [(0, 5, 1, 10), (5, 9, 2, 20), (9, 12, 3, 30)]),
        (THREE, 7, [(0, 5, 1, 10), (5, 7, 2, 20)]),
        (THREE, 0, []),
        ([], 7, []),
    ],
)
def test_a_level_lasts_until_the_next_or_the_end(given, end, spans):
    assert list(zip(*Levels(given).spans(end), strict=True)) == spans
