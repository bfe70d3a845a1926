"""Which labels are misspelt, and which name something else."""

import pytest

from orchestrator.check.remedies.spelling import is_typo, similar_keys


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("bacth", "batch"),
        ("sparks", "spark"),
        ("spork", "spark"),
        ("ON_DEMAND", "on-demand"),
        ("m5.4xlarg", "m5.4xlarge"),
        ("us-east1a", "us-east-1a"),
    ],
)
def test_one_slip_is_a_typo(written, meant):
    assert is_typo(written, meant)


@pytest.mark.parametrize(
    ("written", "other"),
    [
        ("arm64", "amd64"),
        ("a100", "a10g"),
        ("a100", "h100"),
        ("gpu", "cpu"),
        ("us-west-1", "us-east-1"),
        ("us-east-1a", "us-east-1b"),
        ("m5.4xlarge", "m5.8xlarge"),
        ("m5.large", "m5.xlarge"),
    ],
)
def test_another_real_value_is_not(written, other):
    assert not is_typo(written, other)


def test_keys_are_compared_by_their_last_part():
    role = "node-role.kubernetes.io/"
    assert similar_keys(f"{role}spark", [f"{role}infra", f"{role}spark", "sparks"]) == ["sparks"]
