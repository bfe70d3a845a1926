"""Kubernetes resource quantities, such as ``500m``, ``4Gi`` and ``1e3``."""

import math
import re
from fractions import Fraction
from functools import lru_cache

_QUANTITY = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,2})|([A-Za-z]*))")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_WHOLE = re.compile("([0-9]+)([A-Za-z]*)")
_MILLIS_IN_UNIT = {"m": 1, "": 1000} | {name: 1000 << power for name, power in _BINARY.items()}


def parse_quantity(quantity: str | int | float) -> Fraction:
    """Return the exact amount, in cores or bytes, or raise ValueError."""
    if match := _QUANTITY.fullmatch(str(quantity)):
        number, exponent, suffix = match.groups()
        if exponent is not None:
            return Fraction(number) * Fraction(10) ** int(exponent)
        if suffix in _DECIMAL:
            return Fraction(number) * Fraction(10) ** _DECIMAL[suffix]
        if suffix in _BINARY:
            return Fraction(number) * Fraction(2) ** _BINARY[suffix]
    raise ValueError(f"{quantity!r} is not a Kubernetes quantity, such as 500m, 2 or 4Gi")


def to_millis(quantity: str | int | float) -> int:
    """Return thousandths of a core or byte, rounded up, which is what the API server stores."""
    return _to_millis(str(quantity))


def to_bytes(quantity: str | int | float) -> int:
    """Return whole bytes, rounded up."""
    return -(-to_millis(quantity) // 1000)


@lru_cache(maxsize=8192)
def _to_millis(quantity: str) -> int:
    # Most are whole numbers, for which fractions would take ten times as long.
    if (whole := _WHOLE.fullmatch(quantity)) and (unit := _MILLIS_IN_UNIT.get(whole[2])):
        return int(whole[1]) * unit
    return math.ceil(parse_quantity(quantity) * 1000)


def format_quantity(resource: str, millis: int) -> str:
    """Write an amount exactly, as Kubernetes would: ``1500m``, ``2``, ``1408Mi``."""
    units, fraction = divmod(millis, 1000)
    if fraction:
        return f"{millis}m"
    if units and is_bytes(resource):
        for suffix, power in reversed(_BINARY.items()):
            if units % 2**power == 0:
                return f"{units >> power}{suffix}"
    return str(units)


def is_bytes(resource: str) -> bool:
    """Whether the resource is measured in bytes."""
    return any(word in resource for word in ("memory", "storage", "hugepages-"))
