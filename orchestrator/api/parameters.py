"""Reads a request's parameters, and names the one that is wrong."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from orchestrator.errors import BadRequest
from orchestrator.spec.messages import closest_match, suggest
from orchestrator.spec.parsers import values
from orchestrator.spec.validation import InvalidValue

if TYPE_CHECKING:
    from multidict import MultiMapping

T = TypeVar("T")

offset = values.whole_number(0, 2**62, "Give one that the server sent.")


def parameter(source: Mapping[str, str], name: str, parse: Callable[[Any], T], default: T) -> T:
    """Parse a parameter, or raise BadRequest. An empty one gives the default."""
    return parse_parameter(name, source[name], parse) if source.get(name) else default


def parse_parameter(name: str, value: Any, parse: Callable[[Any], T]) -> T:
    try:
        return parse(value)
    except InvalidValue as refusal:
        fault = refusal.faults[0]
        raise BadRequest(f"{name}: {fault.problem}", remedy=fault.fix) from None


def flag(source: Mapping[str, str], name: str) -> bool:
    return source.get(name) == "1" or (
        source.get(name) != "0" and parameter(source, name, values.boolean, default=False)
    )


def refuse_unknown(query: Mapping[str, str], known: Collection[str] = ()) -> None:
    for name in query:
        if name not in known:
            remedy = suggest(name, known) if known else "Leave it out: this route takes none."
            raise BadRequest(f"There is no parameter {name[:80]!r}.", remedy=remedy)


def refuse_repeats(query: MultiMapping[str], repeatable: Collection[str] = ()) -> None:
    for name in query:
        if name not in repeatable and len(query.getall(name)) > 1:
            raise BadRequest(f"{name}: This is given twice.", remedy="Give it once.")


def refuse_look_alikes(
    query: Mapping[str, str], misleading: Collection[str], known: Collection[str] = ()
) -> None:
    """Refuse what resembles one of `misleading`, on a route that has always ignored the unknown."""
    refuse_unknown({name: "" for name in query if closest_match(name, misleading, 0.8)}, known)
