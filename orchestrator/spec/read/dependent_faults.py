"""Tells which of planning's faults may only follow from an earlier fault.

A job with faults is planned without its faulty fields, so that all faults show at once. Planning
also compares fields with each other: without `instances: many`, a sound `minInstances: 4` would
look too high.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from orchestrator.errors import Fault

# Each pattern matches the names of fields that planning compares with each other.
_COMPARED = tuple(
    re.compile(f"{names}|conf", re.IGNORECASE)
    for names in (
        "instances|dynamicAllocation",
        "core|cpus|template",
        "gpu",
        "template|volume|container|sidecar|affinity|selector|interruptible",
    )
)
_SECTIONS = ("queue", "driver", "executor")  # Each may stand for fields of any kind.


def may_follow(fault: Fault, earlier: Iterable[Fault]) -> bool:
    """Whether mending one of the `earlier` faults could also end this one."""
    names = fault.field or "template"  # Rules about nodes that contradict each other have no path.
    patterns = [pattern for pattern in _COMPARED if pattern.search(names)]
    return any(
        name in _SECTIONS or pattern.search(name)
        for each in earlier
        for name in _names_in(each)
        for pattern in patterns
    )


def _names_in(fault: Fault) -> list[str]:
    """Return the faulty field's path, and what it may be a misspelling of."""
    return [fault.field.removeprefix("spec."), *re.findall(r"Did you mean `(\w+)`", fault.fix)]
