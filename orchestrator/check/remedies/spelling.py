"""Tells a misspelt label from one that names something else."""

import re
from collections.abc import Iterable

from orchestrator.spec.messages import closest_match

_PART = re.compile(r"[a-z]+|[0-9]+")
_REAL_SIZE = re.compile(r"\.x?large$")  # These two sizes of instance are one letter apart.
_MIN_WORD = 4  # Shorter parts are codes, such as a zone's letter or an instance's family.
_NEAR_KEY = 0.8  # How alike the last parts of two keys must be, from 0 to 1.


def is_typo(written: str, meant: str) -> bool:
    """Whether two names differ only in case and punctuation, or by one slip in one word.

    Another number or code is another choice: a100 for a10g, or us-east-1a for us-east-1b.
    """
    ours, theirs = (_PART.findall(it.lower()) for it in (written, meant))
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    if len(ours) != len(theirs) or all(map(_REAL_SIZE.search, (written, meant))):
        return False
    (one, other), *more = (pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1])
    is_word = (one + other).isalpha() and len(other) >= _MIN_WORD
    return is_word and not more and _is_one_slip(one, other)


def similar_keys(key: str, known: Iterable[str]) -> list[str]:
    """List the other keys that may name the same label: in another domain, or spelt otherwise."""

    def is_similar(other: str) -> bool:
        ours, theirs = (it.rpartition("/")[2] for it in (key, other))
        return is_typo(key, other) or bool(closest_match(ours, [theirs], _NEAR_KEY))

    return sorted(it for it in known if it != key and is_similar(it))


def _is_one_slip(one: str, other: str) -> bool:
    """Whether a letter was added, left out, replaced, or swapped with the next."""
    while one and one[:1] == other[:1]:
        one, other = one[1:], other[1:]
    is_swap = one[:2] == other[1::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]
