"""Aliases that the whole simulator shares, and the key of an object."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Json: TypeAlias = Mapping[str, Any]
Labels: TypeAlias = Mapping[str, str]

# Both have an entry for each node. Floats are exact up to 8 PiB, and divide faster than integers.
Mask: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = NDArray[np.float64]


def object_key(obj: Json) -> tuple[str, str]:
    """Return an object's namespace and name."""
    return obj["metadata"].get("namespace") or "default", obj["metadata"]["name"]
