"""Remembers jobs that passed the checks. Most of a busy queue differs only in names and args."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import orjson
from pydantic import ValidationError

from orchestrator.access.identity import Grant
from orchestrator.intake.reading import QUICK_BYTES
from orchestrator.plan import Plan
from orchestrator.spec import Job
from orchestrator.spec.documents import Document, parse_documents
from orchestrator.spec.fields import Json
from orchestrator.spec.job import OWN_FIELDS, OwnFields, shared_settings
from orchestrator.spec.job_reader import MAX_VALUES, count_values

_KEPT = 256


class Case(NamedTuple):
    """A request, split into what like ones share and what is its own."""

    document: Document
    likeness: Hashable
    own: OwnFields

    @classmethod
    def of(cls, body: bytes, caller: Grant) -> Case | None:
        """Return None unless it is one small job, in Berth's own form."""
        documents = parse_documents(body) if len(body) <= QUICK_BYTES else []
        if len(documents) != 1 or not isinstance(content := documents[0].content, dict):
            return None
        if documents[0].lines and count_values(content) > MAX_VALUES:  # Only YAML has aliases.
            return None
        settings = shared_settings(content)
        own = {name: content[name] for name in OWN_FIELDS if name in content}
        try:
            if "kind" in settings or len(text := orjson.dumps(settings)) > QUICK_BYTES:
                return None
            return cls(documents[0], (caller, text), OwnFields.model_validate(own))
        except (orjson.JSONEncodeError, ValidationError):  # A full reading will say what is wrong.
            return None


@dataclass(frozen=True)
class Precedent:
    """All of it is only ever read. An attempt gets a fresh plan."""

    job: Job
    settings: Json
    plan: Plan

    def with_own(self, own: OwnFields) -> tuple[Job, Json]:
        """Return the like job, and its `to_json()`."""
        given = {name: value for name, value in vars(own).items() if value}
        return self.job.model_copy(update=vars(own)), self.settings | given


class Precedents:
    def __init__(self) -> None:
        self._known: dict[Hashable, Precedent] = {}

    def find(self, case: Case) -> Precedent | None:
        return self._known.get(case.likeness)

    def add(self, case: Case, job: Job, content: Json, plan: Plan) -> None:
        if len(self._known) >= _KEPT:
            del self._known[next(iter(self._known))]
        self._known[case.likeness] = Precedent(job, shared_settings(content), plan)
