"""Words the parts that faults have in common: what was found, and what was probably meant."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable
from typing import Any

LONGEST_COMPARED = 100  # Of a longer word, the start counts.


def describe_value(value: Any) -> str:
    """Name a value briefly, as in "Expected text, but found a list." Long text is cut short."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    return "nothing" if value is None else repr(value)[:80]


def closest_match(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """Return the known name that `word` most resembles, ignoring case, `_` and `-`.

    Return None if no name's similarity, from 0 to 1, reaches `cutoff`.
    """

    def normalise(name: str) -> str:
        return name.lower().replace("_", "").replace("-", "")

    by_normalised = {normalise(name): name for name in known}
    wanted = normalise(word[:LONGEST_COMPARED])
    matches = difflib.get_close_matches(wanted, by_normalised, n=1, cutoff=cutoff)
    return by_normalised[matches[0]] if matches else None


def suggest(word: str, known: Collection[str]) -> str:
    """Return the fix for an unknown name: the closest known one, or else a list of them all."""
    if match := closest_match(word, known):
        return f"Did you mean `{match}`?"
    return f"Use one of: {', '.join(sorted(known))}."
