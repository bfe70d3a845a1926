import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.spec.parsers import values
from orchestrator.spec.validation import InvalidValue


@pytest.mark.parametrize(
    ("typed", "mebibytes"),
    [
        *((each, 4096) for each in ("4g", "4G", "4gb", "4Gi", "4GiB", "4 g", "4096", 4096)),
        ("1000M", 1000),
        ("1.5g", 1536),
        ("2047k", 1),
        ("1048576b", 1),
        ("1t", 2**20),
    ],
)
def test_sizes_are_read_as_spark_reads_them(typed, mebibytes):
    assert values.mebibytes(typed) == mebibytes


@pytest.mark.parametrize("typed", ["", "-1g", "1e3", "1,5g", "4x", "g", True, "4294967296"])
def test_an_invalid_size_is_refused(typed):
    with pytest.raises(InvalidValue):
        values.mebibytes(typed)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("90", 90), ("90s", 90), ("2h", 7200), ("1h30m", 5400), ("1.5m", 90), ("250ms", 0.25)],
)
def test_durations_are_read_as_seconds(typed, seconds):
    assert values.seconds(typed) == seconds


@pytest.mark.parametrize("typed", ["", "soon", "-5s", "1h30", "5 years", "1:30"])
def test_an_invalid_duration_is_refused(typed):
    with pytest.raises(InvalidValue):
        values.seconds(typed)


@given(st.integers(0, 10**9))
def test_a_formatted_duration_reads_back(milliseconds):
    seconds = milliseconds / 1000
    assert values.seconds(values.format_duration(seconds)) == seconds


@given(st.integers(0, 2**26))
def test_a_normalised_size_reads_back(mebibytes):
    assert values.mebibytes(values.size(f"{mebibytes}Mi")) == mebibytes


def test_a_factor_is_not_taken_for_a_size_of_nothing():
    with pytest.raises(ValueError, match="memoryOverheadFactor"):
        values.size("0.2")
    assert (values.size("0"), values.size("0.5g")) == ("0m", "512m")
