"""Parsers for single values. Each accepts what has one meaning, and refuses the rest."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from orchestrator.spec import forms
from orchestrator.spec.findings import describe, refused, suggest
from orchestrator.spec.forms import accepting, any_case
from simulator.quantity import parse_quantity

MIB = 2**20
INT32_MAX = 2**31 - 1
_MAX_MIB = 64 * 2**20
_MAX_SECONDS = 10 * 365 * 86400

_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_SIZE = re.compile(rf"({_NUMBER}) ?(?:([kmgt])(?:i?b?)|(b))?", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(rf"({_NUMBER}) ?(ms|sec|min|[smhd]) ?")
_UNWRITABLE = re.compile("[\0\ud800-\udfff]")
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LABEL_PART = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"

_SIZE_FIX = "Write it as 512m, 4g or 4Gi."
_QUANTITY_FIX = "Write it as 500m, 2 or 4Gi."
_FACTOR_FIX = "Write a share of the heap, as 0.2."
_DURATION_FIX = "Write it as 90s, 10m or 1h30m."
_WHOLE_FORM = forms.spelt(r"\s*[+-]?[0-9]+(?:\.0*)?\s*", "Write a whole number.", "integer")


def _amount(pattern: str, fix: str) -> forms.Schema:
    return {**forms.spelt(rf"\s*(?:{pattern})\s*", fix, "number"), "minimum": 0}


@accepting(forms.TEXT)
def text(value: Any) -> str:
    if isinstance(value, str):
        if _UNWRITABLE.search(value):
            raise refused("This holds a NUL or half a surrogate pair.", "Remove that character.")
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | datetime.date):
        return str(value)
    fix = 'Write "" for empty text.' if value is None else "Write one value, in quotes if need be."
    raise refused(f"Expected text, but found {describe(value)}.", fix)


@accepting(forms.spelt(any_case(*_TRUTH), "Write `true` or `false`.", "boolean"))
def boolean(value: Any) -> bool:
    if (truth := _TRUTH.get(text(value).lower())) is None:
        raise refused(f"Expected true or false, but found {value!r}.", "Write `true` or `false`.")
    return truth


def whole_number(least: int, most: int = INT32_MAX, fix: str = "") -> Callable[[Any], int]:
    @accepting({**_WHOLE_FORM, "minimum": least, "maximum": most})
    def parse(value: Any) -> int:
        match = re.fullmatch(r"([+-]?[0-9]{1,20})(?:\.0*)?", text(value).strip())
        if not match:
            raise refused(f"{describe(value)} is not a whole number.", fix or "Write one, as in 2.")
        if not least <= (number := int(match[1])) <= most:
            bound = f"at least {least:,}" if number < least else f"at most {most:,}"
            raise refused(f"{number} is out of range.", f"Use {bound}.")
        return number

    return parse


cores = whole_number(
    1, 10_000, "`cores` counts task slots. Ask for part of a CPU with `coreRequest: 1500m`."
)
MAX_EXECUTORS = 10_000
executors = whole_number(1, MAX_EXECUTORS)


def mebibytes(value: Any, bare_unit: int = MIB) -> int:
    """Read a size as Spark does: suffixes are binary, and the result is rounded down."""
    if not (match := _SIZE.fullmatch(text(value).strip())):
        raise refused(f"{describe(value)} is not a size.", _SIZE_FIX)
    number, prefix, in_bytes = match.groups()
    unit = 1024 ** ("kmgt".index(prefix.lower()) + 1) if prefix else 1 if in_bytes else bare_unit
    exact = int(number) if number.isdecimal() else Fraction(number)
    if (amount := int(exact * unit // MIB)) > _MAX_MIB:
        raise refused(f"{value} is over 64 TiB.", "Add a unit, as in 4g: a bare number is MiB.")
    return amount


@accepting(_amount(rf"{_NUMBER} ?(?:[KkMmGgTt][Ii]?)?[Bb]?", _SIZE_FIX))
def size(value: Any, bare_unit: int = MIB) -> str:
    """Spell a size in the one way that every Spark version, and the JVM's -Xmx, reads alike."""
    return f"{mebibytes(value, bare_unit)}m"


@accepting(_amount(r"[+-]?[0-9.]+(?:[KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?", _QUANTITY_FIX))
def quantity(value: Any) -> str:
    spelt = text(value).strip()
    try:
        if len(spelt) < 40 and parse_quantity(spelt) >= 0:
            return spelt
    except ValueError:
        pass
    raise refused(f"{describe(value)} is not a quantity.", _QUANTITY_FIX)


@accepting(_amount(rf"{_NUMBER}(?:[eE]-?[0-9]+)?", _FACTOR_FIX))
def factor(value: Any) -> str:
    spelt = text(value).strip()
    if not re.fullmatch(rf"{_NUMBER}(?:[eE]-?0?[0-9])?", spelt) or Decimal(spelt) > 100:
        raise refused(f"{describe(value)} is not a factor.", _FACTOR_FIX)
    return f"{Decimal(spelt).normalize():f}"


@accepting(_amount(rf"{_NUMBER}|(?:{_NUMBER} ?(?:{any_case(*_SECONDS)}) ?)+", _DURATION_FIX))
def seconds(value: Any) -> float:
    spelt = text(value).strip().lower()
    if re.fullmatch(_NUMBER, spelt):
        total = float(spelt)
    elif spelt and not _DURATION_PART.sub("", spelt):
        total = sum(float(n) * _SECONDS[unit] for n, unit in _DURATION_PART.findall(spelt))
    else:
        raise refused(f"{describe(value)} is not a duration.", _DURATION_FIX)
    if total > _MAX_SECONDS:
        raise refused(f"{value} is over ten years.", "Use a shorter time, or leave it out.")
    return round(total, 3)


def spell_seconds(total: float) -> str:
    unit = next((u for u in "dhm" if total and total % _SECONDS[u] == 0), "s")
    return f"{total / _SECONDS[unit]:.10g}{unit}"


def one_of(*choices: str) -> Callable[[Any], str]:
    by_lower = {choice.lower(): choice for choice in choices}

    @accepting(lambda _: forms.choice(*choices))
    def parse(value: Any) -> str:
        if (choice := by_lower.get(text(value).lower())) is None:
            raise refused(f"{describe(value)} is not allowed here.", suggest(text(value), choices))
        return choice

    return parse


def matching(pattern: str, what: str, fix: str) -> Callable[[Any], str]:
    compiled = re.compile(pattern)

    @accepting(forms.spelt(pattern, fix, "number", "boolean"))
    def parse(value: Any) -> str:
        if not compiled.fullmatch(spelt := text(value)):
            raise refused(f"{describe(value)} is not {what}.", fix)
        return spelt

    return parse


dns_label = matching(
    _DNS_LABEL, "a valid name", "Use up to 63 lower-case letters, digits and inner dashes."
)
dns_name = matching(_DNS_NAME, "a valid name", "Use lower-case letters, digits, dashes and dots.")
label_key = matching(
    rf"(?:{_DNS_NAME}/)?{_LABEL_PART}",
    "a valid key",
    "Use up to 63 letters, digits and inner `-_.`, perhaps after a prefix such as `example.com/`.",
)
label_value = matching(
    f"(?:{_LABEL_PART})?",
    "a valid label value",
    "Use up to 63 letters, digits and inner `-_.`, or make it an annotation.",
)
env_name = matching(r"[!-<>-~]+", "a variable's name", "Use ASCII, with no space and no `=`.")
image = matching(r"[!-z]+", "an image's name", "Write it as `spark:4.0.0`, with no spaces.")
one_line = matching(
    r"[^\x00-\x1f\x7f]{1,2000}", "one line of text", "Use 1 to 2,000 printable characters."
)
pull_policy = one_of("Always", "IfNotPresent", "Never")
sha256 = matching("[0-9a-f]{64}", "a SHA-256", "Give the tar.gz's 64 lower-case hex digits.")
idempotency_key = matching("[ -~]{1,255}", "a key", "Use up to 255 ASCII characters.")
