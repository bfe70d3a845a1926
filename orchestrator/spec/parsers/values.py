"""Parsers of the values that many fields share: text, numbers, sizes, durations and names."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from urllib.parse import urlsplit

from orchestrator.errors import Fault
from orchestrator.spec import placeholders
from orchestrator.spec.messages import describe_value, suggest
from orchestrator.spec.schema import fragments
from orchestrator.spec.schema.fragments import accepts, any_case
from orchestrator.spec.validation import InvalidValue
from simulator.quantity import parse_quantity

MIB = 2**20
INT32_MAX = 2**31 - 1
_MAX_MIB = 64 * 2**20
_MAX_SECONDS = 10 * 365 * 86400

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
UNSTORABLE_FAULT = Fault((), "This holds a NUL or half a surrogate pair.", "Remove that character.")

_NUMBER = r"(?:[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_SIZE = re.compile(rf"({_NUMBER}) ?(?:([kmgt])(?:i?b?)|(b))?", re.IGNORECASE)
_SECONDS_BY_UNIT = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(rf"({_NUMBER}) ?(ms|sec|min|[smhd]) ?")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LABEL_PART = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_DNS_NAME = r"[a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?"

_SIZE_FIX = "Write it as 512m, 4g or 4Gi."
_QUANTITY_FIX = "Write it as 500m, 2 or 4Gi."
_FACTOR_FIX = "Write a share of the heap, as 0.2."
_DURATION_FIX = "Write it as 90s, 10m or 1h30m."
_WHOLE_NUMBER_SCHEMA = fragments.pattern(
    r"\s*[+-]?[0-9]+(?:\.0*)?\s*", "Write a whole number.", "integer"
)


def _amount_schema(pattern: str, fix: str) -> fragments.Schema:
    return {**fragments.pattern(rf"\s*(?:{pattern})\s*", fix, "number"), "minimum": 0}


def not_a(value: Any, what: str, fix: str) -> InvalidValue:
    """Return the refusal of a value that is not `what`, or of the placeholder that it holds."""
    problem = f"{describe_value(value)} is not {what}."
    return InvalidValue(placeholders.unrendered(str(value)) or Fault((), problem, fix))


@accepts(fragments.TEXT)
def text(value: Any) -> str:
    """Read any scalar as text. Refuse characters that a database or a process can't take."""
    if isinstance(value, str):
        if UNSTORABLE.search(value):
            raise InvalidValue(UNSTORABLE_FAULT)
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | datetime.date):
        return str(value)
    fix = 'Write "" for empty text.' if value is None else "Write one value, in quotes if need be."
    raise InvalidValue.of(f"Expected text, but found {describe_value(value)}.", fix)


@accepts(fragments.pattern(any_case(*_BOOLEANS), "Write `true` or `false`.", "boolean"))
def boolean(value: Any) -> bool:
    if (result := _BOOLEANS.get(text(value).lower())) is None:
        problem = f"Expected true or false, but found {value!r}."
        fault = Fault((), problem, "Write `true` or `false`.")
        raise InvalidValue(placeholders.unrendered(str(value)) or fault)
    return result


def whole_number(least: int, most: int = INT32_MAX, fix: str = "") -> Callable[[Any], int]:
    """Return a parser of whole numbers from `least` to `most`, inclusive."""

    @accepts({**_WHOLE_NUMBER_SCHEMA, "minimum": least, "maximum": most})
    def parse(value: Any) -> int:
        match = re.fullmatch(r"([+-]?[0-9]{1,20})(?:\.0*)?", text(value).strip())
        if not match:
            raise not_a(value, "a whole number", fix or "Write one, as in 2.")
        if not least <= (number := int(match[1])) <= most:
            bound = f"at least {least:,}" if number < least else f"at most {most:,}"
            raise InvalidValue.of(f"{number} is out of range.", f"Use {bound}.")
        return number

    return parse


cores = whole_number(
    1, 10_000, "`cores` counts task slots. Ask for part of a CPU with `coreRequest: 1500m`."
)
MAX_EXECUTORS = 10_000
executors = whole_number(1, MAX_EXECUTORS)


def mebibytes(value: Any, bare_unit: int = MIB) -> int:
    """Read a size in MiB as Spark does: suffixes are binary, and the result is rounded down.

    `bare_unit` is the unit, in bytes, of a number with no suffix.
    """
    if not (match := _SIZE.fullmatch(text(value).strip())):
        raise not_a(value, "a size", _SIZE_FIX)
    number, prefix, in_bytes = match.groups()
    count = int(number) if number.isdecimal() else Fraction(number)
    if not prefix and 0 < count < 1:
        fix = f"{_SIZE_FIX} A share of the heap goes in `memoryOverheadFactor`."
        raise InvalidValue.of(f"{number} has no unit, and would come to no memory at all.", fix)
    unit = 1024 ** ("kmgt".index(prefix.lower()) + 1) if prefix else 1 if in_bytes else bare_unit
    if (amount := int(count * unit // MIB)) > _MAX_MIB:
        raise InvalidValue.of(
            f"{value} is over 64 TiB.", "Add a unit, as in 4g: a bare number is MiB."
        )
    return amount


@accepts(_amount_schema(rf"{_NUMBER} ?(?:[KkMmGgTt][Ii]?)?[Bb]?", _SIZE_FIX))
def size(value: Any, bare_unit: int = MIB) -> str:
    """Normalise a size to MiB, as `4096m`, which every Spark version and -Xmx read alike."""
    return f"{mebibytes(value, bare_unit)}m"


@accepts(_amount_schema(r"[+-]?[0-9.]+(?:[KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?", _QUANTITY_FIX))
def quantity(value: Any) -> str:
    """Check a Kubernetes quantity that is not negative, and return it as it was typed."""
    typed = text(value).strip()
    try:
        if len(typed) < 40 and parse_quantity(typed) >= 0:
            return typed
    except ValueError:
        pass
    raise not_a(value, "a quantity", _QUANTITY_FIX)


@accepts(_amount_schema(rf"{_NUMBER}(?:[eE]-?[0-9]+)?", _FACTOR_FIX))
def factor(value: Any) -> str:
    """Normalise a memory overhead factor to a plain decimal, as `0.2`."""
    typed = text(value).strip()
    if not re.fullmatch(rf"{_NUMBER}(?:[eE]-?0?[0-9])?", typed) or Decimal(typed) > 100:
        raise not_a(value, "a factor", _FACTOR_FIX)
    return f"{Decimal(typed).normalize():f}"


@accepts(
    _amount_schema(rf"{_NUMBER}|(?:{_NUMBER} ?(?:{any_case(*_SECONDS_BY_UNIT)}) ?)+", _DURATION_FIX)
)
def seconds(value: Any) -> float:
    """Read a duration such as `90`, `10m` or `1h30m`. A bare number is seconds."""
    typed = text(value).strip().lower()
    if re.fullmatch(_NUMBER, typed):
        total = float(typed)
    elif typed and not _DURATION_PART.sub("", typed):
        total = sum(float(n) * _SECONDS_BY_UNIT[unit] for n, unit in _DURATION_PART.findall(typed))
    else:
        raise not_a(value, "a duration", _DURATION_FIX)
    if total > _MAX_SECONDS:
        raise InvalidValue.of(f"{value} is over ten years.", "Use a shorter time, or leave it out.")
    return round(total, 3)


def format_duration(total: float) -> str:
    """Format a duration in the largest unit that divides it, as `90s` or `2h`."""
    unit = next((u for u in "dhm" if total and total % _SECONDS_BY_UNIT[u] == 0), "s")
    return f"{total / _SECONDS_BY_UNIT[unit]:.10g}{unit}"


def one_of(*choices: str) -> Callable[[Any], str]:
    """Return a parser that accepts one of `choices` in any case, and returns it as listed."""
    by_lower = {choice.lower(): choice for choice in choices}

    @accepts(lambda _: fragments.choice(*choices))
    def parse(value: Any) -> str:
        if (choice := by_lower.get(text(value).lower())) is None:
            raise not_a(value, "allowed here", suggest(text(value), choices))
        return choice

    return parse


def one_of_or_off(*choices: str) -> Callable[[Any], str]:
    """Return a parser as `one_of` does, that also accepts `off`."""
    listed = one_of(*choices, "off")

    @accepts(fragments.any_of(fragments.choice(*choices, "off"), {"enum": [False, "false"]}))
    def parse(value: Any) -> str:
        # Tools that follow YAML 1.1 read `off` as false, and write it back so.
        return listed("off" if text(value) == "false" else value)

    return parse


def matching(pattern: str, what: str, fix: str) -> Callable[[Any], str]:
    """Return a parser of text that matches `pattern` whole. Other text "is not `what`"."""
    compiled = re.compile(pattern)

    @accepts(fragments.pattern(pattern, fix, "number", "boolean"))
    def parse(value: Any) -> str:
        if not compiled.fullmatch(typed := text(value)):
            raise not_a(value, what, fix)
        return typed

    return parse


def or_empty(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a parser that also accepts "", which Kubernetes takes for a field that is not set."""
    return lambda value: value if value == "" else parse(value)


def check_address(url: str) -> None:
    """Refuse a URL whose host or port can't be used. It may hold a password, so is not quoted."""
    try:
        address = urlsplit(url if "://" in url else f"//{url}")
        is_usable = bool((address.hostname or "").encode("idna")) and address.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        fix = "Write `HOST` or `HOST:PORT`, with a port from 1 to 65535. IPv6 goes in brackets."
        raise InvalidValue.of("This URL's host or port is not valid.", fix)


def merge_map_list(value: Any) -> Any:
    """Merge a list of maps, as Flyte's configs have them, into one. Leave other values alone."""
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return {key: entry for item in value for key, entry in item.items()}
    return value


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
