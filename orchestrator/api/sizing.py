"""The routes that sum usage, and advise a size."""

from __future__ import annotations

from aiohttp import web

from orchestrator import intake
from orchestrator.api.guards import CONTEXT
from orchestrator.api.jobs import job_of, model_response
from orchestrator.api.parameters import parameter, refuse_repeats, refuse_unknown
from orchestrator.errors import BadRequest
from orchestrator.sizing.totals import Grouping
from orchestrator.spec.parsers import filters, values


async def usage(request: web.Request) -> web.Response:
    refuse_unknown(query := request.query, ("by", "since", "until"))
    refuse_repeats(query)
    by = parameter(query, "by", _grouping, Grouping("queue"))
    since, until = (parameter(query, it, filters.timestamp, None) for it in ("since", "until"))
    if since and until and since > until:
        raise BadRequest("since: This is later than `until`.", remedy="Swap them.")
    report = await intake.sum_usage(request[CONTEXT], by, since, until)
    return model_response(report)


async def advice(request: web.Request) -> web.Response:
    refuse_unknown(request.query)
    advised = await intake.advise_job(request[CONTEXT], await job_of(request))
    return model_response(advised)


def _grouping(text: str) -> Grouping:
    field, colon, key = text.partition(":")
    if field == "label" and key:
        return Grouping(field, values.label_key(key))
    if field in ("queue", "user") and not colon:
        return Grouping(field)
    raise values.not_a(
        text, "a way to sum usage", "Use queue, user, or label:KEY as in label:team."
    )
