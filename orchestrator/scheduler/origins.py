"""Pure: the values of a job's plan and their sources, as its config page shows them."""

from __future__ import annotations

from orchestrator.access.redaction import Redactor, without_secrets
from orchestrator.plan import Origin
from orchestrator.plan.explain import explain_draft
from orchestrator.plan.layers import BERTH
from orchestrator.plan.planner import Draft
from orchestrator.records import JobRecord
from orchestrator.spec import Config


def shown_origins(
    config: Config, record: JobRecord, draft: Draft, redactor: Redactor | None = None
) -> list[Origin]:
    """Return each value with its source, with secrets redacted."""
    # A job keeps these from its submission, whatever the config has said since.
    retries = "unlimited" if record.retries is None else record.retries
    kept = {"priority": record.priority, "retries": retries}
    return [
        Origin(each.path, kept[each.path], _source_of_kept(each.path, record))
        if kept.get(each.path, each.value) != each.value
        else each
        for each in without_secrets(explain_draft(draft, config), draft.plan, redactor)
        if not _is_newer_than_attempt(each, record, draft)
    ]


def _source_of_kept(path: str, record: JobRecord) -> str:
    is_changed = any(action.type == path for action in record.actions)
    return "berth priority" if is_changed else "the config at submission"


def _is_newer_than_attempt(origin: Origin, record: JobRecord, draft: Draft) -> bool:
    """Tell whether it is a default of Berth's that an attempt from schema 0001 ran without."""
    if origin.source != BERTH or not origin.path.startswith("executor.metadata.annotations."):
        return False
    number = draft.plan.attempt.number
    return any(it.number == number and it.config_digest is None for it in record.attempts)
