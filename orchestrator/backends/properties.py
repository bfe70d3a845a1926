"""Writes Spark conf as a Java properties file, which keeps secrets off command lines."""

from collections.abc import Mapping

import javaproperties


def to_properties(conf: Mapping[str, str]) -> str:
    """Return the file's text. Spark reads it as UTF-8, and trims the spaces around each value."""
    return javaproperties.dumps(conf, timestamp=False, sort_keys=True, ensure_ascii=False)
