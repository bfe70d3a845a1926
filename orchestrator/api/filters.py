"""Reads the parameters by which jobs are found. None is ever ignored."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from aiohttp import web

from orchestrator.api.parameters import (
    offset,
    parameter,
    parse_parameter,
    refuse_repeats,
    refuse_unknown,
)
from orchestrator.errors import BadRequest
from orchestrator.spec.parsers import filters, values
from orchestrator.status import State
from orchestrator.store import JobFilter

_PARSERS: dict[str, Callable[[str], Any]] = {
    "name": values.one_line,
    "user": values.one_line,
    "since": filters.timestamp,
    "until": filters.timestamp,
}
_REPEATABLE = ("state", "label")
FILTERS = (*_PARSERS, *_REPEATABLE, "queue")
_limit = values.whole_number(1, 1000)
_state = values.one_of(*State)


class Listing(NamedTuple):
    wanted: JobFilter
    limit: int
    before: int | None


def read_listing(request: web.Request, also_known: Collection[str] = ()) -> Listing:
    """Return a request's filter and its page, or raise BadRequest.

    An empty `state`, `queue`, `limit` or `cursor` means none, as clients have always sent them so.
    """
    query = request.query
    refuse_unknown(query, (*FILTERS, "limit", "cursor", *also_known))
    refuse_repeats(query, _REPEATABLE)
    states = (name for each in query.getall("state", ()) if each for name in each.split(","))
    selectors = (parse_parameter("label", it, filters.labels) for it in query.getall("label", ()))
    labels = tuple(pair for pairs in selectors for pair in pairs)
    if len(labels) > filters.MOST_LABELS:
        remedy = f"Give at most {filters.MOST_LABELS}."
        raise BadRequest(f"label: There are {len(labels)} of these.", remedy=remedy)
    wanted = JobFilter(
        states=frozenset(State(parse_parameter("state", name, _state)) for name in states),
        queue=parameter(query, "queue", values.one_line, "") or None,
        labels=labels,
        **{it: parse_parameter(it, query[it], _PARSERS[it]) for it in _PARSERS if it in query},
    )
    limit, before = page_size(query), parameter(query, "cursor", offset, 0)
    return Listing(wanted, limit, before or None)


def page_size(query: Mapping[str, str]) -> int:
    return parameter(query, "limit", _limit, 100)
