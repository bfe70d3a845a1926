import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.quantity import format_quantity, parse_quantity, to_millis


@pytest.mark.parametrize(
    ("spelt", "millis"),
    [("500m", 500), (0.75, 750), ("1e3", 10**6), ("1.5Ki", 1_536_000), ("100u", 1), ("1E", 10**21)],
)
def test_quantities_are_rounded_up_to_thousandths(spelt, millis):
    assert to_millis(spelt) == millis


@pytest.mark.parametrize("spelt", ["", "4GB", "1 Gi", "Gi", "1e", None, True])
def test_other_text_is_refused(spelt):
    with pytest.raises(ValueError, match="not a Kubernetes quantity"):
        parse_quantity(spelt)


@given(
    st.sampled_from(["cpu", "memory"]), st.integers(0, 2**40), st.sampled_from([1, 1000, 1024000])
)
def test_formatting_loses_nothing(resource, count, unit):
    assert to_millis(format_quantity(resource, count * unit)) == count * unit
