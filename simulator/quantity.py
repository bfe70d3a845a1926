"""Kubernetes resource quantities, such as ``500m``, ``4Gi`` and ``1e3``."""

import re
from fractions import Fraction

_QUANTITY = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]{1,2})|([A-Za-z]*))")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}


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
