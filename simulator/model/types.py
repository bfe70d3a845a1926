"""Aliases that the whole simulator shares."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Json: TypeAlias = Mapping[str, Any]
Labels: TypeAlias = Mapping[str, str]

# Both have one entry a node. Floats hold every byte count up to 8 PiB exactly, and divide faster.
Mask: TypeAlias = NDArray[np.bool_]
Vector: TypeAlias = NDArray[np.float64]
