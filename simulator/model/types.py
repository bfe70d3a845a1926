"""Aliases that the whole simulator shares."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Json: TypeAlias = Mapping[str, Any]
Labels: TypeAlias = Mapping[str, str]

# Both have an entry for each node. Floats are exact up to 8 PiB, and divide faster than integers.
Mask: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = NDArray[np.float64]
