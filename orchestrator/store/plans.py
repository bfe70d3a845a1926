"""The plans that attempts were launched with.

A plan may hold secrets from the config, so it is kept whole only while something of its attempt
exists. The transaction that marks the attempt as removed erases it. The plan's values and their
sources, with secrets redacted, stay for as long as the job does.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
import sqlalchemy as sa

from orchestrator.plan import Origin, Plan
from orchestrator.plan.serialization import plan_from_json, plan_to_json
from orchestrator.records import JobRecord
from orchestrator.store.database import Database
from orchestrator.store.schema import jobs, plans

_OF_LAST_ATTEMPTS = (
    sa.select(plans.c.job, plans.c.plan)
    .join(jobs, (jobs.c.number == plans.c.job) & (jobs.c.last_attempt == plans.c.attempt))
    .where(plans.c.job.in_(sa.bindparam("numbers", expanding=True)), plans.c.plan.is_not(None))
)
_ORIGINS = sa.select(plans.c.origins).where(
    plans.c.job == sa.bindparam("job"),
    plans.c.attempt == sa.bindparam("attempt"),
    plans.c.origins.is_not(None),
)


@dataclass(frozen=True)
class StoredPlan:
    """All that a server needs to launch, verify and redact an attempt, whatever its own config."""

    plan: Plan
    # On `local`, the server's variables that took the place of Secrets.
    local_secrets: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def decode(cls, text: str) -> StoredPlan:
        content = orjson.loads(text)
        return cls(plan_from_json(content["plan"]), content["local_secrets"])

    def to_row(self, job: JobRecord, origins: Sequence[Origin]) -> dict[str, Any]:
        """Return its row in `plans`. `origins` must have had their secrets redacted."""
        content = {"plan": plan_to_json(self.plan), "local_secrets": self.local_secrets}
        listed = [(each.path, each.value, each.source) for each in origins]
        return {
            "job": job.number,
            "attempt": self.plan.attempt.number,
            "plan": orjson.dumps(content).decode(),
            "origins": orjson.dumps(listed).decode() if listed else None,
        }


class PlanStore:
    """Reads plans. `Store.begin_attempt` writes each, in the transaction that adds its attempt."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def get_encoded(self, of: Collection[JobRecord]) -> dict[int, str]:
        """Return the plan of each job's last attempt, by job number, for `StoredPlan.decode`."""
        found = await self._database.rows(_OF_LAST_ATTEMPTS, numbers=[job.number for job in of])
        return {row[0]: row[1] for row in found}

    async def get_origins(self, job: JobRecord, attempt: int) -> list[Origin] | None:
        """Return the redacted values of an attempt's plan, or None if none were stored."""
        found = await self._database.rows(_ORIGINS, job=job.number, attempt=attempt)
        return [Origin(*each) for each in orjson.loads(found[0][0])] if found else None

    async def add_missing(
        self, job: JobRecord, stored: StoredPlan, origins: Sequence[Origin]
    ) -> None:
        """Store the plan of an open attempt that was launched without one being stored."""
        await self._database.write(self._database.insert_new(plans), **stored.to_row(job, origins))
