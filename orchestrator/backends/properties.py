"""Writes Spark conf as a Java properties file, which keeps secrets off command lines."""

from collections.abc import Mapping

_IN_VALUE = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\f": "\\f"})
_IN_KEY = _IN_VALUE | str.maketrans({mark: f"\\{mark}" for mark in " =:#!"})


def to_properties(conf: Mapping[str, str]) -> str:
    """Return the file's text. Spark reads it as UTF-8, and trims the spaces around each value."""
    entries = sorted(conf.items())
    return "".join(f"{k.translate(_IN_KEY)}={v.translate(_IN_VALUE)}\n" for k, v in entries)
